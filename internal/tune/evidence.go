package tune

import "slices"

const (
	// A size fails once this many runs of one payload, and this share of them, have crashed or hung.
	// Less than that is the odd error of a function that would fail so at any size.
	failuresToMark     = 2
	failureShareToMark = 0.2
	// shortestMs keeps the logarithm of a duration finite.
	shortestMs = 0.01
)

// evidence is every trial at one size.
type evidence struct {
	payloads [][]trial
	// fullTimeout tells a hang from a run that a shorter timeout cut off, which is no fault of the size.
	fullTimeout int
	// recorded is how many different runs there are, or 0 for no end of them. seen counts those that were not cut off.
	recorded, seen int
}

// add leaves out a recorded run that is dealt again, which shows nothing new.
func (e *evidence) add(done trial) {
	if e.exhausted() {
		return
	}
	e.payloads[done.payload] = append(e.payloads[done.payload], done)
	if done.Outcome != TimedOut || e.failed(done) {
		e.seen++
	}
}

func (e *evidence) exhausted() bool { return e.recorded > 0 && e.seen >= e.recorded }

func (e *evidence) all() []trial { return slices.Concat(e.payloads...) }

func (e *evidence) tried() bool {
	return slices.ContainsFunc(e.payloads, func(trials []trial) bool { return len(trials) > 0 })
}

func (e *evidence) failed(done trial) bool {
	if done.Outcome == TimedOut {
		return done.TimeoutSeconds >= e.fullTimeout
	}
	return done.Outcome != Succeeded && done.Outcome != Unmeasured
}

// open is true while another run could show something.
func (e *evidence) open() bool { return e.failure() == "" && !e.exhausted() }

// failure is why the size cannot be used, or empty.
func (e *evidence) failure() Outcome {
	var verdict Outcome
	for _, trials := range e.payloads {
		var failures int
		var last Outcome
		for _, done := range trials {
			if done.Outcome == OutOfMemory || done.Outcome.refused() {
				return done.Outcome
			}
			if e.failed(done) {
				failures, last = failures+1, done.Outcome
			}
		}
		if failures >= failuresToMark && float64(failures) >= failureShareToMark*float64(len(trials)) {
			verdict = last
		}
	}
	return verdict
}

// durations are one payload's warm durations in ms, ascending, or its cold ones if it has no others.
func (e *evidence) durations(payload int) []float64 {
	var warm, cold []float64
	for _, done := range e.payloads[payload] {
		switch {
		case done.Outcome != Succeeded:
		case done.Cold:
			cold = append(cold, max(done.DurationMs, shortestMs))
		default:
			warm = append(warm, max(done.DurationMs, shortestMs))
		}
	}
	if len(warm) == 0 {
		warm = cold
	}
	if len(warm) == 0 {
		return nil
	}
	slices.Sort(warm)
	// A run that was cut off later than the typical run ends belongs to the tail. Without it the size would look faster.
	typical := median(warm)
	for _, done := range e.payloads[payload] {
		if done.Outcome == TimedOut && done.TimeoutMs() >= typical {
			warm = append(warm, done.TimeoutMs())
		}
	}
	slices.Sort(warm)
	return warm
}

// measurements counts the durations. It is 0 until every payload has one.
func (e *evidence) measurements() int {
	var count int
	for payload := range e.payloads {
		durations := e.durations(payload)
		if len(durations) == 0 {
			return 0
		}
		count += len(durations)
	}
	return count
}

func median(ascending []float64) float64 {
	return (ascending[(len(ascending)-1)/2] + ascending[len(ascending)/2]) / 2
}
