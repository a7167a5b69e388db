package service

import (
	"cmp"
	"math"
	"time"
)

const (
	// firstPrice suits a service whose failures grow e-fold with each 5% of load; it weighs as much as firstWeight of traffic.
	firstPrice, firstWeight = 8.0, time.Hour
	// Under leastPrice it would pay to drop traffic. A price that is one of several may fall to slackPrice.
	leastPrice, slackPrice = 1.4, 0.02
	// mostWorth caps the price where the whole budget is worth this many pods for each pod of load,
	// so that an impossible objective cannot buy the whole cluster.
	mostWorth, lowestCap, highestCap = 3.0, 30.0, 5000.0
	// Load counts as bursts where a typical request meets over burstiness times the mean.
	burstiness = 2
	// The going price remembers ageMemory of the policy's age, up to priceMemory; the budget remembers debtMemory.
	ageMemory, priceMemory, debtMemory = 0.4, 36 * time.Hour, 7 * 24 * time.Hour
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

// pacer finds the price of bad requests at which a budget is just spent.
type pacer struct {
	// Paid is the sum of bad requests times the price then, and Allowed that of the bad requests allowed.
	// Bad requests fall about in proportion as the price rises, so their ratio is the going price.
	Paid, Allowed float64
	// Happened and Expected are sums of bad requests, over the times when the algorithm said what it expected.
	Happened, Expected float64
	// Debt is the bad requests beyond those allowed, Budget all those allowed, and Requests all requests.
	Debt, Budget, Requests float64
	// Crowding is the sum, over requests, of the rate that each met.
	Crowding float64
	// Span is the time that Budget covers, and Age the time that there has been a price, in seconds.
	Span, Age float64
	// Lump is the bad requests of the present run of failures, and WorstLump those of the worst lately.
	Lump, WorstLump float64
	// Start is the price to begin from; 0 for firstPrice.
	Start float64
}

// spending is one interval's account, in requests.
type spending struct {
	requests, bad, allowed float64
	// expected is the bad requests that the algorithm foresaw; 0 if it does not say.
	expected float64
	// price is the one in force; 0 if the price did not set the count.
	price   float64
	elapsed time.Duration
}

func (p *pacer) charge(spent spending) {
	seconds := spent.elapsed.Seconds()
	// Nothing is forgotten until the account covers the objective's whole week.
	kept := min(1, debtMemory.Seconds()/(p.Span+seconds))
	p.Debt, p.Budget, p.Span = kept*p.Debt+spent.bad-spent.allowed, kept*p.Budget+spent.allowed, kept*p.Span+seconds
	p.Requests = kept*p.Requests + spent.requests
	if seconds > 0 {
		p.Crowding = kept*p.Crowding + spent.requests*spent.requests/seconds
	}
	if spent.price == 0 {
		return
	}
	p.Age += seconds
	p.Lump = max(0, p.Lump+spent.bad-lumpRate*spent.allowed)
	p.WorstLump = max(p.Lump, kept*p.WorstLump)
	// A young policy improves quickly, so it forgets quickly.
	memory := firstWeight.Seconds() + ageMemory*p.Age
	bad := spent.bad
	if spent.expected > 0 {
		// Failures come in lumps. What was expected is as large in the long run, and far steadier.
		kept = 1 - seconds/min(2*memory, 2*priceMemory.Seconds())
		p.Happened, p.Expected = kept*p.Happened+spent.bad, kept*p.Expected+spent.expected
		doubt := p.Allowed/6 + spent.expected
		// One incident must not go on raising the price long after it; the debt answers for that.
		p.Happened = min(p.Happened, mostBias*(p.Expected+doubt)-doubt)
		bad = spent.expected * (p.Happened + doubt) / (p.Expected + doubt)
	}
	kept = 1 - seconds/min(memory, priceMemory.Seconds())
	p.Allowed = kept*p.Allowed + spent.allowed
	p.Paid = min(kept*p.Paid+bad*spent.price, p.Allowed*p.mostPrice())
}

func (p *pacer) mostPrice() float64 {
	if p.Budget <= 0 {
		return lowestCap
	}
	// Bursts need a fleet for the load that a typical request meets, however small the mean is.
	busy := max(p.Requests, p.Crowding*p.Span/p.Requests/burstiness)
	return min(max(mostWorth*busy/p.Budget, lowestCap), highestCap)
}

func (p *pacer) price() float64 { return max(p.rawPrice(), leastPrice) }

func (p *pacer) rawPrice() float64 {
	going := cmp.Or(p.Start, firstPrice)
	if p.Allowed <= 0 || p.Budget <= 0 {
		return going
	}
	trust := p.Age / (p.Age + firstWeight.Seconds())
	going += trust * (p.Paid/p.Allowed - going)
	// A young policy has little to spread a debt over, but also little to judge by.
	horizon := min(p.Span+repayTime.Seconds()/2, repayTime.Seconds())
	weekly := p.Budget * debtMemory.Seconds() / p.Span
	reserve := min(max(0, p.WorstLump-smallLump*weekly), mostReserve*p.Budget)
	owed := (p.Debt + reserve) / (p.Budget * horizon / p.Span)
	return min(max(going*min(max(math.Exp(owed), 1/mostCut), mostRaise), slackPrice), p.mostPrice())
}

// restrain slows the first rise of a price whose budget comes in lumps too: until
// some have come, one failure would look like a vast overspend.
func (p *pacer) restrain() {
	const firstRise, growthTime = 2, 6 * time.Hour
	p.Paid = min(p.Paid, p.Allowed*p.Start*firstRise*math.Exp(min(p.Age/growthTime.Seconds(), 10)))
}

// left is the unspent share of the budget.
func (p *pacer) left() float64 {
	if p.Budget <= 0 {
		return 1
	}
	return min(max(-p.Debt/p.Budget, -100), 1)
}

// transplanted keeps the going price, lightly, and none of the debt.
func (p *pacer) transplanted() pacer { return pacer{Start: p.rawPrice()} }
