package qagent

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Lesson is one step imagined by the caller's own model, with every action tried from the same state.
// It suits a world that moves on whatever the agent does, such as demand or the weather:
// since all actions meet the same luck, their differences are learned far sooner than by trial.
type Lesson[S any] struct {
	State, Next S
	// Rewards holds each action's reward.
	Rewards []float64
	// Weight is how many ordinary steps the lesson counts as; 0 means 1.
	// It corrects for a model that draws rare steps more often than they happen.
	Weight float64
	// Onward, if set, gives the worth of going on after an action, from the values of Next's actions.
	// It can charge for changing action, or forbid it. The default is the highest of next.
	Onward func(action int, next []float64) float64
}

func (l *Lesson[S]) check(actions int, checkState func(S) error) error {
	if len(l.Rewards) != actions {
		return fmt.Errorf("qagent: the lesson has %d rewards; want one for each of %d actions", len(l.Rewards), actions)
	}
	if !(l.Weight >= 0 && l.Weight <= math.MaxFloat32) {
		return fmt.Errorf("qagent: the lesson's weight is %g; want a finite number, not negative", l.Weight)
	}
	for _, reward := range l.Rewards {
		if err := checkReward(reward); err != nil {
			return err
		}
	}
	return cmp.Or(checkState(l.State), checkState(l.Next))
}

// goal is the return that the lesson suggests for an action.
func (l *Lesson[S]) goal(action int, discount float64, next []float64) float64 {
	if l.Onward == nil {
		return l.Rewards[action] + discount*slices.Max(next)
	}
	return l.Rewards[action] + discount*l.Onward(action, next)
}

func checkLessons[S any](lessons []Lesson[S], actions int, checkState func(S) error) error {
	for i := range lessons {
		if err := lessons[i].check(actions, checkState); err != nil {
			return err
		}
	}
	return nil
}

// Rehearse plans on lessons, in order, and keeps none of them. On an error the agent is unchanged.
func (t *Tabular) Rehearse(lessons []Lesson[int]) error {
	config := &t.state.config
	if err := checkLessons(lessons, config.Actions, t.checkState); err != nil {
		return err
	}
	next := make([]float64, config.Actions)
	for i := range lessons {
		lesson := &lessons[i]
		t.read(next, lesson.Next)
		for action := range config.Actions {
			t.move(lesson.State, action, lesson.goal(action, config.Discount, next), cmp.Or(lesson.Weight, 1))
		}
	}
	return nil
}

// Rehearse makes one update from lessons, and keeps none of them. On an error the agent is unchanged.
func (d *DQN) Rehearse(lessons []Lesson[[]float64]) error {
	config := &d.state.config
	if err := checkLessons(lessons, config.Actions, d.checkState); err != nil || len(lessons) == 0 {
		return err
	}
	for i := range lessons {
		lesson := &lessons[i]
		next, values := d.target.Forward(lesson.Next), d.online.Forward(lesson.State)
		share, best := cmp.Or(lesson.Weight, 1)/float64(len(lessons)), slices.Max(values)
		for action, value := range values {
			// A small network cannot be exact everywhere, so it attends to the actions that might be chosen.
			// The attention does not depend on the reward, which leaves the expected value unbiased.
			behind := 1 + best - value
			d.outputGradient[action] = share * (value - lesson.goal(action, config.Discount, next)) / (behind * behind)
		}
		d.online.Backward(d.outputGradient)
	}
	d.update()
	return nil
}
