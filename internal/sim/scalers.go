package sim

import (
	"time"

	"k8s.io/utils/ptr"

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

// podMetrics are what the HPA reads for itself. Unlike an observation, they count a warming pod's CPU as it is.
type podMetrics struct {
	// cpu has no measured pod when CPU is missing.
	cpu hpa.CPU
	// existing is the scale subresource's status.replicas, which includes surge pods.
	existing int
	request  float64
}

func metricsOf(o *policy.Observation) podMetrics {
	metrics := podMetrics{cpu: hpa.CPU{Replicas: o.Replicas}, existing: ptr.Deref(o.StatusReplicas, o.Replicas), request: o.CPURequest}
	if o.CPU != nil && o.CPUPods > 0 {
		metrics.cpu = hpa.CPUOf(o.Replicas, o.Ready, o.CPUPods, *o.CPU/float64(o.CPUPods)/o.CPURequest)
	}
	return metrics
}

// Scale implements Scaler.
func (h *HPA) Scale(o policy.Observation) int { return h.sync(o.Time, metricsOf(&o)) }

func (h *HPA) sync(now time.Time, metrics podMetrics) int {
	return h.controller.Sync(&h.Rules, now, metrics.cpu.Replicas, h.propose(metrics))
}

// propose holds the count when CPU is missing.
func (h *HPA) propose(metrics podMetrics) int {
	cpu, target := metrics.cpu, h.Target.Share(metrics.request)
	if cpu.Measured == 0 {
		return cpu.Replicas
	}
	if cpu.Utilization > target {
		// On the way up, every pod with no reading counts as idle, surge pods too.
		cpu.Missing = max(cpu.Missing, metrics.existing-cpu.Measured)
	}
	return h.Rules.OnCPU(cpu, target)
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
func (a *Adopted) Scale(o policy.Observation) int { return a.sync(o, metricsOf(&o)) }

func (a *Adopted) sync(o policy.Observation, metrics podMetrics) int {
	a.Last = a.decider.Decide(o)
	proposal := o.Replicas
	if a.Last.Replicas != nil {
		proposal = a.hpa.Rules.OnValue(*a.Last.Replicas, metrics.existing)
	}
	if a.hpa.Target != (hpa.CPUTarget{}) {
		proposal = max(proposal, a.hpa.propose(metrics))
	}
	return a.hpa.controller.Sync(&a.hpa.Rules, o.Time, o.Replicas, proposal)
}
