package budget

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// burnSpan is the time constant of the burn rate.
	burnSpan = time.Hour
	// A budget is overspent once it is overspentBy times spent, on at least fewestBad requests and burnSpan of traffic.
	overspentBy, fewestBad = 1.1, 10
)

// Ledger counts every request of the last Period, whatever made it bad.
type Ledger struct {
	// span is the time that requests and bad cover, in seconds.
	requests, bad, span float64
	// recentRequests and recentBad are exponential moving sums.
	recentRequests, recentBad float64
}

// Add counts an interval.
func (l *Ledger) Add(requests, bad float64, elapsed time.Duration) {
	kept := keptOf(l.span, elapsed.Seconds())
	l.requests, l.bad, l.span = kept*l.requests+requests, kept*l.bad+bad, kept*l.span+elapsed.Seconds()
	kept = 1 - elapsed.Seconds()/burnSpan.Seconds()
	l.recentRequests, l.recentBad = kept*l.recentRequests+requests, kept*l.recentBad+bad
}

// Left is the unspent share of the budget, given the share of requests that may be bad.
func (l *Ledger) Left(share float64) float64 { return left(l.bad, share*l.requests) }

func left(bad, allowed float64) float64 {
	if allowed <= 0 {
		return 1
	}
	return min(max(1-bad/allowed, -100), 1)
}

// Overspent is true when the budget is spent beyond what chance would explain.
func (l *Ledger) Overspent(share float64) bool {
	return l.span >= burnSpan.Seconds() && l.bad >= fewestBad && l.bad > overspentBy*share*l.requests
}

// BurnRate is about the last hour's bad share, in budgets.
func (l *Ledger) BurnRate(share float64) float64 {
	if l.recentRequests < 1 {
		return 0
	}
	return l.recentBad / l.recentRequests / share
}

// Save returns the stored form.
func (l *Ledger) Save() state.Ledger {
	return state.Ledger{Requests: l.requests, Bad: l.bad, Span: l.span, RecentRequests: l.recentRequests, RecentBad: l.recentBad}
}

// Restore is the inverse of Save.
func (l *Ledger) Restore(s state.Ledger) {
	*l = Ledger{requests: s.Requests, bad: s.Bad, span: s.Span, recentRequests: s.RecentRequests, recentBad: s.RecentBad}
}
