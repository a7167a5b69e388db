// Package budget keeps an error budget. Its Pacer finds the Lagrange multiplier, here called the price,
// at which minimising pods plus priced bad requests stays within the budget. Its Ledger is the account that people see.
package budget

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// Period is how long the budget remembers.
const Period = 7 * 24 * time.Hour

// A worth is a price times the share of requests that may be bad: the pods, for each pod of load, that the whole budget is worth.
const (
	// A policy starts at firstWorth, which suits noisy traffic; that weighs as much as firstWeight of its own record.
	firstWorth = 0.2
	// leastWorth is less than the steepest curve needs, and near enough to come back from.
	leastWorth = 0.02
	// mostWorth keeps an impossible objective from buying the whole cluster.
	mostWorth = 20.0
	// A debt is repaid over about repayShare of the period.
	repayShare = 0.4
	// youngShare of the whole budget is added to a young account, which has little to judge a debt by.
	youngShare = 0.05
	// The budget is spent at between these multiples of its even pace.
	slowestPace, fastestPace = 0.2, 1.5
	// The reserve is a share of the budget, from leastReserve to mostReserve. It holds reserveLumps of the
	// worst lump on record, or reserveOverloads of one that could come, whichever is more.
	leastReserve, mostReserve      = 0.1, 0.7
	reserveLumps, reserveOverloads = 1.5, 0.4
	// What an algorithm expects is corrected by what happened, within these factors.
	leastBias, mostBias = 0.5, 2.0
	// A lump is a one-off while the budget has room for spareLumps more.
	spareLumps = 3.0
	// A lump teaches the bias only up to largestLesson of the budget. The debt answers for the rest.
	largestLesson = 0.1
)

const (
	firstWeight = time.Hour
	// The going price remembers ageMemory of the policy's age, up to priceMemory.
	ageMemory, priceMemory = 0.4, 36 * time.Hour
	// Failures at over lumpRate times the budget's pace are a lump.
	lumpRate = 3.0
)

// Pacer finds the price of bad requests at which a budget is spent, less a reserve.
type Pacer struct {
	// paid is the sum of bad requests times the worth then, and allowed that of the bad requests allowed.
	// Bad requests fall about in proportion as the price rises, so their ratio is the going worth.
	paid, allowed float64
	// happened and expected are sums of bad requests, over the times when the algorithm said what it expected.
	happened, expected float64
	// debt is the bad requests beyond those allowed, budget all those allowed, and requests all requests.
	debt, budget, requests float64
	// span is the time that budget covers, and age the time that there has been a price, in seconds.
	span, age float64
	// lump is the bad requests of the present run of failures, and worstLump those of the worst lately.
	lump, worstLump float64
}

// Spending is one interval's account, in requests.
type Spending struct {
	Requests, Bad, Allowed float64
	// Expected is the bad requests that the algorithm foresaw; 0 if it does not say.
	Expected float64
	// Worth is the one in force; 0 if it did not set the count.
	Worth   float64
	Elapsed time.Duration
}

// Charge adds an interval to the account, whose sums decay exponentially.
func (p *Pacer) Charge(spent Spending) {
	seconds := spent.Elapsed.Seconds()
	kept := keptOf(p.span, seconds)
	p.debt, p.budget = kept*p.debt+spent.Bad-spent.Allowed, kept*p.budget+spent.Allowed
	p.requests, p.span = kept*p.requests+spent.Requests, kept*p.span+seconds
	p.lump = max(0, p.lump+spent.Bad-lumpRate*spent.Allowed)
	p.worstLump = max(p.lump, kept*p.worstLump)
	if spent.Worth > 0 && p.budget > 0 && !p.oneOff() {
		p.learnPrice(spent)
	}
}

// keptOf is the share of an account that outlasts an interval. Nothing is forgotten until it covers the whole period.
func keptOf(span, seconds float64) float64 { return min(1, Period.Seconds()/(span+seconds)) }

