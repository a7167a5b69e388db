package qagent

import (
	"testing"

	"github.com/foresail-dev/foresail/test/stored"
)

func TestEveryStoredFieldSurvivesARoundTrip(t *testing.T) {
	stored.RoundTrip(t, tabularV1.live, tabularState.stored)
	stored.RoundTrip(t, dqnV1.live, dqnState.stored)
}

func TestReleasedTabularArrives(t *testing.T) {
	fixture := stored.Fixture(t, "tabular-1.bin")
	stored.GobFields[tabularV1](t, fixture)
	s := &stored.Restore(t, new(Tabular), fixture).state
	stored.Equal(t, "the configuration", s.config, TabularConfig{
		States: 6, Actions: 3, LearningRate: 0.005, Averaging: true, Discount: 0.8,
		Exploration: Exploration{Epsilon: 1, Decay: 0.999, Min: 0.6}, PlanningSteps: 2, Memory: 10000, Seed: 1,
	})
	stored.Equal(t, "the counts", s.counts, []float32{0, 9, 4, 3, 2, 12, 0, 11, 19, 13, 9, 1, 10, 0, 27, 0, 0, 0})
	stored.Equal(t, "epsilon", s.explorer.epsilon, 0.9607702107358118)
	stored.Equal(t, "the next random number", s.explorer.source.Uint64(), 14155119526525764497)
	stored.Equal(t, "the steps remembered", len(s.model.steps), 40)
	stored.Equal(t, "the first step", s.model.steps[0], transition[int]{
		state: 4, action: 2, outcome: Outcome[int]{Reward: 0.5632282052402582, Next: 2, Allowed: []bool{false, true, true}},
	})
	stored.Equal(t, "the tickets", s.pending, pendingActions[int]{actions: []pendingAction[int]{{ticket: 1, state: 1, action: 1}}, issued: 1})
}

func TestReleasedDQNArrives(t *testing.T) {
	fixture := stored.Fixture(t, "dqn-1.bin")
	stored.GobFields[savedDQNV1](t, fixture)
	d := stored.Restore(t, new(DQN), fixture)
	s := &d.state
	stored.Equal(t, "the configuration", s.config, DQNConfig{
		Inputs: 6, Actions: 3, Hidden: []int{24}, LearningRate: 0.001, Discount: 0.8,
		Exploration: Exploration{Epsilon: 1, Decay: 0.999, Min: 0.6}, Memory: 10000, BatchSize: 32, Updates: 1, TargetEvery: 100, Seed: 1,
	})
	stored.Equal(t, "the updates", s.updates, 40)
	stored.Equal(t, "a target weight", d.target.Weights[0], -0.1428525596857071)
	stored.Equal(t, "epsilon", s.explorer.epsilon, 0.9607702107358118)
	stored.Equal(t, "the next random number", s.explorer.source.Uint64(), 891622913687847259)
	stored.Equal(t, "the steps remembered", len(s.replay.steps), 40)
	stored.Equal(t, "the first step", s.replay.steps[0], transition[[]float64]{
		state: []float64{0, 0, 0, 0, 1, 0}, action: 2,
		outcome: Outcome[[]float64]{Reward: 0.5632282052402582, Next: []float64{0, 0, 1, 0, 0, 0}, Allowed: []bool{false, true, true}},
	})
	stored.Equal(t, "the tickets", s.pending.actions, []pendingAction[[]float64]{{ticket: 1, state: []float64{0, 1, 0, 0, 0, 0}, action: 1}})
}
