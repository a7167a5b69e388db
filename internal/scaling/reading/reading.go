// Package reading checks observations: it finds the signals that are missing, late or repeated,
// and sets each of the rest against the pods that were ready when it was measured.
package reading

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// UsualAge is assumed of a signal with no time of its own. CPU covers CPUWindow before that, and rates RateWindow.
	UsualAge, CPUWindow, RateWindow = policy.Interval, policy.Interval, 2 * policy.Interval
	// LongestStartup is the most that a pod is taken to need to become ready.
	LongestStartup = time.Hour
	// MostReplicas keeps the arithmetic on counts from overflowing.
	MostReplicas = math.MaxInt32
	// SaturatedShare of its ceiling is where CPU stops telling how much load there is.
	SaturatedShare = 0.96
)

// Quality says how far a signal can be trusted.
type Quality int

// The qualities, worst first. A Repeated signal was seen before: it is still true, but there is nothing to learn from it.
const (
	Missing Quality = iota
	Repeated
	Fresh
)

// Reading is an observation that has been checked. Utilizations are relative to a full pod.
type Reading struct {
	Tick
	// Elapsed is the time that a fresh signal stands for: since the last fresh one.
	Elapsed time.Duration
	// Lag is how far the measure of load usually trails reality.
	Lag time.Duration

	// Replicas, Ready, Rollout, Warming and Startup are as in policy.Observation.
	Replicas, Ready  int
	Rollout, Warming bool
	Startup          time.Duration
	// Request is one pod's, in cores, and Target the baseline's share of it.
	Request, Target float64

	// CPU and Rates are the signals' qualities, and CPUAge and RatesAge how long ago they were measured.
	CPU, Rates       Quality
	CPUAge, RatesAge time.Duration

	// Utilization is the mean CPU of the CPUPods pods that served when it was measured. Reporting pods had a reading.
	Utilization, CPUPods float64
	Reporting            int
	// Ceiling is the utilization that a pod cannot exceed; +Inf if there is none.
	Ceiling float64
	// Saturated is true when fresh CPU shows that the pods use all that they can.
	Saturated bool
	// FullCores is the CPU of a pod at utilization 1, and Memory one pod's bytes.
	FullCores, Memory float64

	// Rate and Bad are the requests a second over the time that RatePods pods served, on average. They are 0 unless fresh.
	Rate, Bad, RatePods float64
}

// HasCPU is true when CPU is fresh.
func (r *Reading) HasCPU() bool { return r.CPU == Fresh }

// HasRates is true when the rates are fresh.
func (r *Reading) HasRates() bool { return r.Rates == Fresh }

// Unsettled is true while pods are warming up or being replaced, when they teach nothing about the service.
func (r *Reading) Unsettled() bool { return r.Warming || r.Rollout }

// SparseCPU is true when there is CPU, but for under half of the pods that served.
func (r *Reading) SparseCPU() bool {
	return r.CPU != Missing && float64(r.Reporting) < r.CPUPods/2 && r.Reporting < r.Ready
}

// LoadWindow is the age and length of the time over which the load was measured.
func (r *Reading) LoadWindow() (age, length time.Duration) {
	if r.HasRates() {
		return r.RatesAge, RateWindow
	}
	return r.CPUAge, CPUWindow
}

// ShareOfRequest converts a utilization to the HPA's terms.
func (r *Reading) ShareOfRequest(utilization float64) float64 {
	return utilization * r.FullCores / r.Request
}

// BaselineUtilization is the baseline's target, relative to a full pod.
func (r *Reading) BaselineUtilization() float64 {
	target := r.Target
	if r.CPU != Missing {
		target *= r.Request / r.FullCores
	}
	return min(max(target, 0.01), highestTarget)
}
