package engine_test

import (
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// idleAt is a workload that needs one pod.
func idleAt(second, replicas int) policy.Observation {
	return policy.Observation{
		Time: time.Unix(int64(1e9+second), 0), Replicas: replicas, Ready: replicas,
		CPU: new(0.1 + 0.03*float64(replicas)), CPUPods: replicas, CPURequest: 1,
	}
}

// onePod is an algorithm that leaves every hold to the engine.
type onePod struct{ policy.Algorithm }

func (onePod) Propose(policy.Situation) policy.Proposal { return policy.Proposal{Replicas: 1} }

// takenOver has run an idle pod for an hour, up to second 0.
func takenOver() *engine.Engine {
	settings := banditSettings(0)
	settings.Rules.Max = 30
	decider := engine.NewWith(settings, onePod{})
	for second := -3600; second < 0; second += 15 {
		decider.Decide(idleAt(second, 1))
	}
	decider.TakeOver()
	return decider
}

func TestTakeOverHoldsTheCountButNotASurge(t *testing.T) {
	type step struct {
		second, replicas int
		rollout, noCPU   bool
		want             int
		holds            bool
	}
	for name, steps := range map[string][]step{
		"follows the count": {
			{second: 0, replicas: 10, want: 10, holds: true},
			{second: 15, replicas: 20, want: 20, holds: true},
			{second: 30, replicas: 22, rollout: true, want: 20},
			{second: 45, replicas: 24, rollout: true, want: 20},
			{second: 75, replicas: 40, want: 30},
			{second: 285, replicas: 10, want: 10, holds: true},
			{second: 300, replicas: 10, want: 1},
		},
		"starts in a rollout": {
			{second: 0, replicas: 10, rollout: true, want: 10},
			{second: 15, replicas: 13, rollout: true, want: 10},
		},
		"starts at the first value": {
			{second: 0, replicas: 10, noCPU: true, want: -1},
			{second: 200, replicas: 10, want: 10, holds: true},
			{second: 485, replicas: 10, want: 10, holds: true},
			{second: 500, replicas: 10, want: 1},
		},
	} {
		decider := takenOver()
		for _, step := range steps {
			observed := idleAt(step.second, step.replicas)
			observed.Rollout = step.rollout
			if step.noCPU {
				observed.CPU = nil
			}
			decision := decider.Decide(observed)
			got := valueOf(decision)
			if decision.HoldsCount != step.holds || got != step.want {
				t.Errorf("%s, %+v: got %d, holding %t: %s", name, step, got, decision.HoldsCount, decision.Reason)
			}
		}
	}
}

func TestAShadowValueNeverDips(t *testing.T) {
	settings := banditSettings(0)
	settings.Mode = v1alpha1.Shadow
	decider := engine.NewWith(settings, onePod{})
	var decision policy.Decision
	for second := 0; second < 3600; second += 15 {
		decision = decider.Decide(idleAt(second, 20))
	}
	if own := valueOf(decision); own >= 20 || decision.ValueAt(25) != 25 || decision.ValueAt(0) != own {
		t.Errorf("it asks for %d, and serves %d at 25 pods", own, decision.ValueAt(25))
	}
	decision.HoldsCount = false
	if got := decision.ValueAt(25); got != valueOf(decision) {
		t.Errorf("without a hold it serves %d", got)
	}
}
