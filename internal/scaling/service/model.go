// Package service learns how a service responds to load, and paces its error budget.
// The models' fields are exported so that they can be saved.
package service

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// Goal is what a policy aims for.
type Goal struct {
	// Budget is the share of requests that may be bad; 0 without an objective.
	Budget float64
	// Baseline is the baseline HPA's target utilization.
	Baseline float64
}

// Reading is an observation that has been checked. Utilizations are relative to a full pod.
type Reading struct {
	Elapsed, Startup time.Duration
	// Unsettled is true while pods are warming up or being replaced, when they teach nothing about the service.
	Unsettled bool

	HasCPU bool
	// Utilization is the mean CPU of the CPUPods pods that served when it was measured.
	Utilization, CPUPods float64
	// Ceiling is the utilization that a pod cannot exceed; +Inf if there is none.
	Ceiling float64
	// Saturated is true when the pods use all the CPU that they can.
	Saturated bool
	// FullCores is the CPU of a pod at utilization 1.
	FullCores float64

	HasRates bool
	// Rate and Bad are the requests a second over the time that RatePods pods served, on average.
	Rate, Bad, RatePods float64
}

// Estimate is what a model makes of a reading. Its fields are as in policy.Situation.
type Estimate struct {
	Load, PodLoad float64
	// Saturated is true when Load is only a lower bound.
	Saturated bool
	// Idle is a pod's utilization with no load.
	Idle float64
	// CPUBound is true when CPU follows the load.
	CPUBound bool
	// LikelyPodLoad is the request rate that would fill a pod's CPU, however doubtful; 0 if only saturated pods have been seen.
	LikelyPodLoad float64
}

// Service is how one fleet fared under the estimated load.
type Service struct {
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

// priceOf is the price that was in force for a fleet.
func (s Service) priceOf(price float64) float64 {
	if !s.Priced {
		return 0
	}
	return price
}

// Terms are what an algorithm plans with. Their fields are as in policy.Situation.
type Terms struct {
	Curve                     *Table
	Budget, BudgetLeft, Price float64
	// Boost multiplies the load while unexpected failures are looked into.
	Boost float64
	Phase Phase
}

// Model is what has been learned about one service.
type Model interface {
	Unit() policy.Unit
	// Measure learns from a reading and estimates the load. It fails when the reading cannot tell.
	Measure(Goal, *Reading) (Estimate, bool)
	// Charge follows a Measure that succeeded. It charges the policy's fleet to the
	// budget, and returns the shares of bad requests of that fleet and of the baseline's.
	Charge(goal Goal, reading *Reading, own, baseline Service) (ownShare, baselineShare float64)
	Terms(Goal) Terms
	// Transplant keeps only what holds for another service, or at another time.
	Transplant()
}
