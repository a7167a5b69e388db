package engine

import (
	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// baselineView is the fleet that the old HPA would have.
type baselineView struct {
	replicas, ready int
	// value is what to publish to get that count. It is lower while a window that the HPA kept holds the rest.
	value int
	// cpu is its pods' use, as a share of their request.
	cpu float64
}

// followBaseline moves the baseline on by one sync. When Live its fleet is simulated, and in Shadow it is the real one.
func (e *Engine) followBaseline(r *reading.Reading, estimate service.Estimate, steered fleetView) baselineView {
	rules, live := e.settings.BaselineRules, e.last.mode == v1alpha1.Live
	from, proposal := steered.replicas, steered.onCPU(&rules, r.Target)
	view := baselineView{replicas: r.Replicas}
	if live {
		twin := simulatedView(&e.comparison.fleet, r, estimate)
		twinProposal := twin.onCPU(&rules, r.Target)
		e.comparison.fleet.Sync(&rules, r.Now, twinProposal, r.Startup)
		view.replicas, view.ready, view.cpu = e.comparison.fleet.Replicas(), twin.ready, twin.cpu.Utilization
		if !e.learning() {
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
