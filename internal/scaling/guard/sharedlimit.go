package guard

import (
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// SharedLimit takes spare pods away where they may be what makes requests fail, as when they use up a database's connections.
// It leaves those of the baseline, and those that the load needs now.
type SharedLimit struct {
	Estimate service.Estimate
	Terms    *service.Terms
	Baseline int
}

// Apply applies the rule.
func (s SharedLimit) Apply(v *Verdict) {
	needed := s.Estimate.Pods() * s.Terms.Boost / s.Terms.Curve.Limit(s.Terms.Budget)
	most := max(podsFor(max(s.Terms.MostPods, needed)), s.Baseline)
	if v.Replicas > most && !v.AsBaseline {
		v.Replicas, v.Guard = most, policy.GuardNoGain
		v.Why = "extra pods cured no failures and may cause them, so keeping no spare pods past the most that have done well"
	}
}
