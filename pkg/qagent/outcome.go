package qagent

import (
	"fmt"
	"math"
	"slices"
)

// Outcome is what followed an action. S is the agent's type of state.
type Outcome[S any] struct {
	Reward float64
	// Next is the state that followed, and Allowed its mask.
	Next    S
	Allowed []bool
	// Done is true when the episode ended. Next and Allowed are then ignored.
	Done bool
}

func (o *Outcome[S]) check(actions int) error {
	if err := checkReward(o.Reward); err != nil || o.Done {
		return err
	}
	return checkMask(o.Allowed, actions)
}

// tdTarget is the temporal-difference target: the return that the outcome suggests, given the values of Next's actions.
func tdTarget[S any, F float32 | float64](o *Outcome[S], discount float64, next []F) float64 {
	best := greedy(next, o.Allowed)
	if best == NoAction {
		return o.Reward
	}
	return o.Reward + discount*float64(next[best])
}

func checkReward(reward float64) error {
	// Values are kept as float32, where a larger reward would become infinite.
	if !(math.Abs(reward) <= math.MaxFloat32) {
		return fmt.Errorf("qagent: the reward is %g; want a finite number", reward)
	}
	return nil
}

func checkMask(allowed []bool, actions int) error {
	if allowed != nil && len(allowed) != actions {
		return fmt.Errorf("qagent: the mask has %d entries; want one for each of %d actions", len(allowed), actions)
	}
	return nil
}

func checkAction(action, actions int) error {
	if action < 0 || action >= actions {
		return fmt.Errorf("qagent: the action is %d; want 0 to %d", action, actions-1)
	}
	return nil
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// transition is one step of experience.
type transition[S any] struct {
	state   S
	action  int
	outcome Outcome[S]
}

// replayBuffer keeps the latest transitions: Dyna's model, and DQN's experience replay.
type replayBuffer[S any] struct {
	steps  []transition[S]
	oldest int
}

func (b *replayBuffer[S]) add(step transition[S], capacity int) {
	step.outcome.Allowed = slices.Clone(step.outcome.Allowed)
	if len(b.steps) < capacity {
		b.steps = append(b.steps, step)
		return
	}
	b.steps[b.oldest] = step
	b.oldest = (b.oldest + 1) % capacity
}

// check validates a buffer that was read from outside.
func (b *replayBuffer[S]) check(capacity int, checkStep func(S, int, *Outcome[S]) error) error {
	if len(b.steps) > capacity || b.oldest < 0 || b.oldest >= max(1, len(b.steps)) {
		return fmt.Errorf("it remembers %d steps from position %d, in a memory of %d", len(b.steps), b.oldest, capacity)
	}
	for i := range b.steps {
		step := &b.steps[i]
		if err := checkStep(step.state, step.action, &step.outcome); err != nil {
			return err
		}
	}
	return nil
}
