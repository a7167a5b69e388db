// Package budget paces an error budget: it finds the Lagrange multiplier, here called the price,
// at which minimising pods plus priced bad requests just spends the budget.
package budget

import (
	"cmp"
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// FirstPrice suits a service whose failures grow e-fold with each 5% of load; it weighs as much as firstWeight of traffic.
	FirstPrice, firstWeight = 8.0, time.Hour
	// LeastPrice is where it would start to pay to drop traffic. A price that is one of several may fall to slackPrice.
	LeastPrice, slackPrice = 1.4, 0.02
	// mostWorth caps the price where the whole budget is worth this many pods for each pod of load,
	// so that an impossible objective cannot buy the whole cluster.
	mostWorth, lowestCap, highestCap = 3.0, 30.0, 5000.0
	// Load counts as bursts where a typical request meets over burstiness times the mean.
	burstiness = 2
	// Period is how long the budget remembers.
	Period = 7 * 24 * time.Hour
	// The going price remembers ageMemory of the policy's age, up to priceMemory.
	ageMemory, priceMemory = 0.4, 36 * time.Hour
	// A debt is repaid over about repayTime. With mostRaise, that keeps one incident from idling pods for days.
	repayTime = 20 * time.Hour
	// Debt and credit move the price by at most these factors.
	mostRaise, mostCut = 4.0, 3.0
	// Failures at over lumpRate times the budget's pace are a lump. The worst may come again, so
	// what it cost beyond smallLump of a week's budget is kept in reserve, up to mostReserve.
	lumpRate, smallLump, mostReserve = 3.0, 0.04, 0.25
	// mostBias is how far an algorithm's expectation is raised by what happened.
	mostBias = 2.0
)

// Pacer finds the price of bad requests at which a budget is just spent.
type Pacer struct {
	// paid is the sum of bad requests times the price then, and allowed that of the bad requests allowed.
	// Bad requests fall about in proportion as the price rises, so their ratio is the going price.
	paid, allowed float64
	// happened and expected are sums of bad requests, over the times when the algorithm said what it expected.
	happened, expected float64
	// debt is the bad requests beyond those allowed, budget all those allowed, and requests all requests.
	debt, budget, requests float64
	// crowding is the sum, over requests, of the rate that each met.
	crowding float64
	// span is the time that budget covers, and age the time that there has been a price, in seconds.
	span, age float64
	// lump is the bad requests of the present run of failures, and worstLump those of the worst lately.
	lump, worstLump float64
	// start is the price to begin from; 0 for FirstPrice.
	start float64
}

// Spending is one interval's account, in requests.
type Spending struct {
	Requests, Bad, Allowed float64
	// Expected is the bad requests that the algorithm foresaw; 0 if it does not say.
	Expected float64
	// Price is the one in force; 0 if the price did not set the count.
	Price   float64
	Elapsed time.Duration
}

// Charge adds an interval to the account, whose sums decay exponentially.
func (p *Pacer) Charge(spent Spending) {
	seconds := spent.Elapsed.Seconds()
	// Nothing is forgotten until the account covers the objective's whole week.
	kept := min(1, Period.Seconds()/(p.span+seconds))
	p.debt, p.budget, p.span = kept*p.debt+spent.Bad-spent.Allowed, kept*p.budget+spent.Allowed, kept*p.span+seconds
	p.requests = kept*p.requests + spent.Requests
	if seconds > 0 {
		p.crowding = kept*p.crowding + spent.Requests*spent.Requests/seconds
	}
	if spent.Price == 0 {
		return
	}
	p.age += seconds
	p.lump = max(0, p.lump+spent.Bad-lumpRate*spent.Allowed)
	p.worstLump = max(p.lump, kept*p.worstLump)
	// A young policy improves quickly, so it forgets quickly.
	memory := firstWeight.Seconds() + ageMemory*p.age
	bad := spent.Bad
	if spent.Expected > 0 {
		// Failures come in lumps. What was expected is as large in the long run, and far steadier.
		kept = 1 - seconds/min(2*memory, 2*priceMemory.Seconds())
		p.happened, p.expected = kept*p.happened+spent.Bad, kept*p.expected+spent.Expected
		doubt := p.allowed/6 + spent.Expected
		// One incident must not go on raising the price long after it; the debt answers for that.
		p.happened = min(p.happened, mostBias*(p.expected+doubt)-doubt)
		bad = spent.Expected * (p.happened + doubt) / (p.expected + doubt)
	}
	kept = 1 - seconds/min(memory, priceMemory.Seconds())
	p.allowed = kept*p.allowed + spent.Allowed
	p.paid = min(kept*p.paid+bad*spent.Price, p.allowed*p.mostPrice())
}

