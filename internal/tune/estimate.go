package tune

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	tailLevel = 0.95
	// A normal distribution's 95th percentile lies this many deviations above its median,
	tailDeviations = 1.645
	// and n runs estimate it with an error of this many deviations over the root of n.
	tailError = 2.11
	// Stragglers raise that error at most this many times, and those past highestRank not at all.
	heaviestTail, highestRank = 3, 0.99
	// A size borrows the shape of its distribution from other sizes, at most this many runs' worth,
	borrowedRuns = 15
	// mostly from those within this distance in log memory,
	neighbourhood = 0.35
	// and a little from all.
	distantWeight = 0.02
	// In the mean, a straggler counts as at most this far above the typical run (or three deviations):
	// which size happened to draw it says little about the size.
	stragglerCap = 0.5
)

// estimate is what is believed about one size.
type estimate struct {
	memoryMB     int
	measurements int
	// logScore is the log of the goal's expected score, give or take scoreDeviation.
	logScore, scoreDeviation float64
	// risk is the chance that the 95th percentile is over the limit.
	risk float64
	// viability is the chance that the function runs at this size at all.
	viability float64
}

// run is one weighted duration of a distribution. In a prediction its value is a logarithm.
type run struct {
	value, weight float64
	payload       int
}

// prediction is one payload's distribution at one size.
type prediction struct {
	runs                  []run // ascending, with weights that add up to 1
	meanMs, meanDeviation float64
	tailDeviation         float64
}

// estimates judges every size that has not been ruled out. It is empty until every payload has succeeded somewhere.
func (s *session) estimates() ([]estimate, error) {
	curves := make([]*curve, len(s.shares))
	for payload := range curves {
		groups := s.groups(payload)
		if len(groups) == 0 {
			return nil, nil
		}
		var err error
		curves[payload], err = fitCurve(groups)
		if err != nil {
			return nil, err
		}
	}
	var estimates []estimate
	viableRange := s.viableRange()
	for _, size := range s.subject.Sizes {
		if viability := viableRange.viability(size); viability > 0 && s.bySize[size].failure() == "" {
			next := s.estimate(size, curves)
			next.viability = viability
			estimates = append(estimates, next)
		}
	}
	return estimates, nil
}

func (s *session) groups(payload int) []group {
	var groups []group
	for _, size := range s.subject.Sizes {
		logs := s.bySize[size].durations(payload)
		for i, duration := range logs {
			logs[i] = math.Log(duration)
		}
		if len(logs) > 0 {
			groups = append(groups, group{memoryMB: size, logs: logs})
		}
	}
	return groups
}

// estimate mixes the payloads' distributions by their shares of the traffic.
func (s *session) estimate(memoryMB int, curves []*curve) estimate {
	var mixture []run
	var meanMs, meanVariance float64
	predictions := make([]prediction, len(curves))
	for payload, c := range curves {
		b, share := c.predict(memoryMB), s.shares[payload]
		predictions[payload] = b
		meanMs += share * b.meanMs
		deviation := share * b.meanMs * b.meanDeviation
		meanVariance += deviation * deviation
		for _, r := range b.runs {
			mixture = append(mixture, run{value: r.value, weight: share * r.weight, payload: payload})
		}
	}
	sortRuns(mixture)
	goal, tail := s.options.Goal, quantile(mixture, tailLevel)
	result := estimate{
		memoryMB:     memoryMB,
		measurements: s.bySize[memoryMB].measurements(),
		logScore:     math.Log(goal.score(memoryMB, meanMs)),
	}
	result.scoreDeviation = math.Log(goal.score(memoryMB, meanMs+math.Sqrt(meanVariance))) - result.logScore
	if goal.MaxP95Ms > 0 {
		result.risk = distuv.UnitNormal.CDF((tail.value - math.Log(goal.MaxP95Ms)) / predictions[tail.payload].tailDeviation)
	}
	return result
}

// predict builds a size's distribution from its own runs and its neighbours' residuals, weighted by a Gaussian kernel.
// Real durations are skewed, bimodal or have stragglers, so no family of distributions is assumed.
func (c *curve) predict(memoryMB int) prediction {
	centre, variance := c.typical(memoryMB)
	runs, own, borrowed := c.runsAt(memoryMB, centre)
	b := prediction{runs: runs}
	ceiling := centre + max(stragglerCap, 3*c.noise)
	for _, r := range runs {
		b.meanMs += r.weight * math.Exp(min(r.value, ceiling))
	}
	b.meanDeviation = math.Sqrt(variance)
	b.tailDeviation = math.Sqrt(variance + tailVariance(runs, own, borrowed))
	return b
}

// tailVariance is the uncertainty of the runs' 95th percentile about their centre: the asymptotic
// variance of a normal quantile, widened to a binomial order-statistic bound where the tail is heavy.
func tailVariance(runs []run, own, borrowed float64) float64 {
	count, tail := own+borrowed, quantile(runs, tailLevel).value
	spread := withAssumedNoise((tail-quantile(runs, 0.5).value)/tailDeviations, count)
	ifNormal := tailError * spread / math.Sqrt(count)
	// Where stragglers lie just past the percentile, a small error in rank is a large one in time.
	higherRank := min(highestRank, tailLevel+math.Sqrt(tailLevel*(1-tailLevel)/count))
	sampling := max(ifNormal, min(quantile(runs, higherRank).value-tail, heaviestTail*ifNormal))
	// A size's own tail differs from its neighbours' by about a deviation.
	return sampling*sampling + spread*spread*borrowed/count
}

// runsAt returns a size's own runs with other sizes' moved to its centre, and how many runs' worth each kind is.
func (c *curve) runsAt(memoryMB int, centre float64) (runs []run, own, borrowed float64) {
	var ownRuns []run
	for _, g := range c.groups {
		distance := math.Log(float64(g.memoryMB)/float64(memoryMB)) / neighbourhood
		weight, shift := distantWeight+math.Exp(-distance*distance/2), centre-median(g.logs)
		for _, value := range g.logs {
			if g.memoryMB == memoryMB {
				ownRuns = append(ownRuns, run{value: value, weight: 1})
			} else if len(g.logs) > 1 {
				runs = append(runs, run{value: value + shift, weight: weight})
				borrowed += weight
			}
		}
	}
	if len(runs) == 0 {
		runs, borrowed = []run{{value: centre, weight: 1}}, 1
	}
	capped := max(1, min(borrowed, borrowedRuns))
	for i := range runs {
		runs[i].weight *= capped / borrowed
	}
	runs, own = append(runs, ownRuns...), float64(len(ownRuns))
	for i := range runs {
		runs[i].weight /= own + capped
	}
	sortRuns(runs)
	return runs, own, capped
}

func sortRuns(runs []run) {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.value, b.value) })
}

// quantile is the weighted empirical quantile: the first of the ascending runs at which their weights reach level.
func quantile(runs []run, level float64) run {
	const rounding = 1e-9
	for _, r := range runs {
		level -= r.weight
		if level <= rounding {
			return r
		}
	}
	return runs[len(runs)-1]
}
