package drone

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

const (
	// optimism is the paper's sqrt(zeta): the deviations added to a reward. Large values swing the fleet for nothing.
	optimism = 1.0
	// caution is the deviations added to resource use before it is compared with the cap.
	caution = 1.5
	// mostHeadroom bounds the search, as a multiple of the pods that the baseline's target needs.
	mostHeadroom = 3.0
	// leastHeadroom bounds it the other way, for a curve that is flat as far as it is known.
	leastHeadroom = 0.25
	// countRatio spaces the counts tried in a large fleet, well inside the HPA's tolerance.
	countRatio = 0.96
	// leastPrice keeps dropping the traffic from ever looking cheaper than serving it.
	leastPrice = 3.0
	// switchingCost is the reward that another count must add to be worth a change.
	switchingCost = 0.02
)

// candidate is a count and its score.
type candidate struct {
	replicas                 int
	reward, deviation, bound float64
}

// safeSet holds the counts that keep the budget and the cap. It is never empty.
type safeSet struct {
	candidates []candidate
	// ceiling is the most pods that the cap allows; 0 if it rules out none.
	ceiling int
	// overCap is true if even minReplicas is expected to break the cap.
	overCap bool
}

func (o safeSet) best() candidate {
	return slices.MaxFunc(o.candidates, func(a, b candidate) int { return cmp.Compare(a.bound, b.bound) })
}

// safeSet scores the counts from the most that could be of use down to the fewest that keep the budget.
func (d *Drone) safeSet(v view) safeSet {
	lowest, highest := v.HPA.Bounds()
	top := max(lowest, int(min(math.Ceil(mostHeadroom*max(v.need(), 1)), float64(highest))))
	var found safeSet
	if v.goal.capped() {
		found.ceiling, found.overCap = d.ceiling(v, max(top, v.Replicas, v.Baseline))
	}
	if found.ceiling > 0 {
		top = min(top, found.ceiling)
	}
	counts, safe := v.safeCounts(top)
	for _, count := range counts {
		found.candidates = append(found.candidates, d.score(v, count))
	}
	// The HPA ignores a count inside its band, so there the current count stands for them all.
	if lowest <= v.Replicas && v.Replicas <= top && safe(v.Replicas) {
		from, to := v.HPA.Band(v.Replicas)
		found.candidates = slices.DeleteFunc(found.candidates, func(o candidate) bool { return from <= o.replicas && o.replicas <= to })
		stay := d.score(v, v.Replicas)
		stay.bound += switchingCost
		found.candidates = append(found.candidates, stay)
	}
	return found
}

// safeCounts runs down from top to the count that just spends the budget: the cheapest, once bad requests are
// charged at the engine's price. safe says whether any other count is above that one, or nearly as good.
func (v view) safeCounts(top int) (counts []int, safe func(count int) bool) {
	lowest, _ := v.HPA.Bounds()
	charge := func(count int) float64 {
		_, badLoad := v.prior(v.demand(), float64(count))
		return float64(count) + max(v.Price, leastPrice)*badLoad
	}
	counts = []int{top}
	cheapest, least := 0, charge(top)
	fewest := max(float64(lowest), leastHeadroom*v.need())
	for count := fewer(top); float64(count) >= fewest; count = fewer(count) {
		if charged := charge(count); charged < least {
			cheapest, least = len(counts), charged
		}
		counts = append(counts, count)
	}
	return counts[:cheapest+1], func(count int) bool {
		return count >= counts[cheapest] || float64(count) >= fewest && charge(count) <= (1+switchingCost)*least
	}
}

func fewer(count int) int { return min(count-1, int(countRatio*float64(count))) }

func (d *Drone) score(v view, count int) candidate {
	pods := float64(count)
	input := v.input(v.need(), pods)
	departure, deviation := d.surrogate.performance.Predict(input[:])
	performance, _ := v.prior(v.demand(), pods)
	performance += departure
	o := candidate{
		replicas:  count,
		reward:    v.goal.PerformanceWeight*min(performance, 1) - v.goal.CostWeight*v.cost(pods),
		deviation: v.goal.PerformanceWeight * deviation,
	}
	// No optimism can make performance better than perfect, or idle pods would be worth exploring.
	o.bound = v.goal.PerformanceWeight*min(performance+optimism*deviation, 1) - v.goal.CostWeight*v.cost(pods)
	return o
}

// ceiling is the most pods whose upper bound on use is under the cap. It is 0 if top is under it.
func (d *Drone) ceiling(v view, top int) (count int, overCap bool) {
	lowest, _ := v.HPA.Bounds()
	footprint := v.footprint()
	fits := func(count int) bool {
		input := v.input(v.need(), float64(count))
		departure, deviation := d.surrogate.use.Predict(input[:])
		return footprint.use(v.demand(), float64(count), v.saturation())*math.Exp(departure+caution*deviation) <= 1
	}
	if fits(top) {
		return 0, false
	}
	// Use rises with the count, so bisection finds where it crosses the cap.
	fitting := sort.Search(top-lowest, func(above int) bool { return !fits(lowest + above) })
	return lowest + max(fitting-1, 0), fitting == 0
}
