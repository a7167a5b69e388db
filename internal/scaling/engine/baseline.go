package engine

import (
	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// baselineView is the fleet that the old HPA would have.
type baselineView struct {
	replicas, ready int
	// value is what to publish to get that count. It is lower while a window that the HPA kept holds the rest.
	value int
	// cpu is its pods' use, as a share of their request.
	cpu float64
	// late is true when a queue's messages would be late on them.
	late bool
}

// baselineOf moves the baseline on by one sync. When Live its fleet is the simulated twin, and in Shadow it is the real one.
func (e *Engine) baselineOf(r *reading.Reading, steered, twin fleetView) baselineView {
	rules, live := e.settings.BaselineRules, e.last.mode == v1alpha1.Live
	from, proposal := steered.replicas, e.baselineProposal(r, steered)
	view := baselineView{replicas: r.Replicas}
	if live {
		twinProposal := e.baselineProposal(r, twin)
		e.comparison.fleet.Sync(&rules, r.Now, twinProposal, r.Startup)
		view.replicas, view.ready, view.cpu = e.comparison.fleet.Replicas(), twin.ready, twin.cpu.Utilization
		// A backlog is what a fleet has left undone, so the real one's cannot be cleared by following the twin's.
		ownBacklog := e.settings.Queue != nil && (e.settings.Paused || r.Rates == reading.Missing)
		if !e.learning() && !ownBacklog {
			from, proposal = twin.replicas, twinProposal
		}
	}
	rules.Down.Window = e.settings.OwnWindow()
	view.value = rules.Clamp(e.baseline.Stabilize(&rules, r.Now, from, proposal))
	switch keptWindow := rules.Down.Window < e.settings.BaselineRules.Down.Window; {
	case live && e.learning() && !keptWindow:
		view.replicas = view.value
	case !live && !e.learning():
		view.value = view.replicas
	}
	return view
}

// baselineProposal is what the old HPA's metrics would propose for a fleet.
func (e *Engine) baselineProposal(r *reading.Reading, view fleetView) int {
	config := &e.settings
	if config.Queue == nil || config.Queue.Baseline == 0 {
		return view.onCPU(&config.BaselineRules, r.Target)
	}
	proposal := view.onBacklog(&config.BaselineRules, config.Queue.Baseline)
	if config.HasCPUMetric() {
		proposal = max(proposal, view.onCPU(&config.BaselineRules, r.Target))
	}
	return proposal
}
