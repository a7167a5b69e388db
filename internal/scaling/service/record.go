package service

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
)

const (
	// recordMemory is how long a record takes to fade, and recentMemory how long a peak counts as recent.
	recordMemory, recentMemory = 2 * budget.Period, 30 * time.Minute
	// A leap is measured from the recent peak plus leapBase of the highest load, so that a rise from nothing is finite.
	leapBase = 0.1
	// After a day, a leap is allowed to be unseenLeap larger than any seen. That shrinks with the root of the time watched.
	unseenLeap = 0.2
)

// record tracks how high the load has gone, and how far it has leapt before new pods could start.
// At a quiet hour, the largest leap says more about the next minutes than the week's peak does.
type record struct {
	// highest and recent are peaks of the load. before is the recent peak as it stood about a lead time ago.
	highest, recent, before float64
	// leap is the largest ratio of a load to the peak before it.
	leap float64
	// age is the time watched. due is the time until the record can be trusted, where the algorithm remembers load from before it began.
	age, due time.Duration
}

// observe takes the load after some time has elapsed. lead is how long new pods take to answer a change in it.
func (r *record) observe(load float64, elapsed, lead time.Duration) {
	part := func(whole time.Duration) float64 { return min(1, elapsed.Seconds()/max(whole, time.Second).Seconds()) }
	r.age, r.due = r.age+elapsed, max(0, r.due-elapsed)
	r.highest = max(load, r.highest*(1-part(recordMemory)))
	r.recent = max(load, r.recent*(1-part(recentMemory)))
	if r.age > recentMemory && r.highest > 0 {
		r.leap = max(load/(r.before+leapBase*r.highest), r.leap*(1-part(recordMemory)))
	}
	r.before = min(r.recent, r.before+(r.recent-r.before)*part(lead))
}

// reach is about the most that the load has come to from where it is now; 0 if that is not known.
func (r *record) reach() float64 {
	switch {
	case r.due > 0:
		return 0
	case r.age <= 2*recentMemory:
		return r.highest
	}
	leap := max(1, r.leap) * (1 + unseenLeap*math.Sqrt(24/r.age.Hours()))
	return min(r.highest, leap*(r.recent+leapBase*r.highest))
}
