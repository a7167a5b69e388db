package qagent

import (
	"fmt"
	"math/rand/v2"
)

// NoAction is the choice when a mask allows nothing.
const NoAction = -1

// Exploration is an epsilon-greedy schedule. The zero value never explores.
type Exploration struct {
	// Epsilon is the first chance of a random action.
	Epsilon float64
	// Decay multiplies the chance after each Act, down to Min. 0 keeps it constant.
	Decay, Min float64
}

func (e Exploration) check() error {
	if !(0 <= e.Min && e.Min <= e.Epsilon && e.Epsilon <= 1 && 0 <= e.Decay && e.Decay <= 1) {
		return fmt.Errorf("qagent: Exploration is %+v; want 0 <= Min <= Epsilon <= 1, and a Decay from 0 to 1", e)
	}
	return nil
}

// explorer is an agent's randomness and its place in the schedule.
type explorer struct {
	source  *rand.PCG
	epsilon float64
}

func newExplorer(schedule Exploration, seed uint64) explorer {
	return explorer{source: rand.NewPCG(seed, seed), epsilon: schedule.Epsilon}
}

func (e *explorer) random() *rand.Rand { return rand.New(e.source) }

// choose picks among the best allowed actions or, with chance epsilon, among all of them.
func (e *explorer) choose(schedule Exploration, values []float64, allowed []bool) int {
	best := greedy(values, allowed)
	if best == NoAction {
		return NoAction
	}
	random := e.random()
	exploring := random.Float64() < e.epsilon
	if schedule.Decay > 0 {
		e.epsilon = max(schedule.Min, e.epsilon*schedule.Decay)
	}
	// Reservoir sampling picks uniformly in one pass.
	chosen, candidates := best, 0
	for action, value := range values {
		if (allowed == nil || allowed[action]) && (exploring || value == values[best]) {
			candidates++
			if random.IntN(candidates) == 0 {
				chosen = action
			}
		}
	}
	return chosen
}

// greedy is the first allowed action of the highest value.
func greedy[F float32 | float64](values []F, allowed []bool) int {
	best := NoAction
	for action, value := range values {
		if (allowed == nil || allowed[action]) && (best == NoAction || value > values[best]) {
			best = action
		}
	}
	return best
}
