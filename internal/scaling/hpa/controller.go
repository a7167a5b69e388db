package hpa

import (
	"slices"
	"time"
)

// Controller is what the HPA remembers between syncs. The zero value is a new HPA.
// Its fields are exported so that it can be saved.
type Controller struct {
	// Highs and Lows are the recent proposals that no later one exceeds, and that none undercuts.
	Highs, Lows []Sample
	// Changes are the recent changes of count, in no order.
	Changes []Sample
}

// Sample is a count at a time, in Unix milliseconds.
type Sample struct {
	At    int64
	Count int
}

// Sync returns the count that the HPA sets, given the largest of its metrics' proposals.
// A failing metric blocks scale-down: if the others propose fewer than replicas, the controller skips the sync.
func (c *Controller) Sync(rules *Rules, now time.Time, replicas, proposal int) int {
	if replicas == 0 {
		return 0
	}
	at := now.UnixMilli()
	if len(c.Highs) == 0 {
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
	if len(c.Highs) == 0 {
		c.remember(rules, at, replicas)
	}
	c.remember(rules, at, proposal)
	return c.stabilized(rules, replicas)
}

func (c *Controller) stabilized(rules *Rules, replicas int) int {
	if rules.Legacy {
		return c.Highs[0].Count
	}
	return min(max(replicas, c.Lows[0].Count), c.Highs[0].Count)
}

func (c *Controller) limit(rules *Rules, at int64, replicas int) int {
	want := c.stabilized(rules, replicas)
	if rules.Legacy {
		return min(want, legacyUpLimit(replicas))
	}
	countBefore := func(period time.Duration) int {
		count := replicas
		for _, change := range c.Changes {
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
	c.Highs = slide(c.Highs, Sample{at, proposal}, rules.Down.Window, 1)
	c.Lows = slide(c.Lows, Sample{at, proposal}, rules.Up.Window, -1)
}

// slide adds a sample to a window whose first element is its extreme: the maximum for sign 1, the minimum for -1.
func slide(window []Sample, latest Sample, length time.Duration, sign int) []Sample {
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
	for i, old := range slices.Backward(c.Changes) {
		if (old.Count < 0) == (change < 0) && at-old.At >= longest {
			c.Changes[i] = Sample{at, change}
			return
		}
	}
	c.Changes = append(c.Changes, Sample{at, change})
}
