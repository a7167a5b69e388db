package main

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/sim"
	"github.com/foresail-dev/foresail/pkg/qagent"
)

// The thesis's state is pods, CPU in 20% bins, failures in 2% bins and the frame. Its actions add -9 to 9 pods.
const (
	cpuBins, failureBins = 5, 51
	thesisStates         = thesisPods * cpuBins * failureBins * thesisFrames
	thesisActions        = 2*thesisPods - 1
	noChange             = thesisPods - 1
)

// thesisAgent sets the count itself once a frame, with no HPA, and learns by trial on the real requests.
type thesisAgent struct {
	table *qagent.Tabular
	// previous is the last reward of each state and action.
	previous map[[2]int]float64

	// The action under way, which is paid for when its frame ends.
	ticket qagent.Ticket
	taken  [2]int
	// The frame's totals so far.
	steps, busy, requests, failed float64
}

func newThesisAgent(seed uint64) (*thesisAgent, error) {
	table, err := qagent.NewTabular(qagent.TabularConfig{
		States: thesisStates, Actions: thesisActions, LearningRate: 0.75, Discount: 0.9,
		Exploration: qagent.Exploration{Epsilon: 0.025}, Seed: seed,
	})
	return &thesisAgent{table: table, previous: map[[2]int]float64{}}, err
}

func (a *thesisAgent) watch(moment sim.Moment) {
	a.steps++
	a.busy += min(moment.Busy, 1)
	a.requests += moment.Rate
	a.failed += moment.BadRate
}

// Scale implements sim.Scaler.
func (a *thesisAgent) Scale(o policy.Observation) int {
	intoHour := o.Time.Sub(o.Time.Truncate(time.Hour))
	if intoHour%thesisFrame != 0 {
		return o.Replicas
	}
	failed := a.failed / max(a.requests, math.SmallestNonzeroFloat64)
	state := thesisState(o.Replicas, a.busy/a.steps, failed, int(intoHour/thesisFrame))
	a.steps, a.busy, a.requests, a.failed = 0, 0, 0, 0

	allowed := make([]bool, thesisActions)
	for pods := 1; pods <= thesisPods; pods++ {
		allowed[noChange+pods-o.Replicas] = true
	}
	if a.ticket != 0 {
		outcome := qagent.Outcome[int]{Reward: a.againstPrevious(thesisReward(o.Replicas, failed)), Next: state, Allowed: allowed}
		if err := a.table.Settle(a.ticket, outcome); err != nil {
			panic(err) // the ticket is open and the reward is finite
		}
	}
	// In an unseen state it scales halfway to the maximum.
	action := noChange + (thesisPods-o.Replicas+1)/2
	if a.table.Seen(state) {
		action = a.table.Act(state, allowed)
	}
	a.ticket, a.taken = a.table.Defer(state, action), [2]int{state, action}
	return o.Replicas + action - noChange
}

func thesisState(pods int, cpu, failed float64, frame int) int {
	state := (pods-1)*cpuBins + min(int(cpu*cpuBins), cpuBins-1)
	state = state*failureBins + int(math.Round(failed*(failureBins-1)))
	return state*thesisFrames + frame
}

// thesisReward replaces the thesis's equation 6, which pays most for one saturated, failing pod. A pod costs
// as much as 2.5% of requests failing. It stays positive, or the previous-reward rule would turn a penalty into a prize.
func thesisReward(pods int, failed float64) float64 {
	return 1 - 0.2*float64(pods)/thesisPods - 0.8*failed
}

// againstPrevious negates a reward that is lower than the last one for the same state and action.
func (a *thesisAgent) againstPrevious(reward float64) float64 {
	last := a.previous[a.taken]
	a.previous[a.taken] = reward
	if reward < last {
		return -reward
	}
	return reward
}
