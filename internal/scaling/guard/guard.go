// Package guard holds the safety rules, which correct an algorithm's count. Each is a small type with an Apply method.
// A rule that remembers nothing is its own input; the rest are kept in a Set. The engine decides their order.
package guard

import (
	"slices"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Verdict is the count so far, and the rule that last changed it.
type Verdict struct {
	Replicas int
	Guard    policy.Guard
	Why      string
	// AsBaseline is true when the policy is only doing what the baseline would.
	AsBaseline bool
}

func (v *Verdict) raise(floor int, guard policy.Guard, why string) {
	if v.Replicas < floor {
		v.Replicas, v.Guard, v.Why = floor, guard, why
	}
}

// Set is the rules that remember something.
type Set struct {
	Start         Start
	Rollout       Rollout
	TrafficDrop   TrafficDrop
	Saturation    Saturation
	EarlyOverload EarlyOverload
}

// Save writes the rules' part of the stored state.
func (s *Set) Save(to *state.Memory) {
	to.Steering.HoldUntil, to.Steering.Settled = s.Start.until, s.Rollout.settled
	to.Steering.Saturated, to.Steering.EarlyNeed = s.Saturation.streak, s.EarlyOverload.need
	drop := &s.TrafficDrop
	to.Drops.Recent, to.Drops.Floor, to.Drops.HoldUntil = drop.recent, drop.floor, drop.until
	for i, watch := range drop.watches {
		to.Drops.Watches[i].Times, to.Drops.Watches[i].Low = slices.Clone(watch.times), watch.low
	}
}

// Restore is the inverse of Save.
func (s *Set) Restore(from *state.Memory) {
	s.Start.until, s.Rollout.settled = from.Steering.HoldUntil, from.Steering.Settled
	s.Saturation.streak, s.EarlyOverload.need = from.Steering.Saturated, from.Steering.EarlyNeed
	s.TrafficDrop = TrafficDrop{recent: from.Drops.Recent, floor: from.Drops.Floor, until: from.Drops.HoldUntil}
	for i, watch := range from.Drops.Watches {
		s.TrafficDrop.watches[i] = dropWatch{times: watch.Times, low: watch.Low}
	}
}
