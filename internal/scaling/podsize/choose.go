package podsize

import (
	"cmp"
	"math"
	"slices"

	"github.com/foresail-dev/foresail/internal/scaling/algorithm/drone"
)

const (
	// stepShare is the least of each request that one step leaves.
	stepShare = 0.75
	// mostRisk bounds the safe set, in budgets. The replica policy can make up for that much by running more pods.
	mostRisk = 0.5
	// budgetWorth is the share of the cost that one budget weighs as much as, at equal weights.
	budgetWorth = 0.05
	// leastGain, as a share of the cost, is worth a resize.
	leastGain = 0.01
	// replicasShare of maxReplicas is the most that a smaller size may need, so that the fleet can still grow.
	replicasShare = 0.8
	// overspentRatio allows for a paced budget, which ends a little over as often as under.
	overspentRatio = 1.1
	// rejectedMargin keeps a step clear of a size that was taken back.
	rejectedMargin = 1.1
)

// cpuFactors and memoryFactors are the actions: what a step may multiply requests by.
var cpuFactors, memoryFactors = []float64{1, stepShare, 0.82, 0.9, 1.1, 1.2, 1 / stepShare}, []float64{1, stepShare, 0.87}

// Goal is what a Sizer aims for. Its caps are on the requests of the whole fleet.
type Goal struct {
	drone.Goal
	Prices Prices
}

// option is one action, and what is expected of it.
type option struct {
	requests []Size
	forecast
	// price is that of a pod-hour, and excess the share by which the fleet could pass a cap.
	price, excess float64
}

// chooser is one round of the bandit.
type chooser struct {
	in    *Input
	pod   *Pod
	plan  *Plan
	model *surrogate
	// rejected is the worker's size that was taken back. Only the resource that is blamed is set.
	rejected Size
}

func (c *chooser) evaluate(requests []Size) option {
	goal, reserved := &c.in.Goal, c.pod.Reserved(requests)
	o := option{requests: requests, forecast: c.model.forecast(requests[c.plan.Worker]), price: goal.Prices.Of(reserved)}
	if goal.MaxCPU > 0 {
		o.excess = max(0, o.mostPods*reserved.CPU/goal.MaxCPU-1)
	}
	if goal.MaxMemory > 0 {
		o.excess += max(0, o.mostPods*reserved.Memory/goal.MaxMemory-1)
	}
	return o
}

// stepTo gives the requests one step from the present ones, within the rules.
func (c *chooser) stepTo(cpuFactor, memoryFactor float64) []Size {
	current := c.pod.Requests()
	cores := cmp.Or(max(cpuFactor*current[c.plan.Worker].CPU, c.in.leastCPU(c.plan)), c.plan.AmpleCPU)
	requests := c.plan.At(cores)
	for i := range requests {
		least := Size{roundUp(stepShare*current[i].CPU, step.CPU), roundUp(memoryFactor*current[i].Memory, step.Memory)}
		requests[i] = requests[i].Max(Size{min(least.CPU, current[i].CPU), min(least.Memory, current[i].Memory)})
	}
	return requests
}

// safe judges a step by upper confidence bounds.
func (c *chooser) safe(o, now *option) bool {
	to, from := o.requests[c.plan.Worker], now.requests[c.plan.Worker]
	if to.Memory < from.Memory && to.Memory < rejectedMargin*c.rejected.Memory {
		return false
	}
	risk := max(0, o.overloads-now.overloads) + o.harm + o.harmDoubt - now.harm
	if to.CPU >= from.CPU {
		return risk <= mostRisk
	}
	crowded := o.mostPods > replicasShare*float64(c.in.MaxReplicas) && o.mostPods > (1+podsDeviation)*now.mostPods
	// A service that is already missing its objective gives up only CPU that it does not use.
	overspent := c.in.Budget > 0 && badShare(c.model.week) > overspentRatio*c.in.Budget && to.CPU < c.model.ample.CPU
	return risk <= mostRisk && !crowded && !overspent && to.CPU >= rejectedMargin*c.rejected.CPU
}

// reward is Drone's: weighted performance less weighted cost, here as a share of the present cost.
func (c *chooser) reward(o, now *option) float64 {
	cost := o.fewestPods * o.price / max(now.pods*now.price, math.SmallestNonzeroFloat64)
	return -c.in.Goal.PerformanceWeight*budgetWorth*(o.pressure+o.overloads+o.harm) - c.in.Goal.CostWeight*cost
}

// choose picks the safe action with the highest reward. A cap comes first: among actions that pass it, the nearest wins.
func (c *chooser) choose() option {
	now := c.evaluate(c.stepTo(1, 1))
	best, highest := now, c.reward(&now, &now)+leastGain*c.in.Goal.CostWeight
	for _, cpuFactor := range cpuFactors {
		for _, memoryFactor := range memoryFactors {
			o := c.evaluate(c.stepTo(cpuFactor, memoryFactor))
			if slices.Equal(o.requests, now.requests) || !c.safe(&o, &now) {
				continue
			}
			if reward := c.reward(&o, &now); o.excess < best.excess-leastGain || (o.excess <= best.excess && reward > highest) {
				best, highest = o, reward
			}
		}
	}
	return best
}
