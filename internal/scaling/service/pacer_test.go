package service

import (
	"math"
	"testing"
	"time"
)

func TestAnEarlyDebtIsOwedInFullAllWeek(t *testing.T) {
	var account pacer
	account.charge(spending{requests: 1000, bad: 510, allowed: 10, elapsed: time.Hour})
	for range 7*24 - 1 {
		account.charge(spending{requests: 1000, bad: 10, allowed: 10, elapsed: time.Hour})
	}
	if want := -500.0 / (7 * 24 * 10); math.Abs(account.left()-want) > 1e-9 {
		t.Errorf("after a week, %g of the budget is left; want %g", account.left(), want)
	}
	for range 4 * 7 * 24 {
		account.charge(spending{requests: 1000, bad: 10, allowed: 10, elapsed: time.Hour})
	}
	if account.left() < -0.01 {
		t.Errorf("a month on, %g of the budget is left", account.left())
	}
}

func TestThePriceMayGoHigherForBursts(t *testing.T) {
	for period, want := range map[int]float64{1: 100, 2: 100, 10: 500} {
		var account pacer
		for minute := range 100 {
			spent := spending{elapsed: time.Minute}
			if minute%period == 0 {
				spent.requests, spent.allowed = 1000, 30
			}
			account.charge(spent)
		}
		if got := account.mostPrice(); math.Abs(got-want) > 1e-6 {
			t.Errorf("with load one minute in %d, the cap is %g; want %g", period, got, want)
		}
	}
}

func TestPacerFindsThePriceThatSpendsTheBudget(t *testing.T) {
	for _, right := range []float64{3, 8, 100} {
		var paced pacer
		for range 7 * 24 * 60 {
			price := paced.price()
			paced.charge(spending{requests: 100, bad: right / price, allowed: 1, price: price, elapsed: time.Minute})
		}
		if math.Abs(paced.price()/right-1) > 0.05 || math.Abs(paced.left()) > 0.02 {
			t.Errorf("the price is %.1f with %.3f of the budget left; want %g", paced.price(), paced.left(), right)
		}
	}
}
