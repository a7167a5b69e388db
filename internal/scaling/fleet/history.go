package fleet

import (
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// historySpan is longer than any signal's lag.
const historySpan = 15 * time.Minute

// History remembers how many pods were ready lately, so that a late signal is set against the pods that produced it.
type History struct {
	// shifts are oldest first. Each lasted until its own time, from that of the one before.
	shifts []state.Shift
}

// Record notes that this many pods have been ready since the last call.
func (h *History) Record(now time.Time, ready int) {
	at := now.UnixMilli()
	h.shifts = slices.DeleteFunc(h.shifts, func(old state.Shift) bool { return at-old.Until > historySpan.Milliseconds() })
	last := len(h.shifts) - 1
	if last >= 0 && h.shifts[last].Ready == ready {
		h.shifts[last].Until = at
		return
	}
	h.shifts = append(h.shifts, state.Shift{Until: at, Ready: ready})
}

// Mean is the mean number of ready pods over the window that ends at a time. It is at least 1.
func (h *History) Mean(end time.Time, window time.Duration) float64 {
	to := end.UnixMilli()
	from := to - window.Milliseconds()
	var sum float64
	for i, shift := range h.shifts {
		until := min(shift.Until, to)
		if i == len(h.shifts)-1 {
			until = to
		}
		if until > from {
			sum += float64(shift.Ready) * float64(until-from)
			from = until
		}
	}
	return max(1, sum/float64(window.Milliseconds()))
}

// Save returns the stored form.
func (h *History) Save() state.Roster { return state.Roster{Shifts: slices.Clone(h.shifts)} }

// Restore is the inverse of Save.
func (h *History) Restore(from state.Roster) { h.shifts = from.Shifts }
