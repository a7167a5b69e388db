package sim

import (
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// HPA is the stock HPA with one CPU metric.
type HPA struct {
	Rules  hpa.Rules
	Target hpa.CPUTarget

	controller hpa.Controller
}

// Scale implements Scaler.
func (h *HPA) Scale(o policy.Observation) int {
	return h.controller.Sync(&h.Rules, o.Time, o.Replicas, h.propose(&o))
}

// propose holds the count when CPU is missing.
func (h *HPA) propose(o *policy.Observation) int {
	if o.CPU == nil || o.CPUPods < 1 {
		return o.Replicas
	}
	cpu := hpa.CPUOf(o.Replicas, o.Ready, o.CPUPods, *o.CPU/float64(o.CPUPods)/o.CPURequest)
	return h.Rules.OnCPU(cpu, h.Target.Share(o.CPURequest))
}

// Decider answers observations, as an engine does.
type Decider interface {
	Decide(policy.Observation) policy.Decision
}

// Adopted is the stock HPA reading a decider's value, with CPU as its guard.
type Adopted struct {
	// Last is the latest decision.
	Last policy.Decision

	decider Decider
	hpa     HPA
}

// NewAdopted puts a decider behind the HPA that settings describe. An engine should have Mode set to Live.
func NewAdopted(settings settings.Settings, decider Decider) *Adopted {
	return &Adopted{decider: decider, hpa: HPA{Rules: settings.Rules, Target: settings.Guard}}
}

// Scale implements Scaler.
func (a *Adopted) Scale(o policy.Observation) int {
	a.Last = a.decider.Decide(o)
	proposal := o.Replicas
	if a.Last.Replicas != nil {
		proposal = a.hpa.Rules.OnValue(*a.Last.Replicas, o.Replicas)
	}
	if a.hpa.Target != (hpa.CPUTarget{}) {
		proposal = max(proposal, a.hpa.propose(&o))
	}
	return a.hpa.controller.Sync(&a.hpa.Rules, o.Time, o.Replicas, proposal)
}
