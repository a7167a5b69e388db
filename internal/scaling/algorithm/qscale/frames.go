package qscale

import (
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// frameLength is one step of planning.
	frameLength = time.Minute
	// jitter lets a sync that comes a little early count as on time.
	jitter = policy.Interval / 2
	// longestGap is the silence after which the frames under way are dropped, since their peak is unknown.
	longestGap = 330 * time.Second
	// mostOpen bounds the frames under way; with a long lead, they start less often.
	mostOpen = 32
)

// frame is one step of real traffic. Its ratios are to the load that was planned for at its start.
type frame struct {
	context, next context
	// peak is the highest load that came within the lead time, and atLead the load at its end.
	peak, atLead ratio
	// drift is the load planned for at its end.
	drift ratio
}

// frameTracker follows the frames whose reward is not known yet: it comes a lead time late.
// Times are in Unix milliseconds.
type frameTracker struct {
	open   []openFrame
	seenAt int64
}

type openFrame struct {
	start, due    int64
	outlook       outlook
	highest, last float64
}

// observe starts a frame, and returns those that this observation completes.
// Frames overlap, so that a periodic load cannot hide a phase between their starts.
func (w *frameTracker) observe(now time.Time, load float64, lead time.Duration, ahead outlook) []frame {
	at := now.UnixMilli()
	if at < w.seenAt || at-w.seenAt > longestGap.Milliseconds() {
		w.open = nil
	}
	for i := range w.open {
		if open := &w.open[i]; w.seenAt < open.due {
			open.highest, open.last = max(open.highest, load), load
		}
	}
	w.seenAt = at
	spacing := max(jitter, (lead+frameLength)/mostOpen)
	if len(w.open) == 0 || at-w.open[len(w.open)-1].start >= spacing.Milliseconds() {
		w.open = append(w.open, openFrame{start: at, due: at + max(1, (lead-jitter).Milliseconds()), outlook: ahead})
	}
	return w.finish()
}

func (w *frameTracker) finish() (finished []frame) {
	for w.open[0].due <= w.seenAt {
		first := w.open[0]
		end := first.start + (frameLength - jitter).Milliseconds()
		later := slices.IndexFunc(w.open, func(open openFrame) bool { return open.start >= end })
		if later < 0 {
			break
		}
		next := w.open[later].outlook
		finished = append(finished, frame{
			context: first.outlook.context, next: next.context,
			peak: ratioOf(first.highest / first.outlook.load), atLead: ratioOf(first.last / first.outlook.load),
			drift: ratioOf(next.load / first.outlook.load),
		})
		w.open = slices.Delete(w.open, 0, 1)
	}
	return finished
}
