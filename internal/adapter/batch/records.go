package batch

import (
	"maps"
	"math/bits"
	"sync"
	"time"
)

const (
	// largestGroup takes 1,000 objectives to about 70 requests a round. Prometheus runs a group's queries one after another.
	largestGroup = 32
	// troubleShrinks finds the query at fault in two more tries: among 4, then alone.
	troubleShrinks = 8
	// A group that takes slowAnswer longer than the quickest request is halved for next time, and one that takes twice that is given up.
	slowAnswer = time.Second
	// memory is how long an unused query's record, and the quickest time, are kept.
	memory = 5 * time.Minute
)

// records holds what has been seen of each query, and of Prometheus. It is safe for concurrent use.
type records struct {
	mutex   sync.Mutex
	queries map[string]*record
	swept   time.Time

	answered time.Time
	// quickest is the time that any request takes, which for a distant store is no query's fault.
	quickest   time.Duration
	quickestAt time.Time
}

type record struct {
	operand string
	// limit is the largest group that the query may join: a power of two, so that there are few lanes.
	limit int
	used  time.Time
}

// operand returns a query as it can stand among others, and starts its record if it has none.
func (r *records) operand(query string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.of(query).operand
}

func (r *records) limit(query string) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if one := r.of(query); one.operand != "" {
		return one.limit
	}
	return 1
}

func (r *records) of(query string) *record {
	now := time.Now()
	if r.queries == nil {
		r.queries = map[string]*record{}
	}
	if now.Sub(r.swept) > memory {
		maps.DeleteFunc(r.queries, func(_ string, one *record) bool { return now.Sub(one.used) > memory })
		r.swept = now
	}
	if r.queries[query] == nil {
		r.queries[query] = &record{operand: operandOf(query), limit: largestGroup}
	}
	r.queries[query].used = now
	return r.queries[query]
}

// noteAnswer lets the queries of a prompt request join larger groups, and those of a slow one only smaller.
func (r *records) noteAnswer(took time.Duration, group ...*call) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.answered = time.Now()
	slow := took > r.quickest+slowAnswer
	if took < r.quickest || time.Since(r.quickestAt) > memory {
		r.quickest, r.quickestAt = took, r.answered
	}
	for _, c := range group {
		if one := r.of(c.text); slow {
			one.limit = powerOfTwo(len(group) / 2)
		} else {
			one.limit = min(2*one.limit, largestGroup)
		}
	}
}

// noteTrouble confines the queries of a failed request to much smaller groups.
func (r *records) noteTrouble(group ...*call) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, c := range group {
		r.of(c.text).limit = powerOfTwo(len(group) / troubleShrinks)
	}
}

// powerOfTwo rounds down, to no less than 1.
func powerOfTwo(size int) int { return 1 << (bits.Len(uint(max(size, 1))) - 1) }

func (r *records) answeredSince(moment time.Time) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.answered.After(moment)
}

// patience is how long a group's request may take.
func (r *records) patience() time.Duration {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.quickest + 2*slowAnswer
}