func (p *Pacer) learnPrice(spent Spending) {
	seconds := spent.Elapsed.Seconds()
	p.age += seconds
	// A young policy improves quickly, so it forgets quickly.
	memory := min(firstWeight.Seconds()+ageMemory*p.age, priceMemory.Seconds())
	bad := spent.Bad
	if p.lump > largestLesson*p.whole() {
		bad = min(bad, max(spent.Expected, spent.Allowed))
	}
	if spent.Expected > 0 {
		// Failures come in lumps. What was expected is as large in the long run, and far steadier.
		kept := 1 - seconds/(3*memory)
		p.happened, p.expected = kept*p.happened+bad, kept*p.expected+spent.Expected
		doubt := p.allowed/2 + spent.Expected
		bad = spent.Expected * min(max((p.happened+doubt)/(p.expected+doubt), leastBias), mostBias)
	}
	kept := 1 - seconds/memory
	p.allowed = kept*p.allowed + spent.Allowed
	p.paid = min(max(0, kept*p.paid+bad*spent.Worth), p.allowed*mostWorth)
}

// oneOff is true when a single lump is all that is amiss, and the budget has room for more. The going worth then stands still:
// the forecast now fears another, but it takes a second to show that they recur, and to make pods against them worth their cost.
func (p *Pacer) oneOff() bool {
	return p.worstLump > p.debt && p.worstLump > p.budget/4 && p.LumpsLeft() > spareLumps
}

// whole is the budget of a whole period, in requests.
func (p *Pacer) whole() float64 { return p.budget * Period.Seconds() / p.span }

// Worth is the price to plan with, times the share of requests that may be bad.
// overload is the share of the budget that a lump could take, even if none has yet.
func (p *Pacer) Worth(overload float64) float64 {
	going := firstWorth
	if p.allowed > 0 {
		trust := p.age / (p.age + firstWeight.Seconds())
		going += trust * (p.paid/p.allowed - going)
	}
	return min(max(going/p.pace(overload), leastWorth), mostWorth)
}

// pace is how fast to spend, where 1 is evenly. A debt slows it, and so does the reserve, which builds over the first period.
func (p *Pacer) pace(overload float64) float64 {
	if p.budget <= 0 {
		return 1
	}
	reserve := min(leastReserve+max(reserveLumps*p.worstLump/p.whole(), reserveOverloads*overload), mostReserve) * min(1, repayShare+p.span/Period.Seconds())
	owed := (p.debt/p.whole() + reserve) / repayShare
	// A debt that no one lump explains will go on growing, so it is judged against the budget so far, not the whole.
	owed += max(0, p.debt-p.worstLump) / (p.budget + p.whole()*youngShare)
	return min(max(math.Exp(-owed), slowestPace), fastestPace)
}

// LumpsLeft is how many more lumps as bad as the worst would fit in the period's budget.
func (p *Pacer) LumpsLeft() float64 {
	if p.budget <= 0 || p.worstLump <= 0 {
		return math.Inf(1)
	}
	return max(0, p.whole()-p.budget-p.debt) / p.worstLump
}

// Left is the unspent share of the budget so far.
func (p *Pacer) Left() float64 { return left(p.debt+p.budget, p.budget) }

// AllowedShare is the share of requests that have been allowed to be bad, if there have been any.
func (p *Pacer) AllowedShare() (share float64, known bool) {
	return p.budget / p.requests, p.budget > 0
}

// Rescale follows a change of objective by this factor, as if the new one had always applied and been kept as well.
func (p *Pacer) Rescale(factor float64) {
	p.lump, p.worstLump = factor*p.lump, factor*p.worstLump
	p.allowed, p.budget, p.debt = factor*p.allowed, factor*p.budget, factor*p.debt
	p.paid, p.happened, p.expected = factor*p.paid, factor*p.happened, factor*p.expected
}

// Settle closes the account, for another fleet. It keeps the going worth, unless that is less than a new policy's.
func (p *Pacer) Settle() {
	p.debt, p.budget, p.requests, p.span, p.lump, p.worstLump = 0, 0, 0, 0, 0, 0
	p.paid = max(p.paid, firstWorth*p.allowed)
}

// Save returns the stored form.
func (p *Pacer) Save() state.Pacer {
	return state.Pacer{
		Paid: p.paid, Allowed: p.allowed, Happened: p.happened, Expected: p.expected, Debt: p.debt, Budget: p.budget,
		Requests: p.requests, Span: p.span, Age: p.age, Lump: p.lump, WorstLump: p.worstLump,
	}
}

// Restore is the inverse of Save.
func (p *Pacer) Restore(s state.Pacer) {
	*p = Pacer{
		paid: s.Paid, allowed: s.Allowed, happened: s.Happened, expected: s.Expected, debt: s.Debt, budget: s.Budget,
		requests: s.Requests, span: s.Span, age: s.Age, lump: s.Lump, worstLump: s.WorstLump,
	}
}
