package fleet

import (
	"slices"
	"time"
)

// rosterSpan is longer than any signal's lag.
const rosterSpan = 5 * time.Minute

// Roster remembers how many pods were ready lately, so that a late signal is set against the pods that produced it.
type Roster struct {
	// Shifts are oldest first. Each lasted until its own time, from that of the one before.
	Shifts []Shift
}

// Shift is a number of ready pods, up to a time in Unix milliseconds.
type Shift struct {
	Until int64
	Ready int
}

// Record notes that this many pods have been ready since the last call.
func (r *Roster) Record(now time.Time, ready int) {
	at := now.UnixMilli()
	r.Shifts = slices.DeleteFunc(r.Shifts, func(old Shift) bool { return at-old.Until > rosterSpan.Milliseconds() })
	if last := len(r.Shifts) - 1; last >= 0 && r.Shifts[last].Ready == ready {
		r.Shifts[last].Until = at
		return
	}
	r.Shifts = append(r.Shifts, Shift{at, ready})
}

// Mean is the mean number of ready pods over the window that ends at a time. It is at least 1.
func (r *Roster) Mean(end time.Time, window time.Duration) float64 {
	to := end.UnixMilli()
	from := to - window.Milliseconds()
	var sum float64
	for i, shift := range r.Shifts {
		until := min(shift.Until, to)
		if i == len(r.Shifts)-1 {
			until = to
		}
		if until > from {
			sum += float64(shift.Ready) * float64(until-from)
			from = until
		}
	}
	return max(1, sum/float64(window.Milliseconds()))
}
