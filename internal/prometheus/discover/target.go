package discover

import (
	"math"
	"strconv"
	"strings"
)

const (
	// leastBudget gives the tightest target proposed, 99.999%. A service with no bad requests gets it.
	leastBudget = 1e-5
	// mostBad is the largest share of bad requests from which a target is proposed. Past it, doubling them is no default.
	mostBad = 0.05
	// slack keeps rounding error from moving a share that is exactly on a round figure.
	slack = 1 + 1e-6
)

// budgets are the round shares of bad requests, rising from leastBudget. None is over 1.5 times the last.
var budgets = func() (shares []float64) {
	for decade := leastBudget; decade < 0.5; decade *= 10 {
		for _, digits := range []float64{1, 1.5, 2, 3, 4, 5, 6, 8} {
			shares = append(shares, decade*digits)
		}
	}
	return shares
}()

// budgetUnder is the largest round budget that is at most a share, or the least of all.
func budgetUnder(share float64) float64 {
	found := leastBudget
	for _, budget := range budgets {
		if budget <= share*slack {
			found = budget
		}
	}
	return found
}

// budgetFor allows up to twice the usual bad requests, and no fewer than there were. So an outage is not doubled.
func budgetFor(had tally) float64 {
	for _, budget := range budgets {
		if budget*slack >= had.share {
			return max(budget, budgetUnder(2*had.usual))
		}
	}
	return 1
}

// TargetOf writes the target that leaves a budget, as a policy has it.
func TargetOf(budget float64) string {
	return strconv.FormatFloat(math.Round(1e10*(1-budget))/1e8, 'f', -1, 64) + "%"
}

func budgetOf(target string) float64 {
	percent, _ := strconv.ParseFloat(strings.TrimSuffix(target, "%"), 64)
	return 1 - percent/100
}

// Alternatives are round budgets either side of one: half, which is about what a proposed target's service had,
// and five times, since a saving grows slowly with the budget. One that would be no different is left out.
func Alternatives(budget float64) []float64 {
	var others []float64
	if tighter := budgetUnder(budget / 2); tighter*slack < budget {
		others = append(others, tighter)
	}
	if looser := budgetUnder(min(5*budget, 0.5)); looser > budget*slack {
		others = append(others, looser)
	}
	return others
}
