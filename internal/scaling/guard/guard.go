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
	Evidence      Evidence
	Handover      Handover
	Watchdog      Watchdog
}

// Save writes the rules' part of the stored state.
func (s *Set) Save(to *state.Memory) {
	rules, r, e, w := &to.Rules, &s.Rollout, &s.Evidence, &s.Watchdog
	rules.HoldUntil, rules.Saturated, rules.EarlyNeed, rules.Handover = s.Start.until, s.Saturation.lasted, s.EarlyOverload.need, s.Handover.allowed
	rules.Rollout.Settled, rules.Rollout.Replicas, rules.Rollout.Existing, rules.Rollout.WriteBacks = r.settled, r.replicas, r.existing, r.writeBacks
	rules.Evidence.Carried, rules.Evidence.Above, rules.Evidence.Requests = e.carried, e.above, e.requests
	watchdog := &rules.Watchdog
	watchdog.Bucket, watchdog.Rate, watchdog.Pods, watchdog.BaselinePods = w.bucket, w.rate, w.pods, w.baselinePods
	watchdog.Saturated, watchdog.Troubled, watchdog.Left, watchdog.Cause = w.saturated, w.troubled, w.left, int(w.cause)
	drop := &s.TrafficDrop
	to.Drops.Recent, to.Drops.Floor, to.Drops.HoldUntil = drop.recent, drop.floor, drop.until
	for i, watch := range drop.watches {
		to.Drops.Watches[i].Times, to.Drops.Watches[i].Low = slices.Clone(watch.times), watch.low
	}
}

// Restore is the inverse of Save.
func (s *Set) Restore(from *state.Memory) {
	rules := &from.Rules
	r, e, w := &rules.Rollout, &rules.Evidence, &rules.Watchdog
	s.Start.until, s.Saturation.lasted, s.EarlyOverload.need, s.Handover.allowed = rules.HoldUntil, rules.Saturated, rules.EarlyNeed, rules.Handover
	s.Rollout = Rollout{settled: r.Settled, replicas: r.Replicas, existing: r.Existing, writeBacks: r.WriteBacks}
	s.Evidence = Evidence{carried: e.Carried, above: e.Above, requests: e.Requests}
	s.Watchdog = Watchdog{
		bucket: w.Bucket, rate: w.Rate, pods: w.Pods, baselinePods: w.BaselinePods,
		saturated: w.Saturated, troubled: w.Troubled, left: w.Left, cause: Cause(w.Cause),
	}
	s.TrafficDrop = TrafficDrop{recent: from.Drops.Recent, floor: from.Drops.Floor, until: from.Drops.HoldUntil}
	for i, watch := range from.Drops.Watches {
		s.TrafficDrop.watches[i] = dropWatch{times: watch.Times, low: watch.Low}
	}
}
