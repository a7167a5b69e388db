// Package service learns how a service responds to load, and charges its error budget.
package service

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Goal is what a policy aims for.
type Goal struct {
	// Budget is the share of requests that may be bad; 0 without an objective.
	Budget float64
	// Baseline is the baseline HPA's target utilization.
	Baseline float64
}

// Estimate is what a model makes of a reading. Its fields are as in policy.Situation.
type Estimate struct {
	// Measured is false, and all but Idle zero, when the reading cannot tell the load.
	Measured      bool
	Load, PodLoad float64
	// Demand is Load without retries, which is what to learn and forecast.
	Demand float64
	// Idle is a pod's utilization with no load.
	Idle float64
	// CPUBound is true when CPU follows the load.
	CPUBound bool
	// LikelyPodLoad is the request rate that would fill a pod's CPU, however doubtful; 0 if only saturated pods have been seen.
	LikelyPodLoad float64
}

// Pods is the number of pods that the load would take to utilization 1.
func (e Estimate) Pods() float64 { return e.Load / e.PodLoad }

// Fleet is how one fleet fared under the estimated load.
type Fleet struct {
	// Pods were ready, on average, when the load was measured.
	Pods float64
	// Real is true for the fleet that the reading came from.
	Real bool
	// Stuck is true when it could not grow, so a higher price would have bought nothing.
	Stuck bool
	// Priced is true when the algorithm, and so the price, was setting its count.
	Priced bool
	// Expected is the bad load that the algorithm foresaw, in the model's unit; 0 if it does not say.
	Expected float64
}

// worthOf is the budget's worth that was in force for a fleet.
func (f Fleet) worthOf(worth float64) float64 {
	if !f.Priced {
		return 0
	}
	return worth
}

// Terms are what an algorithm plans with. Their fields are as in policy.Situation.
type Terms struct {
	Curve                             *Table
	Budget, BudgetLeft, Price, Record float64
	// Tolerated is the share of bad requests up to which pods count as doing well.
	Tolerated float64
	// Boost multiplies the load while a rollout takes capacity away.
	Boost float64
	Phase Phase
	// Probe is the utilization to hold the pods to while unexpected failures are looked into; 0 otherwise.
	Probe float64
	// MostPods is the largest fleet that has done well, while more are suspected of causing failures; +Inf otherwise.
	MostPods float64
	// Overloaded is true while load makes many requests fail.
	Overloaded bool
	// OverloadCost is the share of a period's budget that one overload would spend, with its retries, until new pods are warm.
	OverloadCost float64
	// Severity rises with that, from 0 to 1.
	Severity float64
	// LumpsLeft is how many more overloads like the worst on record the budget has room for.
	LumpsLeft float64
}

// FirstDay is how long it takes to have met each of a day's peaks once.
const FirstDay = 25 * time.Hour

// leastPrice is where it would start to pay to drop traffic.
const leastPrice = 1.4

// Model is what has been learned about one service.
type Model interface {
	Unit() policy.Unit
	// Measure learns from a reading and estimates the load.
	Measure(Goal, *reading.Reading) Estimate
	// Charge follows a Measure that succeeded. It charges the policy's fleet to the
	// budget, and returns the shares of bad requests of that fleet and of the baseline's.
	Charge(goal Goal, r *reading.Reading, own, baseline Fleet) (ownShare, baselineShare float64)
	Terms(Goal, *reading.Reading) Terms
	// NewFleet drops what described the last fleet alone, when the policy starts to steer another.
	NewFleet()
	// Forget keeps only what holds for another service, or at another time.
	Forget()
	// FailsWithoutLoad is true when more pods did not stop failures, or over this share fail at any load.
	FailsWithoutLoad(share float64) bool
	// Save writes the model's part of the stored state, and Restore is its inverse.
	Save(*state.Memory)
	Restore(*state.Memory)
}
