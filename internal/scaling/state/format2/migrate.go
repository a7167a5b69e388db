package format2

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state/format1"
)

// FromFormat1 migrates a state. What format 1 did not record starts as unknown, which every rule treats with caution.
func FromFormat1(old *format1.Engine) *Engine {
	from, steering := &old.Memory, &old.Memory.Steering
	to := Memory{
		Clock: from.Clock, Learned: from.Learned, Quiet: from.Quiet, Scale: from.Scale, Signals: from.Signals,
		Comparison: from.Comparison, Drops: from.Drops, Health: from.Health,
		Steering: Steering{
			Baseline: steering.Baseline, Mode: steering.Mode, Paused: steering.Paused, Published: steering.Published, ExpectedBad: steering.ExpectedBad,
		},
		// The policy has already left its baseline, and an upgrade must not send it back.
		Rules: Rules{HoldUntil: steering.HoldUntil, Saturated: time.Duration(steering.Saturated) * 15 * time.Second, EarlyNeed: steering.EarlyNeed, Handover: 1},
	}
	to.Rules.Rollout.Settled = steering.Settled
	if c := &from.Comparison; c.Mode == "Live" {
		// The pods' size was not recorded, so the cores and memory saved count from now.
		to.Saving = Saving{Since: c.Since, PodHours: c.Simulated.PodHours - c.Real.PodHours, BaselinePodHours: c.Simulated.PodHours}
	}
	if from.Objective != nil {
		to.Objective = objectiveFrom(from.Objective)
		span := time.Duration(from.Clock.Now-from.Clock.Offset-from.Comparison.Since) * time.Millisecond
		week := min(1, (7*24*time.Hour).Seconds()/max(span.Seconds(), 1))
		if c := &from.Comparison; c.Mode == "Live" {
			to.Ledger = Ledger{Requests: week * c.Volume, Bad: week * c.Real.Bad, Span: week * max(span.Seconds(), 0)}
		}
	}
	if c := from.CPUOnly; c != nil {
		// Format 1's curves all had their cliff at a full pod, which is now the furthest. Its second was as steep as they all are now.
		to.CPUOnly = &CPUOnly{Idle: c.Idle, Load: c.Load, Overload: c.Overload, Volume: c.Volume}
		to.CPUOnly.Pacers[3] = pacerFrom(c.Pacers[1])
	}
	migrated := &Engine{Format: 2, Algorithm: old.Algorithm, Queries: old.Queries, Memory: to, Learned: old.Learned}
	migrated.Load.Requests, migrated.Load.Container = old.Load.Requests, old.Load.Container
	return migrated
}

func objectiveFrom(o *format1.Objective) *Objective {
	to := &Objective{
		Cost: o.Cost, Pacer: pacerFrom(o.Pacer), PodLoad: o.PodLoad, CPUBound: o.CPUBound, Load: o.Load, Jitter: o.Jitter, RecordDue: 25 * time.Hour,
		// With nothing due, the first reading fits the curve again, and plans from it.
		Curve: Curve{Bins: o.Curve.Bins, Fitted: o.Curve.Fitted, Planned: o.Curve.Fitted, Floor: o.Curve.Floor, Proven: o.Curve.Proven, Seen: o.Curve.Proven},
		Last:  Reading{Utilization: o.Last.Utilization, Requests: o.Last.Requests, Bad: o.Last.Bad, Teaches: o.Last.Teaches},
	}
	i := &o.Incident
	to.Incident = Incident{Phase: i.Phase, Run: i.Run, Extra: i.Extra, Onset: o.Last.Utilization * (1 + i.Extra), Share: i.Share, Left: i.Left}
	if i.Phase == 2 {
		to.Incident.Futile, to.Incident.FutileLeft = i.Share, i.Left
	}
	return to
}

// pacerFrom restates what was paid: in format 1 at a price, and now at that price times the share allowed.
func pacerFrom(p format1.Pacer) Pacer {
	if p.Requests > 0 {
		p.Paid *= p.Budget / p.Requests
	}
	return Pacer{
		Paid: p.Paid, Allowed: p.Allowed, Happened: p.Happened, Expected: p.Expected, Debt: p.Debt, Budget: p.Budget,
		Requests: p.Requests, Span: p.Span, Age: p.Age, Lump: p.Lump, WorstLump: p.WorstLump,
	}
}
