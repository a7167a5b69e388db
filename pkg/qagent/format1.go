package qagent

import "math/rand/v2"

// This file is format 1: what released versions stored. Its types are frozen, since gob matches fields by name
// and silently drops the rest.
//
// The struct literals have no keys, so that adding a live field does not compile. Such a change takes a new format,
// with a migration where save.go reads the old one.

type tabularV1 struct {
	Config          tabularConfigV1
	Table, Evidence []float32
	Explorer        explorerV1
	Model           replayV1[int]
	Ledger          pendingV1[int]
}

type tabularConfigV1 struct {
	States, Actions        int
	LearningRate           float64
	Averaging              bool
	Discount, InitialValue float64
	Exploration            explorationV1
	PlanningSteps, Memory  int
	Seed                   uint64
}

type explorationV1 struct{ Epsilon, Decay, Min float64 }

type explorerV1 struct {
	Source  *rand.PCG
	Epsilon float64
}

func (s tabularState) stored() tabularV1 {
	c := s.config
	return tabularV1{
		tabularConfigV1{
			c.States, c.Actions, c.LearningRate, c.Averaging, c.Discount, c.InitialValue,
			explorationV1(c.Exploration), c.PlanningSteps, c.Memory, c.Seed,
		},
		s.table, s.counts, explorerV1{s.explorer.source, s.explorer.epsilon}, s.model.stored(), s.pending.stored(),
	}
}

func (v tabularV1) live() tabularState {
	c := v.Config
	return tabularState{
		TabularConfig{
			c.States, c.Actions, c.LearningRate, c.Averaging, c.Discount, c.InitialValue,
			Exploration(c.Exploration), c.PlanningSteps, c.Memory, c.Seed,
		},
		v.Table, v.Evidence, explorer{v.Explorer.Source, v.Explorer.Epsilon}, v.Model.live(), v.Ledger.live(),
	}
}

type savedDQNV1 struct {
	State                dqnV1
	Online, Frozen, Adam []byte
}

type dqnV1 struct {
	Config   dqnConfigV1
	Explorer explorerV1
	Replay   replayV1[[]float64]
	Ledger   pendingV1[[]float64]
	Updates  int
}

type dqnConfigV1 struct {
	Inputs, Actions                         int
	Hidden                                  []int
	LearningRate, Discount                  float64
	Exploration                             explorationV1
	Memory, BatchSize, Updates, TargetEvery int
	Seed                                    uint64
}

func (s dqnState) stored() dqnV1 {
	c := s.config
	return dqnV1{
		dqnConfigV1{
			c.Inputs, c.Actions, c.Hidden, c.LearningRate, c.Discount,
			explorationV1(c.Exploration), c.Memory, c.BatchSize, c.Updates, c.TargetEvery, c.Seed,
		},
		explorerV1{s.explorer.source, s.explorer.epsilon}, s.replay.stored(), s.pending.stored(), s.updates,
	}
}

func (v dqnV1) live() dqnState {
	c := v.Config
	return dqnState{
		DQNConfig{
			c.Inputs, c.Actions, c.Hidden, c.LearningRate, c.Discount,
			Exploration(c.Exploration), c.Memory, c.BatchSize, c.Updates, c.TargetEvery, c.Seed,
		},
		explorer{v.Explorer.Source, v.Explorer.Epsilon}, v.Replay.live(), v.Ledger.live(), v.Updates,
	}
}

type replayV1[S any] struct {
	Steps  []transitionV1[S]
	Oldest int
}

type transitionV1[S any] struct {
	State   S
	Action  int
	Outcome outcomeV1[S]
}

type outcomeV1[S any] struct {
	Reward  float64
	Next    S
	Allowed []bool
	Done    bool
}

func (b replayBuffer[S]) stored() replayV1[S] {
	steps := make([]transitionV1[S], len(b.steps))
	for i, step := range b.steps {
		steps[i] = transitionV1[S]{step.state, step.action, outcomeV1[S](step.outcome)}
	}
	return replayV1[S]{steps, b.oldest}
}

func (v replayV1[S]) live() replayBuffer[S] {
	steps := make([]transition[S], len(v.Steps))
	for i, step := range v.Steps {
		steps[i] = transition[S]{step.State, step.Action, Outcome[S](step.Outcome)}
	}
	return replayBuffer[S]{steps, v.Oldest}
}

type pendingV1[S any] struct {
	Open   []pendingActionV1[S]
	Issued uint64
}

type pendingActionV1[S any] struct {
	Ticket uint64
	State  S
	Action int
}

func (p pendingActions[S]) stored() pendingV1[S] {
	actions := make([]pendingActionV1[S], len(p.actions))
	for i, pending := range p.actions {
		actions[i] = pendingActionV1[S]{uint64(pending.ticket), pending.state, pending.action}
	}
	return pendingV1[S]{actions, uint64(p.issued)}
}

func (v pendingV1[S]) live() pendingActions[S] {
	actions := make([]pendingAction[S], len(v.Open))
	for i, pending := range v.Open {
		actions[i] = pendingAction[S]{Ticket(pending.Ticket), pending.State, pending.Action}
	}
	return pendingActions[S]{actions, Ticket(v.Issued)}
}
