package engine

import (
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// shortestHold is the least time without a scale-down after a start, for a baseline with no window.
const shortestHold = time.Minute

// steering is what the guards remember. Times are in Unix milliseconds.
type steering struct {
	// Baseline is the baseline HPA's memory, had it been scaling the steered fleet.
	Baseline hpa.Controller
	// Mode and Paused are as of the last decision.
	Mode   v1alpha1.Mode
	Paused bool
	// HoldUntil is the end of the time without a scale-down that follows a start or a handover.
	HoldUntil int64
	// Settled is the count before any rollout that is under way.
	Settled int
	// Published is the last value; 0 for none.
	Published int
	// ExpectedBad is from the algorithm's last proposal.
	ExpectedBad float64
	// Saturated counts the readings in a row with the fleet at its limit.
	Saturated int
	// EarlyNeed is the count that the worst overload needed, while the policy is still learning.
	EarlyNeed int
}

func (e *Engine) decide(m *moment) policy.Decision {
	if m.observed.Replicas < 1 {
		e.Steering.Mode, e.Steering.Published = "", 0
		return policy.Decision{Reason: "the workload is scaled to zero, which pauses its HPA", Guard: policy.GuardPaused}
	}
	e.takeFleet(m)
	if m.cpu == missing && m.rates == missing {
		e.Steering.Published = 0
		e.Comparison.follow(m, &e.settings, nil)
		return policy.Decision{Reason: e.missingReason(), Guard: policy.GuardMissing}
	}
	rules := &e.settings.BaselineRules
	m.baseline = rules.Clamp(e.Steering.Baseline.Stabilize(rules, m.now, m.steered.replicas, m.steered.onCPU(rules, m.target)))

	verdict := verdict{replicas: m.baseline}
	var proposal policy.Proposal
	if m.measured {
		e.Health.watch(m, &e.settings)
		e.situate(m, e.Comparison.charge(m, e))
		e.Health.watchCap(m, &e.settings)
		proposal = e.algorithm.Propose(m.situation)
		verdict.replicas, e.Steering.ExpectedBad = proposal.Replicas, proposal.ExpectedBad/e.Scale.Factor
	}
	for _, guard := range guards {
		guard(e, m, &verdict)
	}
	e.Steering.Published = verdict.replicas
	e.Comparison.follow(m, &e.settings, &verdict)
	if m.mode == past {
		return policy.Decision{}
	}
	e.takingOver = false
	decision := e.explain(m, proposal, verdict)
	// Nothing reads a Shadow value until adoption, and the HPA's first read must not dip.
	// In a rollout the count includes surge pods, and a value that followed it would ratchet.
	decision.HoldsCount = m.mode == v1alpha1.Shadow ||
		(m.now.UnixMilli() < e.Steering.HoldUntil && !m.observed.Rollout && m.observed.Replicas <= e.settings.Rules.Max)
	return decision
}

// takeFleet settles which fleet is steered and its count, and starts a hold where control changes hands.
func (e *Engine) takeFleet(m *moment) {
	state := &e.Steering
	replicas := m.observed.Replicas
	if e.takingOver {
		state.Settled, state.Published = replicas, 0
	}
	if e.takingOver || m.broken || m.mode != state.Mode || e.settings.Paused != state.Paused {
		state.HoldUntil = m.now.Add(max(e.settings.BaselineRules.Down.Window, shortestHold)).UnixMilli()
	}
	if m.broken || m.mode != state.Mode {
		state.Baseline, state.Settled, state.Published = hpa.Controller{}, replicas, 0
		e.Comparison.restart(m)
	}
	state.Mode, state.Paused = m.mode, e.settings.Paused
	if m.mode != v1alpha1.Live {
		m.steered = e.Comparison.simulatedFleet(m)
		return
	}
	if m.observed.Rollout {
		// The HPA writes surge pods back into the count. Steering from that would ratchet it up.
		replicas = min(replicas, max(state.Settled, state.Published))
	} else {
		state.Settled = replicas
	}
	m.steered = m.realFleet(replicas)
}
