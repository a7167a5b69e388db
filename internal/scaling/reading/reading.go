// Package reading checks observations: it finds the signals that are missing, late or repeated,
// and sets each of the rest against the pods that were ready when it was measured.
package reading

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/pod"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// usualAge is assumed of a signal with no time of its own, and the usual windows of one that gives none.
	usualAge, usualCPUWindow, usualRatesWindow = policy.Interval, policy.Interval, 2 * policy.Interval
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

	// Replicas, Ready, Warming and Startup are as in policy.Observation. Existing counts surge pods too.
	Replicas, Ready, Existing int
	Warming                   bool
	Startup                   time.Duration
	// A Rollout that has gone on too long, such as a paused canary, is Stalled instead.
	Rollout, Stalled bool
	// CPURequest and MemoryRequest are one pod's, in cores and bytes; 0 if unknown.
	CPURequest, MemoryRequest float64
	// Request is CPURequest or a stand-in for it, and Target the baseline's share of it.
	Request, Target float64

	// CPU and Rates are the signals' qualities, and CPUAge and RatesAge how long ago they were measured.
	CPU, Rates       Quality
	CPUAge, RatesAge time.Duration
	// CPUWindow and RatesWindow are the times that they are means over.
	CPUWindow, RatesWindow time.Duration
	// RatesDoubted is true when the rates count as missing because nothing confirms them.
	RatesDoubted bool

	// Utilization is the mean CPU of the CPUPods pods that served when it was measured. Reporting pods had a reading.
	Utilization, CPUPods float64
	// FewestCPUPods is CPUPods if each pod became ready only just before it was seen to be, or if an undated reading is newer than assumed.
	FewestCPUPods float64
	Reporting     int
	// Ceiling is the utilization that a pod cannot exceed; +Inf if there is none.
	Ceiling float64
	// Saturated is true when CPU shows that the pods use all that they can.
	Saturated bool
	// FullCores is the CPU of a pod at utilization 1, and Memory one pod's bytes.
	FullCores, Memory float64

	// Rate and Bad are the requests a second over the time that RatePods pods served, on average. They are 0 unless fresh.
	Rate, Bad, RatePods float64
	// Backlog is a queue's waiting messages, if it HasBacklog. It may be old, or come without the rate: Rates says how good the pair is.
	Backlog    float64
	HasBacklog bool
}

// HasCPU is true when CPU is fresh.
func (r *Reading) HasCPU() bool { return r.CPU == Fresh }

// HasRates is true when the rates are fresh.
func (r *Reading) HasRates() bool { return r.Rates == Fresh }

// DoubtRates sets the rates aside.
func (r *Reading) DoubtRates() {
	r.Rates, r.RatesDoubted, r.Rate, r.Bad = Missing, true, 0, 0
}

// KnownCeiling is the highest utilization to count on. What a pod can borrow past its request, with no limit, is not.
func (r *Reading) KnownCeiling() float64 {
	const highest = 1.5
	if r.CPU == Missing || math.IsInf(r.Ceiling, 1) {
		return 1
	}
	return min(r.Ceiling, highest)
}

// Unsettled is true while pods are warming up or being replaced, when they teach nothing about the service.
func (r *Reading) Unsettled() bool { return r.Warming || r.Rollout }

// SparseCPU is true when there is CPU, but for under half of the pods that served.
func (r *Reading) SparseCPU() bool {
	return r.CPU != Missing && float64(r.Reporting) < r.CPUPods/2 && r.Reporting < r.Ready
}

// LoadWindow is the age and length of the time over which the load was measured.
func (r *Reading) LoadWindow() (age, length time.Duration) {
	if r.HasRates() {
		return r.RatesAge, r.RatesWindow
	}
	return r.CPUAge, r.CPUWindow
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
	return min(max(target, 0.01), pod.HighestTarget)
}
