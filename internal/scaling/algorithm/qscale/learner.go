package qscale

import (
	"encoding"
	"errors"

	"github.com/foresail-dev/foresail/pkg/qagent"
)

const (
	// drawsPerReservoir frames of each kind are planned on at a decision, enough to follow the price within the hour.
	drawsPerReservoir = 4
	// tableRate makes a value the mean of about its last 500 lessons, enough to meet the rare surges.
	tableRate = 0.002
	// networkRate is low enough that the values' jitter stays under the cost of a change.
	networkRate = 0.002
	// hiddenUnits keep the network, its target and its optimiser under 7 KiB.
	hiddenUnits = 16
	// targetEvery renews the target network every five minutes, so values settle within the hour.
	targetEvery = 20
)

// learner holds the headrooms' values.
type learner interface {
	values(context) []float64
	rehearse([]weightedFrame, *rewardModel)
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// agent is what qagent's two agents have in common.
type agent[S any] interface {
	Values(S) []float64
	Rehearse([]qagent.Lesson[S]) error
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// agentLearner gives an agent replayed frames as lessons.
type agentLearner[S any] struct {
	agent[S]
	encode func(context) S
	fits   func() bool
}

func newTable() learner {
	table := must(qagent.NewTabular(qagent.TabularConfig{
		States: stateCount, Actions: actionCount, Discount: discount, LearningRate: tableRate, Averaging: true,
	}))
	return &agentLearner[int]{agent: table, encode: context.state, fits: func() bool {
		return table.Config().States == stateCount && table.Config().Actions == actionCount
	}}
}

func newNetwork() learner {
	inputs := len(context{}.features())
	network := must(qagent.NewDQN(qagent.DQNConfig{
		Inputs: inputs, Hidden: []int{hiddenUnits}, Actions: actionCount, Discount: discount,
		LearningRate: networkRate, TargetEvery: targetEvery,
	}))
	return &agentLearner[[]float64]{agent: network, encode: context.features, fits: func() bool {
		return network.Config().Inputs == inputs && network.Config().Actions == actionCount
	}}
}

// must unwraps a constructor whose configuration is constant, so that an error is a bug.
func must[A any](agent A, err error) A {
	if err != nil {
		panic(err)
	}
	return agent
}

func (p *agentLearner[S]) values(state context) []float64 { return p.Values(p.encode(state)) }

func (p *agentLearner[S]) rehearse(batch []weightedFrame, model *rewardModel) {
	lessons, rewards := make([]qagent.Lesson[S], len(batch)), make([][actionCount]float64, len(batch))
	for i, drawn := range batch {
		rewards[i] = model.rewards(&drawn.frame)
		// The same pods are less headroom once the load planned for has grown.
		drift := drawn.drift.value()
		lessons[i] = qagent.Lesson[S]{
			State: p.encode(drawn.context), Next: p.encode(drawn.next), Rewards: rewards[i][:], Weight: drawn.weight,
			Onward: func(action int, next []float64) float64 { return model.onward(headrooms[action]/drift, next) },
		}
	}
	// Only a price or a curve that is not finite is refused, and that is better not learned from.
	_ = p.Rehearse(lessons)
}

// UnmarshalBinary also checks the agent's shape, since that comes from the data.
func (p *agentLearner[S]) UnmarshalBinary(data []byte) error {
	if err := p.agent.UnmarshalBinary(data); err != nil {
		return err
	}
	if !p.fits() {
		return errors.New("it has other states or actions")
	}
	return nil
}
