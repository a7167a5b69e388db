package engine

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

const (
	// assumedStartup is used until a pod has been seen to start.
	assumedStartup, longestStartup = time.Minute, time.Hour
	// longestLull between requests still counts as experience of the traffic.
	longestLull = 15 * time.Minute
	// mostReplicas keeps the arithmetic on counts from overflowing.
	mostReplicas = math.MaxInt32
)

// moment is everything known while one observation is answered.
type moment struct {
	tick
	checked
	observed *policy.Observation
	mode     v1alpha1.Mode

	// measured is true when estimate, terms and situation are set.
	measured  bool
	estimate  service.Estimate
	terms     service.Terms
	situation policy.Situation

	// steered is the fleet that the policy scales: the real one when Live, else a simulated one.
	steered fleetView
	// baseline is the count that the baseline HPA would give that fleet.
	baseline int
}

// fleetView is a fleet as its HPA sees it.
type fleetView struct {
	replicas, ready int
	// cpu has no measured pods when there is no reading.
	cpu hpa.CPU
}

// onCPU is what a CPU metric proposes. Without a reading, it holds the count.
func (v fleetView) onCPU(rules *hpa.Rules, target float64) int {
	if v.cpu.Measured == 0 {
		return v.replicas
	}
	return rules.OnCPU(v.cpu, target)
}

// observe checks an observation and learns about the service from it.
func (e *Engine) observe(o *policy.Observation, mode v1alpha1.Mode) moment {
	o.Replicas, o.Ready = min(o.Replicas, mostReplicas), min(max(o.Ready, 0), mostReplicas)
	m := moment{tick: e.Clock.advance(o.Time), observed: o, mode: mode}
	m.checked = e.Signals.check(o, m.tick, &e.settings)
	switch {
	case e.settings.Startup != nil:
		m.Startup = *e.settings.Startup
	case o.StartupSeconds > 0:
		m.Startup = time.Duration(min(o.StartupSeconds, longestStartup.Seconds()) * float64(time.Second))
	default:
		m.Startup = assumedStartup
	}
	if o.Replicas > 0 && (m.HasCPU || m.HasRates) {
		m.estimate, m.measured = e.model().Measure(e.goal(&m), &m.Reading)
	}
	if e.Quiet += m.elapsed; m.estimate.Load > 0 {
		e.Quiet = 0
	}
	if m.measured && (e.Quiet == 0 || (e.Learned > 0 && e.Quiet < longestLull)) {
		e.Learned += m.Elapsed
	}
	return m
}

func (e *Engine) goal(m *moment) service.Goal {
	return service.Goal{Budget: e.settings.Budget, Baseline: m.baselineUtilization()}
}

// realFleet is the workload, as if it were set to this count.
func (m *moment) realFleet(replicas int) fleetView {
	view := fleetView{replicas: replicas, ready: min(m.observed.Ready, replicas)}
	if m.cpu != missing {
		view.cpu = hpa.CPUOf(replicas, view.ready, m.observed.CPUPods, m.shareOfRequest(m.Utilization*m.surge(replicas)))
	}
	return view
}

// surge is how much busier this many pods would be than the more that a rollout has ready.
func (m *moment) surge(replicas int) float64 {
	if !m.observed.Rollout || m.observed.CPUPods <= replicas {
		return 1
	}
	return float64(m.observed.CPUPods) / float64(replicas)
}

// loadInPods is the number of pods that the load would take to utilization 1.
func (m *moment) loadInPods() float64 { return m.estimate.Load / m.estimate.PodLoad }

// situate gives the algorithm its view of the moment.
func (e *Engine) situate(m *moment, badShare float64) {
	m.terms = e.model().Terms(e.goal(m))
	_, window := m.loadWindow()
	scale := e.Scale.of(m, e.settings.HasObjective())
	m.situation = policy.Situation{
		Time: m.now, Replicas: m.steered.replicas, Ready: m.steered.ready,
		Baseline: m.baseline, BaselineUtilization: m.baselineUtilization(),
		Startup: m.Startup, Lag: max(e.Signals.Age, usualAge) + window + e.settings.Rules.Up.Window,
		Load: scale * m.estimate.Load, Unit: e.model().Unit(), PodLoad: scale * m.estimate.PodLoad / m.terms.Boost, BadShare: badShare,
		Curve: m.terms.Curve, Budget: m.terms.Budget, BudgetLeft: m.terms.BudgetLeft, Price: m.terms.Price,
		HPA: &e.settings.Rules,
	}
	if m.cpu != missing {
		m.situation.CPU = m.steered.cpu.Utilization * m.request
		if usable(m.observed.Memory) {
			m.situation.Memory = *m.observed.Memory / float64(m.observed.CPUPods)
		}
	}
}
