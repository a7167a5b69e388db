package guard

import (
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// cyclingWriteBacks in one rollout show that the HPA will go on writing its surge back.
const cyclingWriteBacks = 2

// Rollout keeps the count from before a rollout until it ends, and keeps surge pods out of the count.
//
// The HPA compares a value with the pods that exist. If the two are within its tolerance it writes
// the latter back, surge included, which brings more surge pods.
type Rollout struct {
	settled int
	// replicas and existing are the last reading's.
	replicas, existing int
	writeBacks         int
}

// Settle notes a count that includes no surge pods.
func (r *Rollout) Settle(replicas int) { r.settled = replicas }

// WithoutSurge is the count to steer from, given the last value.
func (r *Rollout) WithoutSurge(now *reading.Reading, published int) int {
	if now.Replicas > r.replicas && now.Replicas == r.existing && now.Replicas > published {
		r.writeBacks++
	}
	r.replicas, r.existing = now.Replicas, now.Existing
	switch {
	case now.Rollout:
		return min(now.Replicas, max(r.settled, published))
	case now.Stalled && published > 0:
		return min(now.Replicas, published)
	default:
		r.writeBacks = 0
		return now.Replicas
	}
}

// Apply applies the rule.
func (r *Rollout) Apply(v *Verdict, rollingOut bool) {
	if rollingOut {
		v.raise(r.settled, policy.GuardRollout, "no scale-down in a rollout")
	}
}

// Withholds is true when a value would keep the count cycling. Under a small canary no value holds the count; only having none does.
func (r *Rollout) Withholds(value int, rules *hpa.Rules) bool {
	return r.writeBacks >= cyclingWriteBacks && value <= r.replicas && rules.OnValue(value, r.existing) > r.replicas
}
