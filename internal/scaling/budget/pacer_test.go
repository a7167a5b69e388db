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

func TestThePriceMayGoHigherForBursts(t *testing.T) {
	for period, want := range map[int]float64{1: 100, 2: 100, 10: 500} {
		var account Pacer
		for minute := range 100 {
			spent := Spending{Elapsed: time.Minute}
			if minute%period == 0 {
				spent.Requests, spent.Allowed = 1000, 30
			}
			account.Charge(spent)
		}
		if got := account.mostPrice(); math.Abs(got-want) > 1e-6 {
			t.Errorf("with load one minute in %d, the cap is %g; want %g", period, got, want)
		}
	}
}

func TestPacerFindsThePriceThatSpendsTheBudget(t *testing.T) {
	for _, right := range []float64{3, 8, 100} {
		var paced Pacer
		for range 7 * 24 * 60 {
			price := paced.Price()
			paced.Charge(Spending{Requests: 100, Bad: right / price, Allowed: 1, Price: price, Elapsed: time.Minute})
		}
		if math.Abs(paced.Price()/right-1) > 0.05 || math.Abs(paced.Left()) > 0.02 {
			t.Errorf("the price is %.1f with %.3f of the budget left; want %g", paced.Price(), paced.Left(), right)
		}
	}
}
