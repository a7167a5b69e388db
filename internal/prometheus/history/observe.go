package history

import (
	"cmp"
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

func (h *History) observe(read *columns, source cpuSource, span prom.Span, request *Request) {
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
			CPU: &cores.Value, CPUTime: span.At(i).Add(-source.age()), CPUWindowSeconds: h.Window.Seconds(),
			CPURequest: request.CPURequest, CPULimit: request.CPULimit,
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
		// While the range holds two sizes of fleet, the total is right but one pod's share of it is not.
		o.Warming = o.Time.Sub(changedAt) < source.reach()
		o.Replicas = cmp.Or(count(read.replicas.at(i)), pods)
		o.Ready = cmp.Or(count(read.ready.at(i)), min(pods, o.Replicas))
		o.CPUPods = min(pods, o.Ready)
		h.Recorded = h.Recorded || read.replicas.at(i).Err == nil
		if request.Objective != nil {
			rates, problem := objective.RatesOf(*request.Objective, read.requests.at(i), read.part.at(i))
			o.RequestRate, o.BadRate, h.BadMatched = rates.Requests, rates.Bad, h.BadMatched || rates.BadMatched
			if rates.Requests != nil {
				o.RatesTime = o.Time
			}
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
