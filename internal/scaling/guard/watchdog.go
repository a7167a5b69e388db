package guard

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/budget"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// Bad requests beyond burnRate budgets fill a leaky bucket, which holds burnShare of the period's budget and at least fewestBad.
const burnRate, burnShare, fewestBad = 2.0, 0.01, 10.0

const (
	// With no objective, longestSaturation of a fleet that is smaller than the baseline's is plainly worse.
	longestSaturation = 2 * time.Minute
	// A fleet costs far more at costRatio times the baseline's, over about costSpan.
	costRatio, costSpan = 2.0, 3 * time.Hour
	// A baseline has needed more pods if its own were ever this many times as busy as its target.
	hotBaseline = 1.5
	// fallBackTime is how long the baseline's count is kept after the cause has gone.
	fallBackTime = 10 * time.Minute
)

// Cause is why a policy has fallen back.
type Cause int

// The causes.
const (
	NoCause Cause = iota
	Burning
	Saturated
	Costly
)

func (c Cause) String() string {
	switch c {
	case Burning:
		return "the budget is burning fast, so running at least the baseline's count"
	case Saturated:
		return "the pods stayed saturated where the baseline would have more, so running at least its count"
	case Costly:
		return "it ran over twice the pods of a baseline that would have coped, so running the baseline's count"
	default:
		return ""
	}
}

// Watchdog falls back on the baseline when a policy does badly. It reads raw signals, and shares no model with the learner.
type Watchdog struct {
	// bucket is in bad requests, and rate is the running mean of requests a second.
	bucket, rate float64
	saturated    time.Duration
	// pods and baselinePods are running means of the counts.
	pods, baselinePods float64
	// troubled is how much longer spare pods are excused by an overload.
	troubled time.Duration
	// left is how much longer the fall-back lasts.
	cause Cause
	left  time.Duration
}

// WatchdogInput is what Watchdog judges by.
type WatchdogInput struct {
	Reading *reading.Reading
	// Budget is the share of requests that may be bad; 0 without an objective.
	Budget                           float64
	Current, Baseline, BaselineReady int
	// BaselineCPU is the use of the baseline's pods, as a share of their request.
	BaselineCPU float64
	// BaselineLate is true when a queue's messages would be late on the baseline's pods.
	BaselineLate bool
}

// Watch takes a reading of the real fleet.
func (w *Watchdog) Watch(in WatchdogInput) {
	r := in.Reading
	w.left, w.troubled = max(0, w.left-r.Step), max(0, w.troubled-r.Step)
	burning, saturated := w.burning(in), w.staysSaturated(in)
	if r.Bad > service.OverloadedShare*r.Rate || burning || r.Saturated || in.BaselineLate || in.BaselineCPU > hotBaseline*r.Target {
		w.troubled = budget.Period
	}
	costly := w.costly(in)
	switch {
	case burning:
		w.cause, w.left = Burning, fallBackTime
	case saturated:
		w.cause, w.left = Saturated, fallBackTime
	case costly:
		w.cause, w.left = Costly, fallBackTime
	case w.left == 0 || (w.cause == Costly && w.troubled > 0):
		w.cause = NoCause
	}
}

func (w *Watchdog) burning(in WatchdogInput) bool {
	r, allowed := in.Reading, in.Budget
	if !r.HasRates() {
		return false
	}
	seconds := r.Elapsed.Seconds()
	if w.rate == 0 {
		w.rate = r.Rate
	}
	w.rate += seconds / costSpan.Seconds() * (r.Rate - w.rate)
	size := max(fewestBad, burnShare*allowed*w.rate*budget.Period.Seconds())
	excess := (r.Bad - min(burnRate*allowed, (1+allowed)/2)*r.Rate) * seconds
	if excess > 0 && w.cause != Burning && r.Ready >= in.BaselineReady {
		// The baseline would have failed these too, so going back to it is no cure.
		return false
	}
	w.bucket = min(max(w.bucket+excess, 0), size)
	return w.bucket >= size
}

func (w *Watchdog) staysSaturated(in WatchdogInput) bool {
	r := in.Reading
	switch {
	case in.Budget > 0 || !r.HasCPU():
	case r.Saturated && in.Current < in.Baseline:
		w.saturated += r.Elapsed
		return w.saturated >= longestSaturation
	default:
		w.saturated = max(0, w.saturated-r.Elapsed/4)
	}
	return false
}

func (w *Watchdog) costly(in WatchdogInput) bool {
	gain := in.Reading.Step.Seconds() / costSpan.Seconds()
	w.pods += gain * (float64(in.Current) - w.pods)
	w.baselinePods += gain * (float64(in.Baseline) - w.baselinePods)
	return w.troubled == 0 && w.pods > costRatio*w.baselinePods+1
}

// Cause is NoCause unless the policy has fallen back.
func (w *Watchdog) Cause() Cause { return w.cause }

// Apply applies the rule.
func (w *Watchdog) Apply(v *Verdict, rules *hpa.Rules, current, baseline int) {
	if w.cause == NoCause {
		return
	}
	if w.cause == Costly {
		v.Replicas = 0
	}
	v.raise(rules.Reaching(current, baseline), policy.GuardFallBack, w.cause.String())
}
