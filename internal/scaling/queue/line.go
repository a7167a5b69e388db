package queue

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
)

// arrivals is the running total of the messages that have arrived.
type arrivals struct {
	total timeline
	// rate, in messages a second, is taken to go on past the record.
	rate float64
}

// by is the total at a time, which may be past the record.
func (a *arrivals) by(when time.Time) float64 {
	end, total := a.total.last()
	if len(a.total) > 0 && when.After(end) {
		return total + a.rate*when.Sub(end).Seconds()
	}
	return a.total.at(when)
}

func (a *arrivals) between(from, to time.Time) float64 { return a.by(to) - a.by(from) }

// late is how many messages passed their deadline in the step that ends at a time, when this many waited.
// Messages are taken in order, so the backlog holds late ones when it is longer than all that arrived in the last maxWait.
func (a *arrivals) late(at time.Time, step time.Duration, backlog float64, maxWait time.Duration) float64 {
	oldest := at.Add(-maxWait)
	return min(max(0, backlog-a.between(oldest, at)), a.between(oldest.Add(-step), oldest))
}

// wait is how long the oldest message of a backlog has waited, up to longest.
func (a *arrivals) wait(now time.Time, backlog float64, longest time.Duration) time.Duration {
	low, high := time.Duration(0), longest
	for high-low > time.Second {
		middle := (low + high) / 2
		if a.between(now.Add(-middle), now) < backlog {
			low = middle
		} else {
			high = middle
		}
	}
	return low.Round(time.Second)
}

// line is one fleet and the messages that wait for it. The fleet is real or simulated.
type line struct {
	backlog timeline
	// podSeconds is the running total of the time that pods have been ready.
	podSeconds timeline
	pods       fleet.Pods
}

// backlogAt rolls the last backlog forward to a later time, as a fluid (Lindley's recursion).
func (l *line) backlogAt(when time.Time, arrived *arrivals, capacity func(pods float64) float64) float64 {
	since, backlog := l.backlog.last()
	span := when.Sub(since)
	if len(l.backlog) == 0 || span <= 0 {
		return l.backlog.at(when)
	}
	return max(0, backlog+arrived.between(since, when)-capacity(l.podSeconds.slope(when, span))*span.Seconds())
}
