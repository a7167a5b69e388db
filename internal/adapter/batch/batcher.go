// Package batch keeps the policies' queries within a rate of requests to Prometheus.
//
// A query goes alone while the rate allows. Those that must wait for a turn share a request. If that is slow or fails,
// they are asked again in smaller groups, and the query at fault goes alone until it mends.
package batch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// longestWait for a turn leaves a policy time to decide from CPU within its interval.
const longestWait = 8 * time.Second

var errNoTurn = fmt.Errorf("%w: the query had no turn within %s; raise the adapter's --prometheus-qps", prom.ErrUnavailable, longestWait)

// Client is the part of prom.Client that a Batcher uses.
type Client interface {
	Value(ctx context.Context, query string, at time.Time) (float64, error)
	Samples(ctx context.Context, query string, at time.Time) ([]prom.Sample, error)
}

// Batcher is an objective.Querier. It is safe for concurrent use.
type Batcher struct {
	client  Client
	limiter *rate.Limiter
	records records

	// mutex guards the rest.
	mutex sync.Mutex
	// lanes take turns, so that any number of queries that go alone leave room for those that share.
	lanes       []*lane
	dispatching bool
}

// lane holds the waiting calls that may share a request: those for one moment, with one limit on their group's size.
type lane struct {
	at    time.Time
	limit int
	calls []*call
}

// call is one caller's wait for a value.
type call struct {
	ctx  context.Context
	text string
	at   time.Time
	// operand is the query as it can stand among others; empty if it cannot.
	operand string
	asked   time.Time
	// outcome takes one value.
	outcome chan outcome
}

// outcome is a call's result or, with alone, its turn to ask for itself.
type outcome struct {
	value float64
	err   error
	alone bool
}

// NewLimiter allows at most so many requests in any second, which must be 2 or more.
// A tenth of them may go at once, so that a few policies need not share.
func NewLimiter(perSecond float64) *rate.Limiter {
	burst := max(1, int(perSecond/10))
	return rate.NewLimiter(rate.Limit(perSecond-float64(burst)), burst)
}

// New takes a turn from limiter for each request that it makes.
func New(client Client, limiter *rate.Limiter) *Batcher {
	return &Batcher{client: client, limiter: limiter}
}

// Value gives what prom.Client.Value does. Only queries for the same moment can share a request.
func (b *Batcher) Value(ctx context.Context, query string, at time.Time) (float64, error) {
	c := &call{ctx: ctx, text: query, at: at, operand: b.records.operand(query), asked: time.Now(), outcome: make(chan outcome, 1)}
	b.enqueue(c)
	select {
	case <-ctx.Done():
		return 0, fmt.Errorf("%w: %w", prom.ErrUnavailable, ctx.Err())
	case got := <-c.outcome:
		if got.alone {
			return b.askAlone(c)
		}
		return got.value, got.err
	}
}

func (b *Batcher) enqueue(calls ...*call) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, c := range calls {
		limit := b.records.limit(c.text)
		// Calls that go alone need not agree on the moment.
		i := slices.IndexFunc(b.lanes, func(l *lane) bool { return l.limit == limit && (limit == 1 || l.at.Equal(c.at)) })
		if i < 0 {
			i = len(b.lanes)
			b.lanes = append(b.lanes, &lane{at: c.at, limit: limit})
		}
		b.lanes[i].calls = append(b.lanes[i].calls, c)
	}
	if !b.dispatching {
		b.dispatching = true
		go b.dispatch()
	}
}

// dispatch sends a request at each turn, until no call waits.
func (b *Batcher) dispatch() {
	for b.hasWaiting() {
		time.Sleep(b.limiter.Reserve().Delay())
		if calls := b.nextGroup(); len(calls) == 1 {
			calls[0].outcome <- outcome{alone: true}
		} else {
			go b.askTogether(calls)
		}
	}
}

// hasWaiting drops the calls that have waited too long. If none is left, the dispatcher must end.
func (b *Batcher) hasWaiting() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for _, l := range b.lanes {
		l.calls = slices.DeleteFunc(l.calls, func(c *call) bool {
			late := c.ctx.Err() != nil || time.Since(c.asked) > longestWait
			if late {
				c.outcome <- outcome{err: errNoTurn}
			}
			return late
		})
	}
	b.lanes = slices.DeleteFunc(b.lanes, func(l *lane) bool { return len(l.calls) == 0 })
	b.dispatching = len(b.lanes) > 0
	return b.dispatching
}

// nextGroup takes what fits one request from the first lane, and sends that lane to the back.
func (b *Batcher) nextGroup() []*call {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	first := b.lanes[0]
	b.lanes = append(b.lanes[1:], first)
	size := fitting(first.calls[:min(first.limit, len(first.calls))])
	group := first.calls[:size:size]
	first.calls = first.calls[size:]
	return group
}
