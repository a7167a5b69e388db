package service

import (
	"cmp"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Save implements Model.
func (m *Objective) Save(to *state.Memory) {
	c, i, last := &m.cost, &m.incident, &m.last
	to.Objective = &state.Objective{
		Cost: state.Cost{
			Idle: c.idle, Cost: c.cost, IdleVariance: c.idleVariance, CostVariance: c.costVariance, Covariance: c.covariance,
			Above: c.cusumHigh, Below: c.cusumLow, Misfit: c.misfit, Guessed: c.guessed,
		},
		Curve:    state.Curve{Fitted: m.curve.fitted, Floor: m.curve.floor, Proven: m.curve.proven, Due: m.curve.due},
		Incident: state.Incident{Phase: int(i.phase), Run: i.streak, Extra: i.extra, Share: i.share, Left: i.left, Retry: i.retry},
		Last:     state.Reading{Rate: last.rate, Utilization: last.utilization, Requests: last.requests, Bad: last.bad, Teaches: last.teaches},
		Pacer:    m.pacer.Save(), PodLoad: m.podLoad, CPUBound: m.cpuBound, Load: m.load, Jitter: m.jitter, LastCPU: m.lastCPU,
	}
	for at, b := range m.curve.bins {
		to.Objective.Curve.Bins[at] = state.Bin{Readings: b.readings, Requests: b.requests, Bad: b.bad}
	}
}

// Restore implements Model.
func (m *Objective) Restore(from *state.Memory) {
	s := cmp.Or(from.Objective, &state.Objective{})
	c, i, last := &s.Cost, &s.Incident, &s.Last
	*m = Objective{
		cost: requestCost{
			idle: c.Idle, cost: c.Cost, idleVariance: c.IdleVariance, costVariance: c.CostVariance, covariance: c.Covariance,
			cusumHigh: c.Above, cusumLow: c.Below, misfit: c.Misfit, guessed: c.Guessed,
		},
		curve:    curve{fitted: s.Curve.Fitted, floor: s.Curve.Floor, proven: s.Curve.Proven, due: s.Curve.Due},
		incident: incident{phase: Phase(i.Phase), streak: i.Run, extra: i.Extra, share: i.Share, left: i.Left, retry: i.Retry},
		last:     sample{rate: last.Rate, utilization: last.Utilization, requests: last.Requests, bad: last.Bad, teaches: last.Teaches},
		podLoad:  s.PodLoad, cpuBound: s.CPUBound, load: s.Load, jitter: s.Jitter, lastCPU: s.LastCPU,
	}
	m.pacer.Restore(s.Pacer)
	for at, b := range s.Curve.Bins {
		m.curve.bins[at] = bin{readings: b.Readings, requests: b.Requests, bad: b.Bad}
	}
}

// Save implements Model.
func (m *CPUOnly) Save(to *state.Memory) {
	c := &m.idle
	to.CPUOnly = &state.CPUOnly{
		Idle: state.Idle{Lost: c.lost, Removed: c.removed, Lowest: c.lowest, Started: c.started, Total: c.total, Pods: c.pods},
		Load: m.load, Overload: m.overload, Volume: m.volume,
	}
	for i := range m.pacers {
		to.CPUOnly.Pacers[i] = m.pacers[i].Save()
	}
}

// Restore implements Model.
func (m *CPUOnly) Restore(from *state.Memory) {
	s := cmp.Or(from.CPUOnly, &state.CPUOnly{})
	c := &s.Idle
	*m = CPUOnly{
		idle: idleCost{lost: c.Lost, removed: c.Removed, lowest: c.Lowest, started: c.Started, total: c.Total, pods: c.Pods},
		load: s.Load, overload: s.Overload, volume: s.Volume,
	}
	for i, pacer := range s.Pacers {
		m.pacers[i].Restore(pacer)
	}
}
