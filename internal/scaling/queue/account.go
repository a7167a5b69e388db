package queue

import (
	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// Charge adds the policy's late messages to its budget. expected is the late messages a second that the algorithm foresaw.
// priced is true when the algorithm, and so the price, was setting the count.
func (m *Model) Charge(goal Goal, r *reading.Reading, arrived, late, expected float64, priced bool) {
	if m.consumer.limited() {
		// A higher price would have bought nothing.
		return
	}
	spent := budget.Spending{Requests: arrived, Bad: late, Allowed: goal.Budget * arrived, Expected: expected * r.Elapsed.Seconds(), Elapsed: r.Elapsed}
	if priced {
		spent.Worth = m.worth(goal, r)
	}
	m.pacer.Charge(spent)
}

func (m *Model) worth(goal Goal, r *reading.Reading) float64 {
	if m.allowed > 0 && m.allowed != goal.Budget {
		m.pacer.Rescale(goal.Budget / m.allowed)
	}
	m.allowed = goal.Budget
	// One overload is late until new pods come, and for as long again while they catch up.
	overload := 2 * (r.Startup + r.Lag).Seconds() / (goal.Budget * budget.Period.Seconds())
	return m.pacer.Worth(overload)
}

// price is what late messages cost, in pods. A fleet cannot be under one pod, so the budget of a trickle must be worth whole pods too.
func (m *Model) price(goal Goal, r *reading.Reading, podRate float64) float64 {
	const thinnestTrickle = 1e-4
	return m.worth(goal, r) / goal.Budget / min(max(m.mean/podRate, thinnestTrickle), 1)
}
