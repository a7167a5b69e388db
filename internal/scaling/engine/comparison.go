package engine

import (
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/fleet"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// comparison runs the fleet that does not exist beside the one that does:
// the baseline's when Live, and the policy's own in Shadow.
type comparison struct {
	mode v1alpha1.Mode
	// since is when the mode began, in Unix milliseconds.
	since             int64
	fleet             fleet.Replay
	actual, simulated tally
	// volume is the load served, and replicas the real count last time.
	volume   float64
	replicas int
}

type tally struct {
	podHours, bad float64
	starts        int64
}

// restart puts the simulated fleet back where the real one is.
func (c *comparison) restart(r *reading.Reading, mode v1alpha1.Mode) {
	if mode != c.mode {
		*c = comparison{mode: mode, since: r.Wall.UnixMilli()}
	}
	c.fleet, c.replicas = fleet.NewReplay(r.Replicas), r.Replicas
}

// fleets are the policy's and the baseline's, as they were when the load was measured.
func (c *comparison) fleets(r *reading.Reading) (own, baseline service.Fleet) {
	actual := service.Fleet{Pods: r.CPUPods, Real: true}
	if r.HasRates() {
		actual.Pods = r.RatePods
	}
	c.fleet.Arrive(r.Now)
	age, window := r.LoadWindow()
	simulated := service.Fleet{Pods: c.fleet.MeanReady(r.Now.Add(-age), window)}
	if c.mode == v1alpha1.Live {
		return actual, simulated
	}
	return simulated, actual
}

// tallies are the policy's and the baseline's.
func (c *comparison) tallies() (own, baseline *tally) {
	if c.mode == v1alpha1.Live {
		return &c.actual, &c.simulated
	}
	return &c.simulated, &c.actual
}

func (c *comparison) addLoad(volume, ownBadShare, baselineBadShare float64) {
	own, baseline := c.tallies()
	c.volume += volume
	own.bad += ownBadShare * volume
	baseline.bad += baselineBadShare * volume
}

// sync lets the simulated fleet's HPA act. value is the policy's; 0 for none.
func (c *comparison) sync(r *reading.Reading, estimate service.Estimate, steered fleetView, config *settings.Settings, value int) {
	before := c.fleet.Replicas()
	rules, proposal := &config.Rules, steered.replicas
	if c.mode == v1alpha1.Live {
		rules = &config.BaselineRules
		proposal = simulatedView(&c.fleet, r, estimate).onCPU(rules, r.Target)
	} else {
		if value > 0 {
			proposal = rules.OnValue(value, proposal)
		}
		if config.HasCPUMetric() {
			proposal = max(proposal, steered.onCPU(rules, config.Guard.Share(r.Request)))
		}
	}
	c.fleet.Sync(rules, r.Now, proposal, r.Startup)
	c.addPods(r, before)
}

// mirror stands in for sync while both fleets are the baseline's, since the real one is the better record of it.
func (c *comparison) mirror(r *reading.Reading, config *settings.Settings) {
	before, rules := c.fleet.Replicas(), &config.Rules
	if c.mode == v1alpha1.Live {
		rules = &config.BaselineRules
	}
	c.fleet.Mirror(rules, r.Now, r.Replicas, r.Ready, r.Startup)
	c.addPods(r, before)
}

func (c *comparison) addPods(r *reading.Reading, simulatedBefore int) {
	c.simulated.add(simulatedBefore, c.fleet.Replicas(), r.Step)
	c.actual.add(c.replicas, r.Replicas, r.Step)
	c.replicas = r.Replicas
}

func (t *tally) add(before, after int, elapsed time.Duration) {
	t.podHours += float64(max(before, after)) * elapsed.Hours()
	t.starts += int64(max(0, after-before))
}

func (c *comparison) evidence(budget float64) *v1alpha1.Evidence {
	if c.mode != v1alpha1.Live && c.mode != v1alpha1.Shadow {
		return nil
	}
	record := func(total *tally) v1alpha1.FleetRecord {
		made := v1alpha1.FleetRecord{PodHours: math.Round(1e3*total.podHours) / 1e3, PodsStarted: total.starts, Estimated: total == &c.simulated}
		if c.volume > 0 {
			made.BadPercent = math.Round(1e6*total.bad/c.volume) / 1e4
		}
		return made
	}
	own, baseline := c.tallies()
	evidence := &v1alpha1.Evidence{Since: metav1.NewTime(time.UnixMilli(c.since).UTC()), Foresail: record(own), Baseline: record(baseline)}
	if budget > 0 {
		evidence.BudgetPercent = new(math.Round(1e8*budget) / 1e6)
	}
	return evidence
}
