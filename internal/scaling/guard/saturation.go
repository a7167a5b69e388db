package guard

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

const (
	// hardGrowth multiplies a fleet that stays saturated, since how much load it hides is unknown.
	hardGrowth = 1.5
	// Saturation for saturatedTime is more than a blip; after twice as long, the baseline's answer is the least.
	saturatedTime = 2 * policy.Interval
	// hotTime is more than noise, even when the requests say that there is room.
	hotTime = 3 * time.Minute
	// cpuNoise is how far a reading may stray from what the requests explain, as a share of the ceiling.
	cpuNoise = 0.1
)

// Saturation grows a fleet whose CPU stays at its ceiling.
type Saturation struct {
	// lasted is the time that readings in a row at the ceiling have covered.
	lasted time.Duration
}

// SaturationInput is what Saturation judges by.
type SaturationInput struct {
	Reading  *reading.Reading
	Estimate service.Estimate
	// Current and Ready describe the steered fleet, which is Simulated in Shadow.
	Current, Ready, Baseline int
	Simulated, Paused        bool
}

// Sustained is true when the fleet has been at its ceiling for more than a blip.
func (s *Saturation) Sustained() bool { return s.lasted >= saturatedTime }

// Apply applies the rule.
func (s *Saturation) Apply(v *Verdict, in SaturationInput) {
	r := in.Reading
	// A simulated fleet with more pods than the real one is not saturated because that is.
	full := r.Saturated && !r.Warming && (!in.Simulated || float64(in.Ready) <= r.CPUPods)
	switch {
	case !full:
		s.lasted = 0
	case r.HasCPU():
		s.lasted += min(r.CPUWindow, time.Minute)
	}
	// Request rates show the whole load, unless the pods only count what they can serve: then nothing seems to be needed.
	hidden := !r.HasRates() || float64(in.Current) <= r.CPUPods
	if !s.Sustained() || in.Paused || !hidden || (onlyHot(r, in.Estimate) && s.lasted < hotTime) {
		return
	}
	floor := podsFor(hardGrowth * r.CPUPods)
	if s.lasted > 2*saturatedTime {
		floor = max(floor, in.Baseline)
	}
	v.raise(floor, policy.GuardSaturation, "the pods are saturated, which hides how much load there is")
}

// onlyHot is true when CPU reads as saturated, but the requests show busy pods with room left and few failures.
func onlyHot(r *reading.Reading, estimate service.Estimate) bool {
	if !estimate.Measured || !r.HasRates() || !estimate.CPUBound || r.Bad > service.OverloadedShare*r.Rate {
		return false
	}
	explained := estimate.Idle + (1-estimate.Idle)*estimate.Pods()/r.RatePods
	return explained < reading.SaturatedShare*r.Ceiling && r.Utilization-explained < cpuNoise*r.Ceiling
}

// Unsaturated forbids a scale-down to pods that the present load would saturate, whatever the response curve says of them.
type Unsaturated struct {
	Estimate service.Estimate
	// Ceiling is the utilization that a pod cannot exceed.
	Ceiling float64
	Current int
}

// Apply applies the rule.
func (u Unsaturated) Apply(v *Verdict) {
	room := (reading.SaturatedShare*u.Ceiling - u.Estimate.Idle) / (1 - u.Estimate.Idle)
	if u.Estimate.CPUBound && room > 0 {
		v.raise(min(podsFor(u.Estimate.Pods()/room), u.Current), policy.GuardSaturation, "fewer pods would be saturated")
	}
}

// An overloaded fleet needs recoveryRoom times the pods that would fail recoveringShare, to clear its queues and retries.
// Where an overload is severe, it gets stormRoom times its first tries at once: enough for all the retries to come, on cold pods.
const recoveryRoom, recoveringShare, stormRoom = 1.3, 0.05, 3.0

// Demand keeps enough pods for the load that is here: dropping traffic is never the answer, whatever it costs.
type Demand struct {
	Estimate service.Estimate
	Terms    *service.Terms
	// Baseline is the baseline's target utilization.
	Baseline float64
}

// Apply applies the rule.
func (d Demand) Apply(v *Verdict) {
	// A curve on which everything fails must not ask for every pod.
	podsAt := func(share float64) float64 { return d.Estimate.Pods() / max(d.Terms.Curve.Limit(share), d.Baseline/2) }
	if !v.AsBaseline {
		v.raise(podsFor(podsAt(0.5)), policy.GuardSaturation, "fewer pods would be overloaded")
	}
	if d.Terms.Overloaded {
		room := recoveryRoom
		if d.Estimate.Load > 0 {
			room = max(room, (recoveryRoom+d.Terms.Severity*(stormRoom-recoveryRoom))*d.Estimate.Demand/d.Estimate.Load)
		}
		v.raise(podsFor(room*podsAt(recoveringShare)), policy.GuardSaturation, "the pods are overloaded")
	}
	if d.Terms.Probe > 0 {
		v.raise(podsFor(d.Estimate.Pods()/d.Terms.Probe), policy.GuardProbe, "")
	}
}

func podsFor(load float64) int { return int(math.Ceil(min(load, reading.MostReplicas))) }
