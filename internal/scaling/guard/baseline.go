package guard

import (
	"fmt"
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// AsBaseline replaces the algorithm's count where there is none, or it is not to be used.
type AsBaseline struct {
	Paused bool
	// Measured is true when there is a new estimate of the load. NoRates is true when an objective's rates are missing.
	Measured, NoRates bool
	// NoQueue is true when a queue's backlog or arrivals are missing.
	NoQueue bool
	// ToLearn is how much more traffic the policy must see before its algorithm takes over.
	ToLearn time.Duration
	// Published is the last value; 0 for none.
	Current, Baseline, Published int
}

// Apply applies the rule.
func (f AsBaseline) Apply(v *Verdict) {
	actAsBaseline := func(guard policy.Guard, why string) {
		*v = Verdict{Replicas: f.Baseline, Guard: guard, Why: why, AsBaseline: true}
	}
	switch {
	case f.Paused:
		actAsBaseline(policy.GuardPaused, "paused, so acting as the baseline HPA")
	case f.NoQueue:
		actAsBaseline(policy.GuardMissing, "the backlog or the arrivals are missing, so acting as the baseline HPA")
	case f.NoRates && !f.Measured:
		actAsBaseline(policy.GuardMissing, "the request rates are missing, so acting as the baseline HPA on CPU")
	case f.ToLearn > 0:
		actAsBaseline(policy.GuardLearning, fmt.Sprintf("acting as the baseline HPA until it has seen %.0f more minutes of traffic", math.Ceil(f.ToLearn.Minutes())))
	case !f.Measured && f.Published > 0:
		*v = Verdict{Replicas: f.Published, Why: "no new reading since the last decision"}
	case !f.Measured:
		*v = Verdict{Replicas: max(f.Baseline, f.Current), Guard: policy.GuardMissing, Why: "no scale-down until there is a new reading"}
	}
}

// MissingData forbids a scale-down that the remaining signals cannot justify.
type MissingData struct {
	// NoCPU, NoRates and NoQueue are true when a signal that the HPA or the objective needs is missing.
	NoCPU, SparseCPU, NoRates, NoQueue bool
	// Doubted is true when the rates are there, but nothing confirms them.
	Doubted bool
	// CPUSuffices is true when CPU shows this service's load, or is all that the policy acts on so far.
	CPUSuffices       bool
	Current, Baseline int
}

// Apply applies the rule.
func (m MissingData) Apply(v *Verdict) {
	switch {
	case m.NoQueue:
		v.raise(m.Current, policy.GuardMissing, "no scale-down while the backlog or the arrivals are missing")
	case m.NoCPU:
		v.raise(m.Current, policy.GuardMissing, "no scale-down while CPU is missing")
	case m.SparseCPU:
		v.raise(m.Current, policy.GuardMissing, "no scale-down while most pods have no CPU reading")
	case m.Doubted && m.CPUSuffices:
		v.raise(min(m.Current, m.Baseline), policy.GuardMissing, "CPU contradicts the request rates, so no scale-down past the baseline HPA")
	case m.NoRates && m.CPUSuffices:
		v.raise(min(m.Current, m.Baseline), policy.GuardMissing, "the request rates are missing, so no scale-down past the baseline HPA")
	case m.NoRates:
		v.raise(m.Current, policy.GuardMissing, "no scale-down while the request rates are missing, since CPU does not show this service's load")
	}
}
