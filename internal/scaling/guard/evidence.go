package guard

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// evidenceStep is how far past what pods have carried a scale-down may go. It takes five pods to four, and ten past the HPA's tolerance.
const evidenceStep = 1.25

// provingTime is how long pods must carry more, and keep the objective, before the next step.
const provingTime = 10 * time.Minute

// Evidence forbids a scale-down to a load a pod that is far past what real pods have carried well.
// It counts requests and not CPU, so it holds when a release or a resize changes what CPU means.
type Evidence struct {
	// carried is in requests a second for one pod. It fades with the budget's period.
	carried float64
	// above is the time that pods have done well above that, and requests what each served meanwhile.
	above    time.Duration
	requests float64
}

// Watch takes a reading of the real fleet. Pods do well while at most this share of requests are bad.
func (e *Evidence) Watch(r *reading.Reading, share float64) {
	if !r.HasRates() {
		return
	}
	e.carried *= 1 - r.Elapsed.Seconds()/(4*budget.Period.Seconds())
	// One bad request in the window says nothing.
	rate, well := r.Rate/r.RatePods, r.Bad <= share*r.Rate+1/r.RatesWindow.Seconds()
	if rate <= e.carried || !well {
		return
	}
	if e.carried > 0 {
		rate = min(rate, 2*e.carried)
	}
	e.above, e.requests = e.above+r.Elapsed, e.requests+rate*r.Elapsed.Seconds()
	if e.above >= provingTime {
		e.carried, e.above, e.requests = e.requests/e.above.Seconds(), 0, 0
	}
}

// Apply applies the rule. Until it has evidence of its own it takes the baseline's count, since its owner runs there.
func (e *Evidence) Apply(v *Verdict, load float64, current, baseline int) {
	floor := baseline
	if e.carried > 0 {
		floor = podsFor(load / e.carried / evidenceStep)
	}
	v.raise(min(floor, current), policy.GuardEvidence, "fewer pods would each take far more requests than any has been seen to carry well")
}

// Ceiling keeps pods under the baseline's CPU target when there is no objective, since nothing could show harm past it.
type Ceiling struct {
	// Proposal is the baseline's for the steered fleet, before its window.
	Proposal int
}

// Apply applies the rule.
func (c Ceiling) Apply(v *Verdict) {
	v.raise(c.Proposal, policy.GuardEvidence, "with no objective, pods are not driven past the baseline's CPU target")
}
