package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

var (
	errInvocationLimit = errors.New("invocation limit")
	errCostLimit       = errors.New("cost limit")
)

const (
	// spareRuns is how many cold or unmeasured runs a measurement tolerates before it moves on.
	spareRuns = 2
	// After this many unmeasured runs in a row, going on would spend the budget for nothing.
	mostUnmeasured = 10
)

// trial is an invocation with what was asked of it and what it cost.
type trial struct {
	Setting
	Invocation
	payload int
	cost    float64
}

// session is the only way from a strategy to the target, so the limits hold whatever a strategy does.
type session struct {
	target  Target
	subject Subject
	options Options
	// shares are the payloads' weights, adding up to 1.
	shares []float64

	trials []trial
	bySize map[int]*evidence
	spent  float64
	// episodes is the learning curve: an agent's episodes, or another strategy's visits.
	episodes []span
}

func newSession(target Target, options Options) *session {
	subject := target.Subject()
	shares := slices.Clone(subject.PayloadWeights)
	if len(shares) == 0 {
		shares = []float64{1}
	}
	floats.Scale(1/floats.Sum(shares), shares)
	s := &session{target: target, subject: subject, options: options, shares: shares, bySize: map[int]*evidence{}}
	for _, size := range subject.Sizes {
		s.bySize[size] = &evidence{payloads: make([][]trial, len(shares)), fullTimeout: subject.MaxTimeoutSeconds, recorded: subject.Recorded[size]}
	}
	return s
}

// invoke runs the function once, if even the dearest way that the run could end fits the limits.
func (s *session) invoke(ctx context.Context, setting Setting, payload int) (trial, error) {
	if err := ctx.Err(); err != nil {
		return trial{}, err
	}
	if len(s.trials) >= s.options.MaxInvocations {
		return trial{}, errInvocationLimit
	}
	// A shorter timeout bounds the cost. Halving changes it seldom, and each change is a cold start.
	for s.options.MaxCost > 0 && s.spent+s.subject.worstCost(setting, s.options.Goal.Prices) > s.options.MaxCost {
		setting.TimeoutSeconds /= 2
		if setting.TimeoutSeconds == 0 {
			return trial{}, errCostLimit
		}
	}
	invocation, err := s.target.Invoke(ctx, setting, payload)
	if err != nil {
		return trial{}, err
	}
	done := trial{Setting: setting, Invocation: invocation, payload: payload, cost: s.charge(setting, invocation)}
	s.trials = append(s.trials, done)
	s.bySize[setting.MemoryMB].add(done)
	s.spent += done.cost
	if s.options.Progress != nil {
		s.options.Progress(len(s.trials), len(s.trials)+s.remaining())
	}
	if s.allUnmeasured() {
		return done, fmt.Errorf("the last %d could not be measured: %s", mostUnmeasured, done.Detail)
	}
	return done, nil
}

func (s *session) allUnmeasured() bool {
	first := len(s.trials) - mostUnmeasured
	return first >= 0 && !slices.ContainsFunc(s.trials[first:], func(done trial) bool { return done.Outcome != Unmeasured })
}

func (s Subject) worstCost(setting Setting, prices Prices) float64 {
	return prices.Cost(setting.MemoryMB, setting.TimeoutMs()+s.MaxInitMs)
}

func (s *session) charge(setting Setting, invocation Invocation) float64 {
	if invocation.Outcome.refused() {
		return 0
	}
	billed := invocation.BilledMs
	if billed == 0 {
		billed = math.Ceil(invocation.DurationMs + invocation.InitMs)
	}
	return s.options.Goal.Prices.Cost(setting.MemoryMB, billed)
}

// remaining estimates how many more invocations the limits allow.
func (s *session) remaining() int {
	left := float64(s.options.MaxInvocations - len(s.trials))
	if s.options.MaxCost > 0 && s.spent > 0 {
		left = min(left, (s.options.MaxCost-s.spent)/s.spent*float64(len(s.trials)))
	}
	return int(max(left, 0))
}

// ranOut reports whether a size that may work has no recorded runs left.
func (s *session) ranOut() bool {
	return slices.ContainsFunc(s.subject.Sizes, func(size int) bool { return s.bySize[size].exhausted() && s.bySize[size].failure() == "" })
}

// measure invokes until a run is one that steady traffic would see: a warm start, or a failure.
func (s *session) measure(ctx context.Context, setting Setting, payload int) (trial, error) {
	for spare := spareRuns; ; spare-- {
		done, err := s.invoke(ctx, setting, payload)
		warmingUp := done.Outcome == Succeeded && done.Cold && !s.subject.AlwaysCold
		if err != nil || spare == 0 || !warmingUp && done.Outcome != Unmeasured {
			return done, err
		}
	}
}

// visit takes count measurements at a size, and more if some payload would go without. It leaves a size that fails or runs out.
func (s *session) visit(ctx context.Context, memoryMB, count int) error {
	known := s.bySize[memoryMB]
	setting := Setting{MemoryMB: memoryMB, TimeoutSeconds: s.subject.MaxTimeoutSeconds}
	for taken := 0; known.open(); taken++ {
		payload := s.nextPayload(memoryMB)
		if taken >= count && len(known.payloads[payload]) > 0 {
			break
		}
		if _, err := s.measure(ctx, setting, payload); err != nil {
			return err
		}
	}
	return nil
}

// nextPayload is the payload that is furthest behind its due at a size. Rare payloads are due more than their share,
// since they are often the ones that set the p95 or run out of memory; the estimates weight them back.
func (s *session) nextPayload(memoryMB int) int {
	next, least := 0, math.Inf(1)
	for payload, trials := range s.bySize[memoryMB].payloads {
		if served := float64(len(trials)) / math.Sqrt(s.shares[payload]); served < least {
			next, least = payload, served
		}
	}
	return next
}

// initialSizes are the sizes that every strategy measures first: the current one, then the baselines.
func (s *session) initialSizes() []int {
	var sizes []int
	for _, size := range []int{s.subject.Current.MemoryMB, s.subject.nearest(LargeBaselineMB), s.subject.nearest(SmallBaselineMB)} {
		if s.bySize[size] != nil && !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	return sizes
}
