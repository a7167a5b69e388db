package qagent

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

const (
	// defaultMemory holds every step of a typical run, in about a megabyte.
	defaultMemory = 10_000
	// maxCells keeps a mistaken size from exhausting memory: a table of this many takes 2 GiB.
	maxCells = 1 << 28
)

// TabularConfig describes a Tabular agent.
type TabularConfig struct {
	// States and Actions are how many there are of each.
	States, Actions int
	// LearningRate is the share of an error that one update removes: above 0, at most 1.
	LearningRate float64
	// Averaging makes a value the plain mean of its first 1/LearningRate updates,
	// so that a small rate can smooth noisy rewards without a slow start.
	Averaging bool
	// Discount is the worth of a reward one step later, from 0 to 1.
	Discount float64
	// InitialValue is the value of an action that has not been tried.
	InitialValue float64
	Exploration  Exploration
	// PlanningSteps is how many remembered steps Dyna replays after each real one.
	PlanningSteps int
	// Memory is how many of the latest steps Dyna draws from. The default is 10,000.
	Memory int
	Seed   uint64
}

func (c *TabularConfig) check() error {
	switch {
	case c.States < 1 || c.Actions < 1 || c.States > maxCells/c.Actions:
		return fmt.Errorf("qagent: %d States and %d Actions; want 1 or more of each, and at most %d pairs", c.States, c.Actions, maxCells)
	case c.PlanningSteps < 0 || c.Memory < 0:
		return fmt.Errorf("qagent: PlanningSteps is %d and Memory is %d; neither may be negative", c.PlanningSteps, c.Memory)
	case !(math.Abs(c.InitialValue) <= math.MaxFloat32):
		return fmt.Errorf("qagent: InitialValue is %g; want a finite number", c.InitialValue)
	}
	return errors.Join(checkRates(c.LearningRate, c.Discount), c.Exploration.check())
}

func checkRates(learningRate, discount float64) error {
	if !(learningRate > 0 && learningRate <= 1) {
		return fmt.Errorf("qagent: LearningRate is %g; want above 0 and at most 1", learningRate)
	}
	if !(discount >= 0 && discount <= 1) {
		return fmt.Errorf("qagent: Discount is %g; want 0 to 1", discount)
	}
	return nil
}

// Tabular is a Q-learning agent whose states are numbered from 0.
type Tabular struct{ state tabularState }

// tabularState is what a Tabular saves.
type tabularState struct {
	config TabularConfig
	// table and counts have a row of actions for each state.
	// counts holds the number of updates of each value, up to 1/LearningRate.
	table, counts []float32
	explorer      explorer
	model         replayBuffer[int]
	pending       pendingActions[int]
}

// NewTabular returns an agent that has learned nothing.
func NewTabular(config TabularConfig) (*Tabular, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Memory = cmp.Or(config.Memory, defaultMemory)
	cells := config.States * config.Actions
	state := tabularState{
		config: config, table: make([]float32, cells), counts: make([]float32, cells),
		explorer: newExplorer(config.Exploration, config.Seed),
	}
	for i := range state.table {
		state.table[i] = float32(config.InitialValue)
	}
	return &Tabular{state}, nil
}

// Act chooses an allowed action, epsilon-greedily, and breaks ties at random.
func (t *Tabular) Act(state int, allowed []bool) int {
	must(checkMask(allowed, t.state.config.Actions))
	return t.state.explorer.choose(t.state.config.Exploration, t.Values(state), allowed)
}

// Best returns the first allowed action of the highest value. It changes nothing.
func (t *Tabular) Best(state int, allowed []bool) int {
	must(checkMask(allowed, t.state.config.Actions))
	return greedy(t.Values(state), allowed)
}

// Values returns each action's expected discounted reward, in a new slice.
func (t *Tabular) Values(state int) []float64 {
	must(t.checkState(state))
	values := make([]float64, t.state.config.Actions)
	t.read(values, state)
	return values
}

// Seen reports whether anything has been learned about a state.
func (t *Tabular) Seen(state int) bool {
	must(t.checkState(state))
	count := t.row(t.state.counts, state)
	return count[greedy(count, nil)] > 0
}

// Config is the agent's configuration, with the defaults filled in.
func (t *Tabular) Config() TabularConfig { return t.state.config }

// Epsilon is the chance that the next Act explores.
func (t *Tabular) Epsilon() float64 { return t.state.explorer.epsilon }

// Learn takes in one real step, then plans. On an error the agent is unchanged.
func (t *Tabular) Learn(state, action int, outcome Outcome[int]) error {
	if err := t.checkStep(state, action, &outcome); err != nil {
		return err
	}
	t.update(state, action, &outcome)
	if t.state.config.PlanningSteps == 0 {
		return nil
	}
	t.state.model.add(transition[int]{state, action, outcome}, t.state.config.Memory)
	random := t.state.explorer.random()
	for range t.state.config.PlanningSteps {
		step := &t.state.model.steps[random.IntN(len(t.state.model.steps))]
		t.update(step.state, step.action, &step.outcome)
	}
	return nil
}

// Defer notes an action whose reward will come late. Tickets may be settled in any order;
// only the latest 4,096 stay open.
func (t *Tabular) Defer(state, action int) Ticket {
	must(errors.Join(t.checkState(state), checkAction(action, t.state.config.Actions)))
	return t.state.pending.open(state, action)
}

// Settle learns from the outcome of a deferred action.
func (t *Tabular) Settle(ticket Ticket, outcome Outcome[int]) error {
	return t.state.pending.settle(ticket, outcome, t.Learn)
}

func (t *Tabular) update(state, action int, outcome *Outcome[int]) {
	goal := outcome.Reward
	if !outcome.Done {
		goal = tdTarget(outcome, t.state.config.Discount, t.row(t.state.table, outcome.Next))
	}
	t.move(state, action, goal, 1)
}

// move takes a value towards goal, as far as weight updates would.
func (t *Tabular) move(state, action int, goal, weight float64) {
	cell, full := state*t.state.config.Actions+action, 1/t.state.config.LearningRate
	count := min(float64(t.state.counts[cell])+weight, full)
	t.state.counts[cell] = float32(count)
	if !t.state.config.Averaging {
		count = full
	}
	t.state.table[cell] += float32(min(1, weight/count) * (goal - float64(t.state.table[cell])))
}

func (t *Tabular) read(values []float64, state int) {
	for action, value := range t.row(t.state.table, state) {
		values[action] = float64(value)
	}
}

func (t *Tabular) row(cells []float32, state int) []float32 {
	return cells[state*t.state.config.Actions:][:t.state.config.Actions]
}

func (t *Tabular) checkState(state int) error {
	if state < 0 || state >= t.state.config.States {
		return fmt.Errorf("qagent: the state is %d; want 0 to %d", state, t.state.config.States-1)
	}
	return nil
}

func (t *Tabular) checkStep(state, action int, outcome *Outcome[int]) error {
	err := cmp.Or(t.checkState(state), checkAction(action, t.state.config.Actions), outcome.check(t.state.config.Actions))
	if err != nil || outcome.Done {
		return err
	}
	return t.checkState(outcome.Next)
}
