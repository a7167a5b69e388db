package history

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

func (h *History) observe(ctx context.Context, read *columns, span prom.Span, request *Request) {
	var changedAt time.Time
	var ratesErr error
	hasRates, pods := false, 0
	for i := range span.Points {
		cores := read.cores.at(i)
		if cores.Err != nil {
			continue
		}
		o := policy.Observation{
			Time: span.At(i), StartupSeconds: request.Startup.Seconds(),
			CPU: &cores.Value, CPURequest: request.CPURequest, CPULimit: request.CPULimit,
		}
		// A late scrape leaves the count as it was.
		before := pods
		pods = cmp.Or(count(read.pods.at(i)), pods)
		if pods == 0 {
			continue
		}
		if before != 0 && pods != before {
			changedAt = o.Time
		}
		// While the window holds two sizes of fleet, the total is right but one pod's share of it is not.
		o.Warming = o.Time.Sub(changedAt) < h.Window
		o.Replicas = cmp.Or(count(read.replicas.at(i)), pods)
		o.Ready = cmp.Or(count(read.ready.at(i)), min(pods, o.Replicas))
		o.CPUPods = min(pods, o.Ready)
		h.Recorded = h.Recorded || read.replicas.at(i).Err == nil
		if request.Objective != nil {
			rates, problem := objective.ReadRates(ctx, replay{read, request.Objective, i}, *request.Objective, o.Time)
			o.RequestRate, o.BadRate, h.BadMatched = rates.Requests, rates.Bad, h.BadMatched || rates.BadMatched
			hasRates = hasRates || problem == nil
			if !hasRates {
				ratesErr = problem
			}
		}
		h.Observations = append(h.Observations, o)
	}
	if !hasRates {
		h.ObjectiveErr = ratesErr
	}
}

func count(point prom.Point) int { return int(min(math.Round(point.Value), math.MaxInt32)) }

// replay answers the objective's queries from what was fetched, so that the live loop's own rules read them.
type replay struct {
	read      *columns
	objective *v1alpha1.Objective
	moment    int
}

func (r replay) Value(_ context.Context, query string, _ time.Time) (float64, error) {
	source := &r.read.part
	if query == r.objective.Requests {
		source = &r.read.requests
	}
	point := source.at(r.moment)
	return point.Value, cmp.Or(source.err, point.Err)
}
