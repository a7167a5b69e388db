package guard

import (
	"fmt"
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

const (
	// handoverTime is how long the saving that is allowed takes to grow from nothing to everything.
	handoverTime = time.Hour
	// In its first day, a policy saves less the further one overload would go past safeOverload of its budget, but at least leastFirstSaving.
	safeOverload, leastFirstSaving = 0.12, 0.15
	// The saving shrinks once the budget has room for fewer than roomLumps more overloads.
	roomLumps = 2.0
)

// Handover lets the count leave the baseline's gradually.
type Handover struct {
	// allowed is the share of the baseline's count that may be saved.
	allowed float64
}

// Begin starts again from the baseline's count.
func (h *Handover) Begin() { h.allowed = 0 }

// Apply applies the rule.
func (h *Handover) Apply(v *Verdict, elapsed time.Duration, baseline int) {
	h.allowed = min(1, h.allowed+elapsed.Seconds()/handoverTime.Seconds())
	v.raise(less(baseline, h.allowed), policy.GuardHandover, "leaving the baseline's count gradually")
}

// Reserve takes the risk of saving only as far as an overload would fit in the budget.
type Reserve struct {
	Experience time.Duration
	// OverloadCost and LumpsLeft are as in service.Terms.
	OverloadCost, LumpsLeft float64
	Baseline                int
}

// Apply applies the rule.
func (r Reserve) Apply(v *Verdict) {
	if r.Experience < service.FirstDay && r.OverloadCost > safeOverload {
		v.raise(less(r.Baseline, max(safeOverload/r.OverloadCost, leastFirstSaving)), policy.GuardReserve,
			"one overload would spend much of the budget, so staying near the baseline until a whole day has been seen")
	}
	v.raise(less(r.Baseline, min(1, r.LumpsLeft/roomLumps)), policy.GuardReserve,
		"the budget has no room for another overload like the worst, so staying near the baseline")
}

// MaxSaving keeps the count within spec.maxSaving of the baseline's.
type MaxSaving struct {
	// Share is 1 where there is no limit.
	Share             float64
	HPA               *hpa.Rules
	Current, Baseline int
}

// Apply applies the rule.
func (m MaxSaving) Apply(v *Verdict) {
	floor := int(math.Ceil(float64(m.Baseline)*(1-m.Share) - 1e-9))
	if floor > 0 && (floor > v.Replicas || floor > m.Current) {
		v.raise(m.HPA.Reaching(m.Current, floor), policy.GuardMaxSaving, fmt.Sprintf("held within %.0f%% of the baseline's %d pods by spec.maxSaving", 100*m.Share, m.Baseline))
	}
}

// less is a count less a share of it.
func less(count int, share float64) int { return int(math.Round(float64(count) * (1 - share))) }
