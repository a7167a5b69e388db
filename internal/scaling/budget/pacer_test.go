package budget

import (
	"math"
	"testing"
	"time"
)

func TestAnEarlyDebtIsOwedInFullAllWeek(t *testing.T) {
	var account Pacer
	account.Charge(Spending{Requests: 1000, Bad: 510, Allowed: 10, Elapsed: time.Hour})
	for range 7*24 - 1 {
		account.Charge(Spending{Requests: 1000, Bad: 10, Allowed: 10, Elapsed: time.Hour})
	}
	if want := -500.0 / (7 * 24 * 10); math.Abs(account.Left()-want) > 1e-9 {
		t.Errorf("after a week, %g of the budget is left; want %g", account.Left(), want)
	}
	for range 4 * 7 * 24 {
		account.Charge(Spending{Requests: 1000, Bad: 10, Allowed: 10, Elapsed: time.Hour})
	}
	if account.Left() < -0.01 {
		t.Errorf("a month on, %g of the budget is left", account.Left())
	}
}

// week runs a service whose bad requests, in budgets, are right over the worth, with a lump of them in its second day.
func week(paced *Pacer, right, lump float64) {
	for minute := range 7 * 24 * 60 {
		spent := Spending{Requests: 100, Bad: right / paced.Worth(0), Allowed: 1, Worth: paced.Worth(0), Elapsed: time.Minute}
		spent.Expected = spent.Bad
		if minute == 2000 {
			spent.Bad += lump * 7 * 24 * 60
		}
		paced.Charge(spent)
	}
}

func TestPacerSpendsTheBudgetLessItsReserve(t *testing.T) {
	for _, right := range []float64{0.05, 0.2, 3} {
		var paced Pacer
		week(&paced, right, 0)
		if worth := paced.Worth(0); worth < right || worth > 1.2*right || paced.Left() < 0 || paced.Left() > 0.15 {
			t.Errorf("the worth is %.2f with %.3f of the budget left; want a little over %g", worth, paced.Left(), right)
		}
	}
}

func TestALumpIsRepaidWithinTheWeek(t *testing.T) {
	for _, lump := range []float64{0.1, 0.3, 0.5} {
		var paced Pacer
		week(&paced, 0.2, lump)
		if paced.Left() < 0 {
			t.Errorf("after a lump of %g, %.3f of the budget is left", lump, paced.Left())
		}
		if got, want := paced.LumpsLeft(), paced.Left()/lump; math.Abs(got-want) > 0.05*want+0.01 {
			t.Errorf("after a lump of %g there is room for %.2f more; want %.2f", lump, got, want)
		}
	}
}

func TestAChangeOfObjectiveKeepsTheWorthAndTheShareLeft(t *testing.T) {
	var paced Pacer
	week(&paced, 0.2, 0)
	worth, left := paced.Worth(0), paced.Left()
	paced.Rescale(0.1)
	if math.Abs(paced.Worth(0)/worth-1) > 1e-9 || math.Abs(paced.Left()-left) > 1e-9 {
		t.Errorf("the worth went from %g to %g, and the share left from %g to %g", worth, paced.Worth(0), left, paced.Left())
	}
}

func TestLedgerCountsEveryBadRequest(t *testing.T) {
	var ledger Ledger
	for range 59 {
		ledger.Add(1000, 30, time.Minute)
	}
	if math.Abs(ledger.Left(0.01)+2) > 1e-9 || math.Abs(ledger.BurnRate(0.01)-3) > 1e-9 || ledger.Overspent(0.01) {
		t.Errorf("within the hour: %g left, a burn rate of %g, overspent %t", ledger.Left(0.01), ledger.BurnRate(0.01), ledger.Overspent(0.01))
	}
	ledger.Add(1000, 30, time.Minute)
	if !ledger.Overspent(0.01) || ledger.Overspent(0.03) {
		t.Error("3% bad should overspend a budget of 1%, and not one of 3%")
	}
}
