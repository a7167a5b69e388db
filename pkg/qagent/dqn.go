package qagent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/foresail-dev/foresail/internal/numeric/nn"
)

const (
	defaultBatchSize   = 32
	defaultTargetEvery = 100
	// maxGradientNorm keeps one wild reward from undoing what the network has learned.
	maxGradientNorm = 10
	// widestLayer and mostLayers keep a mistaken size from exhausting memory.
	widestLayer, mostLayers = 4096, 16
)

// DQNConfig describes a DQN agent. It learns best when inputs and rewards are of the order of 1.
type DQNConfig struct {
	// Inputs is the length of a state, and Actions how many actions there are.
	Inputs, Actions int
	// Hidden is the width of each ReLU layer, such as {24, 24}. With none, the values are linear in the state.
	Hidden []int
	// LearningRate is Adam's, such as 0.001.
	LearningRate float64
	// Discount is the worth of a reward one step later, from 0 to 1.
	Discount    float64
	Exploration Exploration
	// Memory is how many of the latest steps the replay buffer holds. The default is 10,000.
	Memory int
	// BatchSize is how many steps one update replays. The default is 32.
	BatchSize int
	// Updates is how many updates follow each real step. The default is 1.
	Updates int
	// TargetEvery is how many updates pass before the target network is renewed. The default is 100.
	TargetEvery int
	Seed        uint64
}

func (c *DQNConfig) check() error {
	widths := slices.Concat([]int{c.Inputs, c.Actions}, c.Hidden)
	if slices.Min(widths) < 1 || slices.Max(widths) > widestLayer || len(c.Hidden) > mostLayers {
		return fmt.Errorf("qagent: %d Inputs, %d Actions and Hidden %v; want each from 1 to %d, in at most %d layers",
			c.Inputs, c.Actions, c.Hidden, widestLayer, mostLayers)
	}
	if min(c.Memory, c.BatchSize, c.Updates, c.TargetEvery) < 0 {
		return errors.New("qagent: Memory, BatchSize, Updates and TargetEvery may not be negative")
	}
	return errors.Join(checkRates(c.LearningRate, c.Discount), c.Exploration.check())
}

// DQN is a Q-learning agent whose values come from a neural network, trained on the mean squared error.
type DQN struct {
	state          dqnState
	online, target *nn.Network
	adam           *nn.Adam
	// outputGradient is scratch: the loss's gradient with respect to each action's value.
	outputGradient []float64
}

// dqnState is what a DQN saves beside its networks.
type dqnState struct {
	config   DQNConfig
	explorer explorer
	replay   replayBuffer[[]float64]
	pending  pendingActions[[]float64]
	updates  int
}

// NewDQN returns an agent that has learned nothing.
func NewDQN(config DQNConfig) (*DQN, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Hidden = slices.Clone(config.Hidden)
	config.Memory = cmp.Or(config.Memory, defaultMemory)
	config.BatchSize = cmp.Or(config.BatchSize, defaultBatchSize)
	config.Updates = cmp.Or(config.Updates, 1)
	config.TargetEvery = cmp.Or(config.TargetEvery, defaultTargetEvery)
	d := &DQN{
		state:          dqnState{config: config, explorer: newExplorer(config.Exploration, config.Seed)},
		outputGradient: make([]float64, config.Actions),
	}
	widths := slices.Concat(config.Hidden, []int{config.Actions})
	d.online = nn.NewNetwork(d.state.explorer.random(), config.Inputs, widths...)
	d.target = nn.NewNetwork(d.state.explorer.random(), config.Inputs, widths...)
	d.target.CopyFrom(d.online)
	d.adam = nn.NewAdam(d.online.Params, config.LearningRate)
	d.adam.MaxNorm = maxGradientNorm
	return d, nil
}

// Act chooses an allowed action, epsilon-greedily.
func (d *DQN) Act(state []float64, allowed []bool) int {
	must(checkMask(allowed, d.state.config.Actions))
	return d.state.explorer.choose(d.state.config.Exploration, d.Values(state), allowed)
}

// Best returns the first allowed action of the highest value. It changes nothing.
func (d *DQN) Best(state []float64, allowed []bool) int {
	must(checkMask(allowed, d.state.config.Actions))
	return greedy(d.Values(state), allowed)
}

// Values returns each action's expected discounted reward, in a new slice.
func (d *DQN) Values(state []float64) []float64 {
	must(d.checkSize(state))
	return slices.Clone(d.online.Forward(state))
}

// Config is the agent's configuration, with the defaults filled in.
func (d *DQN) Config() DQNConfig {
	config := d.state.config
	config.Hidden = slices.Clone(config.Hidden)
	return config
}

// Epsilon is the chance that the next Act explores.
func (d *DQN) Epsilon() float64 { return d.state.explorer.epsilon }

// Learn puts one real step in the replay buffer and trains on the buffer. On an error the agent is unchanged.
func (d *DQN) Learn(state []float64, action int, outcome Outcome[[]float64]) error {
	if err := d.checkStep(state, action, &outcome); err != nil {
		return err
	}
	config, replay := &d.state.config, &d.state.replay
	outcome.Next = slices.Clone(outcome.Next)
	replay.add(transition[[]float64]{slices.Clone(state), action, outcome}, config.Memory)
	random := d.state.explorer.random()
	batch := min(config.BatchSize, len(replay.steps))
	for range config.Updates {
		for range batch {
			d.accumulateGradient(&replay.steps[random.IntN(len(replay.steps))], 1/float64(batch))
		}
		d.update()
	}
	return nil
}

// Defer notes an action whose reward will come late. Tickets may be settled in any order;
// only the latest 4,096 stay open.
func (d *DQN) Defer(state []float64, action int) Ticket {
	must(errors.Join(d.checkSize(state), checkAction(action, d.state.config.Actions)))
	return d.state.pending.open(slices.Clone(state), action)
}

// Settle learns from the outcome of a deferred action.
func (d *DQN) Settle(ticket Ticket, outcome Outcome[[]float64]) error {
	return d.state.pending.settle(ticket, outcome, d.Learn)
}

// accumulateGradient adds one step's part of the gradient.
func (d *DQN) accumulateGradient(step *transition[[]float64], share float64) {
	goal := step.outcome.Reward
	if !step.outcome.Done {
		goal = tdTarget(&step.outcome, d.state.config.Discount, d.target.Forward(step.outcome.Next))
	}
	clear(d.outputGradient)
	d.outputGradient[step.action] = share * (d.online.Forward(step.state)[step.action] - goal)
	d.online.Backward(d.outputGradient)
}

func (d *DQN) update() {
	d.adam.Step()
	d.state.updates++
	if d.state.updates%d.state.config.TargetEvery == 0 {
		d.target.CopyFrom(d.online)
	}
}

func (d *DQN) checkSize(state []float64) error {
	if len(state) != d.state.config.Inputs {
		return fmt.Errorf("qagent: the state has %d values; want %d", len(state), d.state.config.Inputs)
	}
	return nil
}

func (d *DQN) checkState(state []float64) error {
	if !finite(state) {
		return fmt.Errorf("qagent: the state is %v; want finite numbers", state)
	}
	return d.checkSize(state)
}

func (d *DQN) checkStep(state []float64, action int, outcome *Outcome[[]float64]) error {
	actions := d.state.config.Actions
	err := cmp.Or(d.checkState(state), checkAction(action, actions), outcome.check(actions))
	if err != nil || outcome.Done {
		return err
	}
	return d.checkState(outcome.Next)
}
