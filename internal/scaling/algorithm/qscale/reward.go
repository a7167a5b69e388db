package qscale

import (
	"math"
	"sort"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const actionCount = 20

// headrooms are the actions: pods as a multiple of those that the load planned for needs.
// They run from 0.6, for a loose budget, to 6, for the spikiest load, and are closest where most services run.
var headrooms = func() (levels [actionCount]float64) {
	for i := range levels {
		step := float64(i)
		levels[i] = 0.6 * math.Exp(0.035*step+0.0045*step*step)
	}
	return levels
}()

const (
	// startCost is the charge for starting a pod, in pod-minutes. It keeps churn near that of a stock HPA.
	startCost = 4
	// peakShare of the bad requests is charged at the peak, since a pod removed now is missed until the lead
	// time. The rest is charged at the lead time; charging all at the peak would count one spike many times.
	peakShare = 0.5
	// discount gives the agent a horizon of about ten minutes.
	discount = 0.9
	// negligibleCost is far below the gap between two actions' values.
	negligibleCost = 1e-4
	// leastCapacity ends the search of a curve on which everything fails.
	leastCapacity = 0.005
)

// rewardModel is what a headroom costs today. The unit is a minute of the pods that the load planned for needs.
type rewardModel struct {
	curve policy.Curve
	price float64
	// capacity is the utilization that makes a headroom of 1.
	capacity float64
	// below and above are the HPA's tolerance, as factors of the count.
	below, above float64
}

func rewardModelOf(s *policy.Situation) rewardModel {
	// A large count shows the tolerance without rounding.
	const many = 1000
	lowest, highest := s.HPA.Band(many)
	return rewardModel{
		curve: s.Curve, price: s.Price, capacity: capacityOf(s),
		below: float64(lowest) / many, above: float64(highest) / many,
	}
}

// capacityOf is the utilization at which a load that was known in advance would cost least.
func capacityOf(s *policy.Situation) float64 {
	const stride = 1.01
	// A baseline near or above 1 shows that pods can use more than their request.
	best := max(1, s.BaselineUtilization/0.85)
	least := math.Inf(1)
	for utilization := best; utilization > leastCapacity && 1/utilization < least; utilization /= stride {
		if cost := 1/utilization + s.Price*s.Curve.BadShare(utilization); cost < least {
			best, least = utilization, cost
		}
	}
	return best
}

// rewards scores every headroom against the load that came. A headroom of 1 with no bad request scores 0.
func (s *rewardModel) rewards(past *frame) (rewards [actionCount]float64) {
	for action, headroom := range headrooms {
		rewards[action] = 1 - headroom
	}
	s.charge(&rewards, past.peak, peakShare)
	s.charge(&rewards, past.atLead, 1-peakShare)
	return rewards
}

// charge takes a share of the price of a load's bad requests from each headroom's reward.
func (s *rewardModel) charge(rewards *[actionCount]float64, came ratio, share float64) {
	load := came.value() * s.capacity
	for action, headroom := range headrooms {
		cost := share * s.price * load * s.curve.BadShare(load/headroom)
		// The cost never rises with more pods.
		if cost < negligibleCost {
			return
		}
		rewards[action] -= cost
	}
}

// onward is the worth of entering the next frame with a headroom: of holding it, or of the best change that the HPA would act on.
func (s *rewardModel) onward(headroom float64, next []float64) float64 {
	best := valueAt(next, headroom)
	lowest, highest := headroom*s.below, headroom*s.above
	for action, value := range next {
		if level := headrooms[action]; level > highest {
			value -= startCost * (level - headroom)
		} else if level >= lowest {
			continue
		}
		if value > best {
			best = value
		}
	}
	return best
}

// shortfallSlope is the value lost for each unit of headroom under the lowest action: enough that no count there is chosen.
const shortfallSlope = 100

// valueAt interpolates between the actions, since a whole number of pods seldom falls on one.
func valueAt(values []float64, headroom float64) float64 {
	const top = actionCount - 1
	switch upper := sort.SearchFloat64s(headrooms[:], headroom); upper {
	case 0:
		return values[0] - shortfallSlope*(headrooms[0]-headroom)
	case actionCount:
		return values[top] - (headroom - headrooms[top])
	default:
		share := (headroom - headrooms[upper-1]) / (headrooms[upper] - headrooms[upper-1])
		return values[upper-1] + share*(values[upper]-values[upper-1])
	}
}