func (p *Pacer) mostPrice() float64 {
	if p.budget <= 0 {
		return lowestCap
	}
	// Bursts need a fleet for the load that a typical request meets, however small the mean is.
	busy := max(p.requests, p.crowding*p.span/p.requests/burstiness)
	return min(max(mostWorth*busy/p.budget, lowestCap), highestCap)
}

// Price is the price to plan with.
func (p *Pacer) Price() float64 { return max(p.RawPrice(), LeastPrice) }

// RawPrice is Price without its floor, for one of several that are added up.
func (p *Pacer) RawPrice() float64 {
	going := cmp.Or(p.start, FirstPrice)
	if p.allowed <= 0 || p.budget <= 0 {
		return going
	}
	trust := p.age / (p.age + firstWeight.Seconds())
	going += trust * (p.paid/p.allowed - going)
	// A young policy has little to spread a debt over, but also little to judge by.
	horizon := min(p.span+repayTime.Seconds()/2, repayTime.Seconds())
	weekly := p.budget * Period.Seconds() / p.span
	reserve := min(max(0, p.worstLump-smallLump*weekly), mostReserve*p.budget)
	owed := (p.debt + reserve) / (p.budget * horizon / p.span)
	return min(max(going*min(max(math.Exp(owed), 1/mostCut), mostRaise), slackPrice), p.mostPrice())
}

// LimitEarlyRise slows the first rise of a price whose budget comes in lumps too: until
// some have come, one failure would look like a vast overspend.
func (p *Pacer) LimitEarlyRise() {
	const firstRise, growthTime = 2, 6 * time.Hour
	p.paid = min(p.paid, p.allowed*p.start*firstRise*math.Exp(min(p.age/growthTime.Seconds(), 10)))
}

// Left is the unspent share of the budget.
func (p *Pacer) Left() float64 {
	if p.budget <= 0 {
		return 1
	}
	return min(max(-p.debt/p.budget, -100), 1)
}

// AllowedShare is the share of requests that have been allowed to be bad, if there have been any.
func (p *Pacer) AllowedShare() (share float64, known bool) {
	return p.budget / p.requests, p.requests > 0
}

// StartFrom sets the price to begin from.
func (p *Pacer) StartFrom(price float64) { p.start = price }

// Forget keeps the going price, as one to begin from, and none of the debt.
func (p *Pacer) Forget() { *p = Pacer{start: p.RawPrice()} }

// Save returns the stored form.
func (p *Pacer) Save() state.Pacer {
	return state.Pacer{
		Paid: p.paid, Allowed: p.allowed, Happened: p.happened, Expected: p.expected, Debt: p.debt, Budget: p.budget, Requests: p.requests,
		Crowding: p.crowding, Span: p.span, Age: p.age, Lump: p.lump, WorstLump: p.worstLump, Start: p.start,
	}
}

// Restore is the inverse of Save.
func (p *Pacer) Restore(s state.Pacer) {
	*p = Pacer{
		paid: s.Paid, allowed: s.Allowed, happened: s.Happened, expected: s.Expected, debt: s.Debt, budget: s.Budget, requests: s.Requests,
		crowding: s.Crowding, span: s.Span, age: s.Age, lump: s.Lump, worstLump: s.WorstLump, start: s.Start,
	}
}
