package queue

import (
	"slices"
	"sort"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// mostPoints bounds a timeline. One that spans over 16 minutes is therefore coarser than the readings.
const mostPoints = 64

// timeline is a quantity's recent past, oldest first. It is linear between its points, and level beyond them.
type timeline []state.Point

// add appends a point, and forgets what is not needed to look back over span.
func (l *timeline) add(at time.Time, value float64, span time.Duration) {
	points, now := *l, at.UnixMilli()
	for len(points) > 0 && points[len(points)-1].At >= now {
		points = points[:len(points)-1]
	}
	if last := len(points) - 1; last > 0 && points[last].At-points[last-1].At < span.Milliseconds()/mostPoints {
		points = points[:last]
	}
	points = append(points, state.Point{At: now, Value: value})
	*l = slices.Delete(points, 0, max(0, points.after(now-span.Milliseconds())-1))
}

// after is the index of the first point past a time.
func (l timeline) after(at int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].At > at })
}

func (l timeline) at(when time.Time) float64 {
	at := when.UnixMilli()
	switch next := l.after(at); {
	case len(l) == 0:
		return 0
	case next == 0:
		return l[0].Value
	case next == len(l):
		return l[next-1].Value
	default:
		from, to := l[next-1], l[next]
		return from.Value + (to.Value-from.Value)*float64(at-from.At)/float64(to.At-from.At)
	}
}

// last is the newest point. An empty timeline has a value of 0 at the beginning of time.
func (l timeline) last() (time.Time, float64) {
	if len(l) == 0 {
		return time.Time{}, 0
	}
	return time.UnixMilli(l[len(l)-1].At), l[len(l)-1].Value
}

// covers is true if the record goes back to a time.
func (l timeline) covers(when time.Time) bool { return len(l) > 0 && l[0].At <= when.UnixMilli() }

// slope is the mean rate of change, a second, over the span that ends at a time.
func (l timeline) slope(end time.Time, span time.Duration) float64 {
	return (l.at(end) - l.at(end.Add(-span))) / span.Seconds()
}

// lowestSince is the least value from a time on.
func (l timeline) lowestSince(when time.Time) float64 {
	lowest := l.at(when)
	for _, point := range l[l.after(when.UnixMilli()):] {
		lowest = min(lowest, point.Value)
	}
	return lowest
}

// accumulate adds to a running total, at this rate a second since its last point.
func (l *timeline) accumulate(at time.Time, rate float64, span time.Duration) {
	since, total := l.last()
	if len(*l) == 0 {
		// The past is unknown, so it is taken to have been like the present.
		since = at.Add(-span)
		l.add(since, 0, span)
	}
	if at.After(since) {
		l.add(at, total+rate*at.Sub(since).Seconds(), span)
	}
}
