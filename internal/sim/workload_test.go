package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

func between(first, end int, amiss sim.Disturbance) func(time.Duration) sim.Disturbance {
	return func(elapsed time.Duration) sim.Disturbance {
		if step := int(elapsed / sim.Step); step >= first && step < end {
			return amiss
		}
		return sim.Disturbance{}
	}
}

func at(step int, amiss sim.Disturbance) func(time.Duration) sim.Disturbance {
	return between(step, step+1, amiss)
}

func settingsAt(cpuPercent int) settings.Settings {
	return sim.LiveSettings(v1alpha1.Bandit, cpuPercent, 100, 0)
}

func countsUnder(service sim.Service, rate float64, steps int, scaler sim.Scaler) (counts []int) {
	service.Replay(sim.Load{Start: origin, Rates: steady(rate, steps)}, scaler, func(moment sim.Moment) { counts = append(counts, moment.Replicas) })
	return counts
}

// wantPods checks the ready pods and all pods, from a step on.
func (p played) wantPods(t *testing.T, first int, want ...[2]int) {
	t.Helper()
	var got [][2]int
	for _, moment := range p.moments[first : first+len(want)] {
		got = append(got, [2]int{moment.Ready, moment.Pods})
	}
	if !slices.Equal(got, want) {
		t.Errorf("from step %d, the ready pods and all pods are %v, want %v", first, got, want)
	}
}

func starting(pods int, disturb func(time.Duration) sim.Disturbance) sim.Service {
	service := plain(pods)
	service.Startup, service.Disturb = sim.Step, disturb
	return service
}

func TestRollingUpdateKeepsItsBounds(t *testing.T) {
	service := starting(10, between(4, 99, sim.Disturbance{Revision: 1}))
	run := play(service, steady(1, 12), nil)
	// Kubernetes' defaults for 10 pods: 13 at most, and 8 available at least.
	run.wantPods(t, 3, [2]int{10, 10}, [2]int{8, 13}, [2]int{8, 13}, [2]int{10, 10})
	if during, after := run.seen[5], run.seen[7]; !during.Rollout || *during.StatusReplicas != 13 || during.Replicas != 10 || after.Rollout || after.StatusReplicas != nil {
		t.Errorf("the scaler saw %+v, then %+v", during, after)
	}
	near(t, "the pods started", float64(run.Starts), 10)
	near(t, "the pod-hours", run.PodHours, (12*10+3*3)*sim.Step.Hours())

	service.Strategy = sim.Strategy{MaxSurge: 0.4}
	play(service, steady(1, 12), nil).wantPods(t, 4, [2]int{10, 14}, [2]int{10, 14}, [2]int{10, 12}, [2]int{10, 10})
}

func TestStuckRolloutSharesAScaleUpAndCanBeUndone(t *testing.T) {
	run := play(starting(10, between(4, 20, sim.Disturbance{Revision: 1, Stuck: true})), steady(1, 30), map[int]int{10: 20})
	run.wantPods(t, 9, [2]int{8, 13}, [2]int{8, 25}, [2]int{15, 25}, [2]int{15, 25})
	run.wantPods(t, 22, [2]int{20, 20})
	if !run.seen[19].Rollout || run.seen[23].Rollout {
		t.Error("the rollout did not last until it was undone")
	}
	near(t, "the pods started", float64(run.Starts), 5+12+5)
}

func TestCanaryRunsBesideAFullStableSet(t *testing.T) {
	service := starting(10, func(elapsed time.Duration) sim.Disturbance {
		if elapsed >= 12*sim.Step {
			return sim.Disturbance{Revision: 1}
		}
		return between(4, 12, sim.Disturbance{Revision: 1, Canary: 0.2})(elapsed)
	})
	run := play(service, steady(1, 20), map[int]int{8: 15})
	run.wantPods(t, 7, [2]int{12, 12}, [2]int{12, 18}, [2]int{18, 18})
	run.wantPods(t, 19, [2]int{15, 15})
}

type constant int

func (c constant) Decide(policy.Observation) policy.Decision {
	return policy.Decision{Replicas: new(int(c))}
}

func TestAdoptedWritesSurgePodsBackAsTheHPADoes(t *testing.T) {
	service := starting(20, between(4, 99, sim.Disturbance{Revision: 1, Canary: 0.01}))
	// 20 is within a tenth of the 21 and 22 pods that exist, so the HPA proposes those; it is not of 23.
	got := countsUnder(service, 1, 9, sim.NewAdopted(settingsAt(60), constant(20)))
	if want := []int{20, 21, 22, 20, 21}; !slices.Equal(got[4:], want) {
		t.Errorf("the counts are %v, want %v", got[4:], want)
	}
}

func TestTheHPACountsUnreadySurgePodsAsIdle(t *testing.T) {
	service := starting(10, between(4, 99, sim.Disturbance{Revision: 1, Stuck: true}))
	// 8 pods at 75% would ask for 12, but over all 13 they come to 46%, under the target.
	if got := countsUnder(service, 60, 12, sim.NewBaseline(settingsAt(55))); slices.Max(got) != 10 {
		t.Errorf("the counts are %v, want 10 throughout", got)
	}
}

func TestEvictedPodsAreReplaced(t *testing.T) {
	run := play(starting(8, at(4, sim.Disturbance{Evicted: 0.25})), steady(70, 8), nil)
	run.wantPods(t, 3, [2]int{8, 8}, [2]int{6, 8}, [2]int{8, 8})
	near(t, "the bad requests", run.Bad, 10*15)

	run = play(starting(8, at(4, sim.Disturbance{Evicted: 1})), steady(70, 8), nil)
	near(t, "the bad requests when every pod is lost", run.Bad, 70*15)
	if run.seen[6].CPU != nil {
		t.Errorf("no pods used %v cores", *run.seen[6].CPU)
	}
}

func TestPodsWaitForANode(t *testing.T) {
	service := starting(6, at(100, sim.Disturbance{Evicted: 0.5}))
	service.Nodes = sim.Nodes{Pods: 4, Wait: 30 * time.Second}
	run := play(service, steady(1, 110), map[int]int{4: 10, 10: 6, 20: 10, 30: 6, 80: 10})
	run.wantPods(t, 4, [2]int{6, 10}, [2]int{8, 10}, [2]int{8, 10}, [2]int{10, 10})
	near(t, "the start-up time", run.seen[8].StartupSeconds, 45)
	// The third node is still there after 150 s, and gone after 750 s.
	run.wantPods(t, 20, [2]int{6, 10}, [2]int{10, 10})
	run.wantPods(t, 80, [2]int{6, 10}, [2]int{8, 10}, [2]int{8, 10}, [2]int{10, 10})
	run.wantPods(t, 100, [2]int{5, 10}, [2]int{8, 10}, [2]int{8, 10}, [2]int{10, 10})
}
