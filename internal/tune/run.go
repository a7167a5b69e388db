package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Strategy names a way of choosing which settings to try.
type Strategy string

// The strategies.
const (
	Bayes     Strategy = "bayes"
	QLearning Strategy = "qlearning"
	DQN       Strategy = "dqn"
	Grid      Strategy = "grid"
)

var searches = map[Strategy]func(context.Context, *session) error{
	Bayes: searchBayes, QLearning: searchQLearning, DQN: searchDQN, Grid: searchGrid,
}

// Learns reports whether the strategy is a reinforcement-learning agent.
func (s Strategy) Learns() bool { return s == QLearning || s == DQN }

// DefaultInvocations is the budget that the strategy is built for.
func (s Strategy) DefaultInvocations() int {
	if s.Learns() {
		return 1000
	}
	return 100
}

// Options say what to look for, how, and what may be spent.
type Options struct {
	Strategy Strategy
	Goal     Goal
	// MaxInvocations counts every run, cold starts and failures included.
	MaxInvocations int
	// MaxCost is in dollars. 0 means no limit.
	MaxCost float64
	Seed    uint64
	// Progress, if set, is called after each invocation.
	Progress func(done, total int)
}

// Check reports the first option that cannot be used, by the name of its flag.
func (o Options) Check() error {
	if searches[o.Strategy] == nil {
		return fmt.Errorf("--strategy is %q; want bayes, qlearning, dqn or grid", o.Strategy)
	}
	if o.MaxInvocations < 1 {
		return fmt.Errorf("--max-invocations is %d; want 1 or more", o.MaxInvocations)
	}
	for _, amount := range []struct {
		flag  string
		value float64
	}{
		{"--max-cost", o.MaxCost}, {"--max-p95", o.Goal.MaxP95Ms},
		{"--price-gb-second", o.Goal.Prices.GBSecond}, {"--price-requests", o.Goal.Prices.MillionRequests},
	} {
		if !(amount.value >= 0) || math.IsInf(amount.value, 0) {
			return fmt.Errorf("%s is %g; want a finite number that is not negative", amount.flag, amount.value)
		}
	}
	return nil
}

// MostCost is the most that a run can spend on a subject.
func (o Options) MostCost(subject Subject) float64 {
	dearest := Setting{MemoryMB: subject.largest(), TimeoutSeconds: subject.MaxTimeoutSeconds}
	most := float64(o.MaxInvocations) * subject.worstCost(dearest, o.Goal.Prices)
	if o.MaxCost > 0 {
		return min(most, o.MaxCost)
	}
	return most
}

// Run tunes the target. A goal that nothing meets is a Result, not an error; see Result.Err.
func Run(ctx context.Context, target Target, options Options) (*Result, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	s := newSession(target, options)
	if len(s.subject.Sizes) == 0 || !slices.IsSorted(s.subject.Sizes) || s.subject.MaxTimeoutSeconds < 1 {
		return nil, fmt.Errorf("%s offers no settings to try", s.subject.Name)
	}
	err := searches[options.Strategy](ctx, s)
	switch {
	case err == nil && len(s.trials) < options.MaxInvocations && s.ranOut():
		return s.result(StoppedAtRecordingEnd)
	case err == nil && len(s.trials) < options.MaxInvocations:
		return s.result(StoppedSure)
	case err == nil || errors.Is(err, errInvocationLimit):
		return s.result(StoppedAtInvocationLimit)
	case errors.Is(err, errCostLimit) && len(s.trials) == 0:
		return nil, fmt.Errorf("--max-cost %g does not cover the most that one invocation could cost", options.MaxCost)
	case errors.Is(err, errCostLimit):
		return s.result(StoppedAtCostLimit)
	case ctx.Err() != nil:
		return nil, fmt.Errorf("interrupted after %s: %w", invocations(len(s.trials)), ctx.Err())
	default:
		return nil, fmt.Errorf("after %s: %w", invocations(len(s.trials)), err)
	}
}
