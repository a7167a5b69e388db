package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const (
	// steps is an hour each for a week: enough to compare shapes, in one small reply.
	steps = 168
	// leastPeak is in requests a second. With fewer, one request is more than a whole window's error budget.
	leastPeak = 1
	// leastSteps of history, with leastVariation in requests or CPU, can show whether they move together.
	leastSteps, leastVariation = 12, 0.1
	// leastCorrelation allows for releases that change a request's cost, and for some background work.
	leastCorrelation = 0.6
)

// record is a workload's requests a second, as the mean over each step of a span.
type record struct {
	span     prom.Span
	requests []prom.Point
}

// readRecord divides the history into steps of at least a window. A history much younger than asked for gets finer ones.
func (s *signal) readRecord(ctx context.Context, client *prom.Client, from, to time.Time, window time.Duration) (*record, error) {
	for {
		step := max(window, (to.Sub(from) / steps).Truncate(time.Second))
		points := max(1, int(to.Sub(from)/step))
		span := prom.Span{Start: to.Add(-time.Duration(points-1) * step), Step: step, Points: points}
		requests, err := client.Range(ctx, s.requests(step), span)
		if err != nil {
			return nil, err
		}
		first := slices.IndexFunc(requests, func(point prom.Point) bool { return point.Err == nil })
		if step == window || first < points*3/4 {
			return &record{span, requests}, nil
		}
		from = span.At(first - 1)
	}
}

// busySteps are those with requests, the quietest first.
func (r *record) busySteps() []int {
	var busy []int
	for i, point := range r.requests {
		if point.Value > 0 {
			busy = append(busy, i)
		}
	}
	slices.SortStableFunc(busy, func(a, b int) int { return cmp.Compare(r.requests[a].Value, r.requests[b].Value) })
	return busy
}

func (r *record) checkVolume() error {
	busy := r.busySteps()
	if len(busy) == 0 {
		return unfit("counted no requests")
	}
	if peak := r.requests[busy[len(busy)-1]].Value; peak < leastPeak {
		return unfit(fmt.Sprintf("counted too few requests to steer by (at most %.2g a second)", peak))
	}
	return nil
}

// checkAgainstCPU refuses requests that are not what drives the workload. If it cannot tell, it says why in the proposal.
func (r *record) checkAgainstCPU(ctx context.Context, client *prom.Client, request *Request, proposal *Proposal) error {
	const unchecked = "The requests were not checked against CPU: "
	cores, err := history.MeanCores(ctx, client, request.Request, r.span)
	if errors.Is(err, history.ErrNoHistory) {
		proposal.warn(unchecked + "Prometheus has no CPU history for the pods.")
		return nil
	}
	if err != nil {
		return err
	}
	var rates, used []float64
	for i, point := range r.requests {
		if point.Err == nil && cores[i].Err == nil {
			rates, used = append(rates, point.Value), append(used, cores[i].Value)
		}
	}
	// The first step may be partly before either series began.
	if len(rates) <= leastSteps {
		proposal.warn(unchecked + "there is too little history.")
		return nil
	}
	rates, used = rates[1:], used[1:]
	if !varies(rates) && !varies(used) {
		proposal.warn(unchecked + "both were steady.")
		return nil
	}
	correlation := stat.Correlation(rates, used, nil)
	if math.IsNaN(correlation) {
		correlation = 0
	}
	if correlation < leastCorrelation {
		return unfit(fmt.Sprintf("does not follow the workload's CPU (correlation %.2f, under %g)", correlation, leastCorrelation))
	}
	proposal.Correlation = &correlation
	return nil
}

func varies(values []float64) bool {
	mean, deviation := stat.MeanStdDev(values, nil)
	return deviation > leastVariation*mean
}

// tally is how a service fared under an objective's queries.
type tally struct {
	// share is that of bad requests, and usual is the same without the worst steps, which may be an outage.
	share, usual float64
	// covered is the time that had requests.
	covered time.Duration
}

// worstSteps is the share of steps that a usual share leaves out: three hours of a week.
const worstSteps = 0.02

// readTally evaluates an objective's queries over a span. A step's bad requests are read as the adapter reads a moment's.
func readTally(ctx context.Context, client *prom.Client, queries v1alpha1.Objective, span prom.Span) (tally, error) {
	requests, err := client.Range(ctx, queries.Requests, span)
	if err != nil {
		return tally{}, err
	}
	parts, err := client.Range(ctx, queries.Bad+queries.Good, span)
	if err != nil {
		return tally{}, err
	}
	type counts struct{ all, bad float64 }
	var counted []counts
	for i, all := range requests {
		bad := min(parts[i].Value, all.Value)
		if queries.Good != "" {
			bad = all.Value - bad
		}
		if all.Value > 0 && (parts[i].Err == nil || (queries.Bad != "" && errors.Is(parts[i].Err, prom.ErrEmpty))) {
			counted = append(counted, counts{all.Value, bad})
		}
	}
	if len(counted) == 0 {
		return tally{}, unfit("has no history of good or bad requests")
	}
	shareOf := func(steps []counts) float64 {
		var sum counts
		for _, step := range steps {
			sum = counts{sum.all + step.all, sum.bad + step.bad}
		}
		// Two equal sums of rates can differ in their last digits.
		return math.Round(1e12*sum.bad/sum.all) / 1e12
	}
	slices.SortFunc(counted, func(a, b counts) int { return cmp.Compare(a.bad/a.all, b.bad/b.all) })
	usual := counted[:len(counted)-int(worstSteps*float64(len(counted)))]
	return tally{shareOf(counted), shareOf(usual), time.Duration(len(counted)) * span.Step}, nil
}
