package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// enoughEvidence is how much traffic a policy watches before its algorithm takes over.
const enoughEvidence = 30 * time.Minute

// verdict is the count so far, and the guard that last changed it.
type verdict struct {
	replicas int
	guard    policy.Guard
	why      string
	// asBaseline is true when the policy is only doing what the baseline would.
	asBaseline bool
}

func (v *verdict) raise(floor int, guard policy.Guard, why string) {
	if v.replicas < floor {
		v.replicas, v.guard, v.why = floor, guard, why
	}
}

// guards are the safety rules, in the order that they apply.
var guards = [...]func(*Engine, *moment, *verdict){
	actAsBaseline,
	holdOnMissingData,
	holdAfterStart,
	holdInRollout,
	holdOnTrafficDrop,
	growOnSaturation,
	holdAfterEarlyOverload,
	meetSchedules,
	keepBounds,
}

func actAsBaseline(e *Engine, m *moment, v *verdict) {
	become := func(guard policy.Guard, why string) {
		*v = verdict{replicas: m.baseline, guard: guard, why: why, asBaseline: true}
	}
	switch {
	case e.settings.Paused:
		become(policy.GuardPaused, "paused, so acting as the baseline HPA")
	case e.settings.HasObjective() && m.rates == missing && !m.measured:
		become(policy.GuardMissing, "the request rates are missing, so acting as the baseline HPA on CPU")
	case e.Learned < enoughEvidence:
		become(policy.GuardLearning, fmt.Sprintf("acting as the baseline HPA until it has seen %.0f more minutes of traffic",
			math.Ceil((enoughEvidence-e.Learned).Minutes())))
	case !m.measured && e.Steering.Published > 0:
		*v = verdict{replicas: e.Steering.Published, why: "no new reading since the last decision"}
	case !m.measured:
		*v = verdict{replicas: max(m.baseline, m.steered.replicas), guard: policy.GuardMissing, why: "no scale-down until there is a new reading"}
	}
}

func holdOnMissingData(e *Engine, m *moment, v *verdict) {
	const leastCoverage = 0.5
	current := m.steered.replicas
	switch {
	case m.cpu == missing && e.settings.HasCPUMetric():
		v.raise(current, policy.GuardMissing, "no scale-down while CPU is missing")
	case m.cpu != missing && float64(m.observed.CPUPods) < leastCoverage*m.CPUPods && m.observed.CPUPods < m.observed.Ready:
		v.raise(current, policy.GuardMissing, "no scale-down while most pods have no CPU reading")
	case !e.settings.HasObjective() || m.rates != missing:
	case m.measured || e.Learned < enoughEvidence:
		v.raise(min(current, m.baseline), policy.GuardMissing, "the request rates are missing, so no scale-down past the baseline HPA")
	default:
		v.raise(current, policy.GuardMissing, "no scale-down while the request rates are missing, since CPU does not show this service's load")
	}
}

func holdAfterStart(e *Engine, m *moment, v *verdict) {
	if m.now.UnixMilli() < e.Steering.HoldUntil {
		v.raise(m.steered.replicas, policy.GuardStart, "no scale-down just after a start or a handover")
	}
}

func holdInRollout(e *Engine, m *moment, v *verdict) {
	if !m.observed.Rollout {
		return
	}
	floor := m.steered.replicas
	if m.mode == v1alpha1.Live {
		floor = e.Steering.Settled
	}
	v.raise(floor, policy.GuardRollout, "no scale-down in a rollout")
}

func holdOnTrafficDrop(e *Engine, m *moment, v *verdict) {
	if m.measured {
		e.Drops.watch(m, e.settings.BaselineRules.Down.Window)
	}
	if !v.asBaseline && m.now.UnixMilli() < e.Drops.HoldUntil {
		v.raise(e.Drops.Floor, policy.GuardCollapse, "traffic fell suddenly and may come back at once")
	}
}

func meetSchedules(e *Engine, m *moment, v *verdict) {
	rules := &e.settings.Rules
	for _, schedule := range e.settings.Schedules {
		if schedule.Floor <= v.replicas {
			continue
		}
		// The ramp is counted from minReplicas, so that the lead does not shrink as the fleet grows.
		lead := m.Startup + 2*policy.Interval + rules.Up.Window
		for count := rules.Min; count < rules.Clamp(schedule.Floor) && lead < longestStartup; count = rules.Step(count) {
			lead += policy.Interval
		}
		if !schedule.Applies(m.observed.Time, lead) {
			continue
		}
		floor := schedule.Floor
		if _, ignored := rules.Band(m.steered.replicas); m.steered.replicas < floor {
			floor = max(floor, ignored+1)
		}
		v.raise(floor, policy.GuardSchedule, fmt.Sprintf("schedule %q asks for at least %d", schedule.Name, schedule.Floor))
	}
}

func keepBounds(e *Engine, _ *moment, v *verdict) {
	rules := &e.settings.Rules
	v.raise(rules.Min, policy.GuardBounds, "held to minReplicas")
	if v.replicas > rules.Max {
		v.replicas, v.guard, v.why = rules.Max, policy.GuardBounds, "held to maxReplicas"
	}
}
