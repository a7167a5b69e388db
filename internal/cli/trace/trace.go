// Package trace reads a record of traffic as people save it: CSV from Grafana, CloudWatch or a
// spreadsheet, or JSON from Prometheus, CloudWatch or Grafana. What a file leaves ambiguous is an
// error that names the line and the flag that settles it.
package trace

import (
	"time"
)

// Trace is one series of traffic.
type Trace struct {
	// Name is the series' name in the file, if it has one.
	Name string
	// Points are oldest first. There are at least two.
	Points []Point
	// Step is the usual time between points.
	Step time.Duration
	// Unit is what the file's values were taken to be, and UnitSource says why, as in "its name".
	Unit       Unit
	UnitSource string
	// UnitAssumed is true when nothing in the file or the flags gave the unit.
	UnitAssumed bool
	// Samples is the number of rows with a value, and Total the sum of their values in the file's own unit.
	Samples int
	Total   float64
	// Notes say what was skipped, filled in or assumed.
	Notes []string

	zeroGaps bool
}

// Point is the traffic from Time until one step later.
type Point struct {
	Time time.Time
	// Rate is in requests a second.
	Rate float64
}

// Gap is a stretch for which the file has no value.
type Gap struct{ From, To time.Time }

// Start is the time of the first point.
func (t *Trace) Start() time.Time { return t.Points[0].Time }

// Duration runs from the first point to the end of the last one's step.
func (t *Trace) Duration() time.Duration {
	return t.Points[len(t.Points)-1].Time.Add(t.Step).Sub(t.Start())
}

// gapAfter allows for jitter: a row is missing only when the next is over a step and a half away.
func (t *Trace) gapAfter(i int) bool {
	return i+1 < len(t.Points) && t.Points[i+1].Time.Sub(t.Points[i].Time) > t.Step*3/2
}

// Gaps lists the stretches whose traffic is unknown. There are none if the options said that gaps are zero.
func (t *Trace) Gaps() []Gap {
	var gaps []Gap
	for i, point := range t.Points {
		if t.gapAfter(i) && !t.zeroGaps {
			gaps = append(gaps, Gap{point.Time.Add(t.Step), t.Points[i+1].Time})
		}
	}
	return gaps
}

// Rates gives the mean requests a second in each tick from Start. A point's rate holds for its step,
// and a gap is bridged by a straight line.
func (t *Trace) Rates(tick time.Duration) []float64 {
	start, length := t.Start(), t.Duration()
	rates := make([]float64, (length+tick-1)/tick)
	spread := func(from, to time.Duration, first, last float64) {
		for at := from; at < to; {
			i := at / tick
			next := min(to, (i+1)*tick)
			along := float64((at+next)/2-from) / float64(to-from)
			rates[i] += (first + along*(last-first)) * (float64(next-at) / float64(min(tick, length-i*tick)))
			at = next
		}
	}
	for i, point := range t.Points {
		from := point.Time.Sub(start)
		to := from + t.Step
		switch {
		case t.gapAfter(i) && !t.zeroGaps:
			spread(to, t.Points[i+1].Time.Sub(start), point.Rate, t.Points[i+1].Rate)
		case !t.gapAfter(i) && i+1 < len(t.Points):
			to = t.Points[i+1].Time.Sub(start)
		}
		spread(from, to, point.Rate, point.Rate)
	}
	return rates
}
