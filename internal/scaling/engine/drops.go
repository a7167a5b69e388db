package engine

import (
	"math"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// dropDepths are the shares of the recent load under which traffic has dipped, and has vanished.
// They are watched apart, so that a service that dips all day is still protected when it vanishes.
var dropDepths = [...]float64{0.65, 0.1}

const (
	// recentSpan is the time constant of the recent load.
	recentSpan = 2 * time.Minute
	// keptDrops are remembered; when all fall within routineSpan, drops are this service's normal life.
	keptDrops   = 8
	routineSpan = 24 * time.Hour
	// punctuality is how close to an earlier interval a drop must come to be the end of a periodic job.
	punctuality = 3 * time.Minute
)

// drops notices traffic that falls suddenly and unusually, as in an upstream outage.
type drops struct {
	Recent  float64
	Watches [len(dropDepths)]dropWatch
	// Floor is the count before the drop, which is held until HoldUntil, in Unix milliseconds.
	Floor     int
	HoldUntil int64
}

type dropWatch struct {
	// Times are those of the last drops, in Unix milliseconds.
	Times []int64
	Low   bool
}

// watch holds the count for as long as the baseline's window would have.
func (d *drops) watch(m *moment, window time.Duration) {
	load, now := m.estimate.Load, m.now.UnixMilli()
	if m.broken {
		d.Recent = load
	}
	for i, depth := range dropDepths {
		watch := &d.Watches[i]
		low := load < depth*d.Recent
		if low && !watch.Low && watch.unusual(now) && window > 0 {
			if now >= d.HoldUntil {
				d.Floor = 0
			}
			d.Floor, d.HoldUntil = max(d.Floor, m.steered.replicas), m.now.Add(window+policy.Interval).UnixMilli()
		}
		watch.Low = low
	}
	d.Recent += min(1, m.Elapsed.Seconds()/recentSpan.Seconds()) * (load - d.Recent)
}

// unusual records a drop, and says whether the earlier ones gave no reason to expect it.
func (w *dropWatch) unusual(now int64) bool {
	expected := len(w.Times) == keptDrops && now-w.Times[0] < routineSpan.Milliseconds()
	near := func(a, b int64) bool {
		return math.Abs(float64(a-b)) <= min(float64(punctuality.Milliseconds()), 0.05*float64(b))
	}
	for i, earlier := range w.Times {
		since := now - earlier
		expected = expected || slices.ContainsFunc(w.Times[:i], func(before int64) bool { return near(earlier-before, since) })
	}
	if len(w.Times) == keptDrops {
		w.Times = slices.Delete(w.Times, 0, 1)
	}
	w.Times = append(w.Times, now)
	return !expected
}
