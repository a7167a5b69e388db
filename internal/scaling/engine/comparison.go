package engine

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/fleet"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// comparison runs the fleet that does not exist beside the one that does:
// the baseline's when Live, and the policy's own in Shadow.
type comparison struct {
	Mode v1alpha1.Mode
	// Since is when the mode began, in Unix milliseconds.
	Since           int64
	Fleet           fleet.Replay
	Real, Simulated tally
	// Volume is the load served, and Replicas the real count last time.
	Volume   float64
	Replicas int
}

type tally struct {
	PodHours, Bad float64
	Starts        int64
}

// restart puts the simulated fleet back where the real one is.
func (c *comparison) restart(m *moment) {
	if m.mode != c.Mode {
		*c = comparison{Mode: m.mode, Since: m.observed.Time.UnixMilli()}
	}
	c.Fleet, c.Replicas = fleet.NewReplay(m.observed.Replicas), m.observed.Replicas
}

// simulatedFleet advances the simulated fleet and spreads the real one's CPU over it.
func (c *comparison) simulatedFleet(m *moment) fleetView {
	c.Fleet.Arrive(m.now)
	view := fleetView{replicas: c.Fleet.Replicas(), ready: c.Fleet.Ready}
	if m.cpu == missing {
		return view
	}
	idle := min(m.estimate.Idle, m.Utilization)
	work := (m.Utilization - idle) * m.CPUPods
	if m.measured && m.estimate.CPUBound && m.Saturated {
		work = max(work, m.loadInPods()*(1-idle))
	}
	served := c.Fleet.Roster.Mean(m.now.Add(-m.cpuAge), cpuWindow)
	view.cpu = hpa.CPUOf(view.replicas, view.ready, int(math.Round(served)), m.shareOfRequest(min(idle+work/served, m.Ceiling)))
	return view
}

// charge sets both fleets against the load, and returns the policy's share of bad requests.
func (c *comparison) charge(m *moment, e *Engine) float64 {
	age, window := m.loadWindow()
	if m.mode == v1alpha1.Live {
		c.Fleet.Arrive(m.now)
	}
	actual := service.Service{Pods: m.CPUPods, Real: true}
	if m.HasRates {
		actual.Pods = m.RatePods
	}
	simulated := service.Service{Pods: c.Fleet.Roster.Mean(m.now.Add(-age), window)}
	own, baseline, ownTally, baselineTally := simulated, actual, &c.Simulated, &c.Real
	if m.mode == v1alpha1.Live {
		own, baseline, ownTally, baselineTally = actual, simulated, &c.Real, &c.Simulated
	}
	// Coarse history cannot show how a fleet would have fared from one sync to the next.
	own.Stuck = e.Health.Excused > 0 || m.steered.ready >= e.settings.Rules.Max || e.settings.Paused || m.elapsed > 4*policy.Interval+time.Second
	own.Priced, own.Expected = e.Learned >= enoughEvidence, e.Steering.ExpectedBad
	ownShare, baselineShare := e.model().Charge(e.goal(m), &m.Reading, own, baseline)
	volume := m.estimate.Load * m.Elapsed.Seconds()
	c.Volume += volume
	ownTally.Bad += ownShare * volume
	baselineTally.Bad += baselineShare * volume
	return ownShare
}

// follow lets the simulated fleet's HPA act. decided is nil when there is no value.
func (c *comparison) follow(m *moment, settings *settings.Settings, decided *verdict) {
	before := c.Fleet.Replicas()
	switch {
	case decided != nil && decided.asBaseline && decided.replicas == m.baseline && !settings.Paused:
		// Both fleets are the baseline's, and the real one is the better record of it.
		c.Fleet.Pods = fleet.Pods{Ready: max(1, min(m.observed.Ready, m.observed.Replicas))}
		c.Fleet.Scale(m.observed.Replicas, m.now.Add(m.Startup/2))
		c.Fleet.HPA.Stabilize(c.rules(m, settings), m.now, m.observed.Replicas, m.observed.Replicas)
	case m.mode == v1alpha1.Live:
		rules := &settings.BaselineRules
		c.Fleet.Sync(rules, m.now, c.simulatedFleet(m).onCPU(rules, m.target), m.Startup)
	default:
		rules, proposal := &settings.Rules, m.steered.replicas
		if decided != nil {
			proposal = rules.OnValue(decided.replicas, proposal)
		}
		if settings.HasCPUMetric() {
			proposal = max(proposal, m.steered.onCPU(rules, settings.Guard.Share(m.request)))
		}
		c.Fleet.Sync(rules, m.now, proposal, m.Startup)
	}
	c.Simulated.add(before, c.Fleet.Replicas(), m.elapsed)
	c.Real.add(c.Replicas, m.observed.Replicas, m.elapsed)
	c.Replicas = m.observed.Replicas
}

func (*comparison) rules(m *moment, settings *settings.Settings) *hpa.Rules {
	if m.mode == v1alpha1.Live {
		return &settings.BaselineRules
	}
	return &settings.Rules
}

func (t *tally) add(before, after int, elapsed time.Duration) {
	t.PodHours += float64(max(before, after)) * elapsed.Hours()
	t.Starts += int64(max(0, after-before))
}

func (c *comparison) evidence(budget float64) *v1alpha1.Evidence {
	if c.Mode != v1alpha1.Live && c.Mode != v1alpha1.Shadow {
		return nil
	}
	record := func(total tally, estimated bool) v1alpha1.FleetRecord {
		made := v1alpha1.FleetRecord{PodHours: math.Round(1e3*total.PodHours) / 1e3, PodsStarted: total.Starts, Estimated: estimated}
		if c.Volume > 0 {
			made.BadPercent = math.Round(1e6*total.Bad/c.Volume) / 1e4
		}
		return made
	}
	evidence := &v1alpha1.Evidence{
		Since:    metav1.NewTime(time.UnixMilli(c.Since).UTC()),
		Foresail: record(c.Real, false), Baseline: record(c.Simulated, true),
	}
	if c.Mode == v1alpha1.Shadow {
		evidence.Foresail, evidence.Baseline = evidence.Baseline, evidence.Foresail
	}
	if budget > 0 {
		evidence.BudgetPercent = new(math.Round(1e8*budget) / 1e6)
	}
	return evidence
}
