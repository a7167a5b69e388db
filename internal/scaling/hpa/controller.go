package hpa

import (
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Controller is what the HPA remembers between syncs. The zero value is a new HPA.
type Controller struct {
	// highs and lows are the recent proposals that no later one exceeds, and that none undercuts.
	highs, lows []state.Sample
	// changes are the recent changes of count, in no order.
	changes []state.Sample
}

// Save returns the stored form.
func (c *Controller) Save() state.HPA {
	return state.HPA{Highs: slices.Clone(c.highs), Lows: slices.Clone(c.lows), Changes: slices.Clone(c.changes)}
}

// Restore is the inverse of Save.
func (c *Controller) Restore(from state.HPA) {
	c.highs, c.lows, c.changes = from.Highs, from.Lows, from.Changes
}

// Sync returns the count that the HPA sets, given the largest of its metrics' proposals.
// A failing metric blocks scale-down: if the others propose fewer than replicas, the controller skips the sync.
func (c *Controller) Sync(rules *Rules, now time.Time, replicas, proposal int) int {
	if replicas == 0 && rules.Min > 0 {
		return 0
	}
	at := now.UnixMilli()
	if len(c.highs) == 0 {
		c.remember(rules, at, replicas)
	}
	want := rules.Clamp(replicas)
	if want == replicas {
		c.remember(rules, at, proposal)
		want = rules.Clamp(c.limit(rules, at, replicas))
	}
	c.record(rules, at, want-replicas)
	return want
}

// Stabilize records a proposal and returns it as the stabilization windows leave it, with no rate limit.
func (c *Controller) Stabilize(rules *Rules, now time.Time, replicas, proposal int) int {
	at := now.UnixMilli()
	if len(c.highs) == 0 {
		c.remember(rules, at, replicas)
	}
	c.remember(rules, at, proposal)
	return c.stabilized(rules, replicas)
}

func (c *Controller) stabilized(rules *Rules, replicas int) int {
	if rules.Legacy {
		return c.highs[0].Count
	}
	return min(max(replicas, c.lows[0].Count), c.highs[0].Count)
}

func (c *Controller) limit(rules *Rules, at int64, replicas int) int {
	want := c.stabilized(rules, replicas)
	if rules.Legacy {
		return min(want, legacyUpLimit(replicas))
	}
	countBefore := func(period time.Duration) int {
		count := replicas
		for _, change := range c.changes {
			if at-change.At < period.Milliseconds() {
				count -= change.Count
			}
		}
		return count
	}
	switch {
	case want > replicas:
		return min(want, rules.upLimit(replicas, countBefore))
	case want < replicas:
		return max(want, rules.downLimit(replicas, countBefore))
	}
	return want
}

func (c *Controller) remember(rules *Rules, at int64, proposal int) {
	c.highs = slide(c.highs, state.Sample{At: at, Count: proposal}, rules.Down.Window, 1)
	c.lows = slide(c.lows, state.Sample{At: at, Count: proposal}, rules.Up.Window, -1)
}

// slide adds a sample to a monotonic queue, whose first element is its extreme: the maximum for sign 1, the minimum for -1.
func slide(window []state.Sample, latest state.Sample, length time.Duration, sign int) []state.Sample {
	for len(window) > 0 && sign*window[len(window)-1].Count <= sign*latest.Count {
		window = window[:len(window)-1]
	}
	expired := 0
	for expired < len(window) && latest.At-window[expired].At >= length.Milliseconds() {
		expired++
	}
	return append(slices.Delete(window, 0, expired), latest)
}

// record notes a change in the place of an earlier one in the same direction, if that direction's limits
// are done with it. The controller forgets it so, even while the other direction's limits would still count it.
func (c *Controller) record(rules *Rules, at int64, change int) {
	if change == 0 || rules.Legacy {
		return
	}
	limits := rules.Up.Limits
	if change < 0 {
		limits = rules.Down.Limits
	}
	longest := longestPeriod(limits).Milliseconds()
	for i, old := range slices.Backward(c.changes) {
		if (old.Count < 0) == (change < 0) && at-old.At >= longest {
			c.changes[i] = state.Sample{At: at, Count: change}
			return
		}
	}
	c.changes = append(c.changes, state.Sample{At: at, Count: change})
}
