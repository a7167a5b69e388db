package backtest

import "time"

const (
	// wellUnderFull is the fullness past which a ceiling is as likely the CPU's own.
	wellUnderFull = 0.8
	// plateauBand is the width of the band, under the highest reading, that noise spreads a ceiling over.
	plateauBand = 0.1
	// plateauHeight keeps a plateau clear of the readings round the HPA's target.
	plateauHeight = 1.25
	// A scale-up uncovers load if the fleet uses uncoveredRise times the CPU after uncoverTime, when start-up work is over.
	uncoveredRise, uncoverTime = 1.15, 2 * time.Minute
	// leastUncoverings rule out a load that happened to be rising.
	leastUncoverings = 3
	// kneeMargin is how far past the fitted knee CPU may read, if the knee is its ceiling.
	kneeMargin = 1.1
)

// findWorkerBound lowers the pod's ceiling, where the record shows that it runs out of workers before CPU.
func (t *timeline) findWorkerBound(target, budget, highestSeen float64) {
	if t.pod.fullness(highestSeen) > wellUnderFull {
		return
	}
	if level, found := t.plateau(highestSeen); found && level >= plateauHeight*target {
		t.pod.bindByWorkers(level, "the recorded CPU stops there until pods are added")
		return
	}
	if knee := t.knee(budget); t.pod.fullness(knee) <= wellUnderFull && highestSeen <= kneeMargin*knee {
		const evidence = "the recorded failures rise towards that, and CPU never passes it"
		t.pod.bindByWorkers(knee, evidence)
		// The fit leans towards a full pod, so it is nearer the truth now that a full pod is.
		t.pod.bindByWorkers(t.knee(budget), evidence)
	}
}

// knee is the utilization at which the fitted curve fails every request. With no rates on record, it is a full pod's.
func (t *timeline) knee(budget float64) float64 {
	costs, usualCost := t.costs()
	if usualCost == 0 {
		return t.pod.full
	}
	return t.pod.idle + fitCurve(t.evidence(costs), budget, t.pod.fullness(t.pod.reach)).knee*(t.pod.full-t.pod.idle)
}

// plateau is the level at which the highest readings pile up, if it hides load: new pods then add to the CPU used, not just share it.
func (t *timeline) plateau(highestSeen float64) (level float64, found bool) {
	var top []float64
	var below, scaleUps, uncoverings int
	total := func(i int) float64 { return t.utilizations[i] * float64(t.seen[i].CPUPods) }
	for i, utilization := range t.utilizations {
		if utilization <= (1-plateauBand)*highestSeen {
			if utilization > (1-2*plateauBand)*highestSeen {
				below++
			}
			continue
		}
		top = append(top, utilization)
		if later := i + 1 + int(uncoverTime/t.step); later < len(t.seen) && t.seen[i+1].CPUPods > t.seen[i].CPUPods {
			scaleUps++
			if total(later) >= uncoveredRise*total(i) {
				uncoverings++
			}
		}
	}
	return quantile(top, 0.5), len(top) >= 2*below && uncoverings >= max(leastUncoverings, scaleUps/2)
}

// evidence is the moments that have both of the objective's rates.
func (t *timeline) evidence(costs []float64) []evidence {
	var moments []evidence
	for i := range t.seen {
		if seen := &t.seen[i]; seen.BadRate != nil {
			// CPU is averaged for longer than requests are, so requests tell a moment's load better.
			moments = append(moments, evidence{*seen.RequestRate * costs[i] / float64(seen.CPUPods), *seen.RequestRate, *seen.BadRate})
		}
	}
	return moments
}
