package size

import (
	"cmp"
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/foresail-dev/foresail/internal/scaling/podsize"
)

// Replay runs a workload's past load again under its replica policy.
type Replay struct {
	// Policy is true if that is Foresail, and false if it is the HPA.
	Policy bool
	// Objective is the target for good requests; empty if there is none.
	Objective string
	// Allowed is the bad share that keeps the goal, given that of the present size.
	Allowed func(present float64) float64
	// Run replays pods with these requests, or as they are if those are nil. It is called from several goroutines.
	Run func(ctx context.Context, requests []podsize.Size, minReplicas int) (Outcome, error)
	// Warnings are reasons to doubt it.
	Warnings []string
}

// Outcome is how one replay went.
type Outcome struct {
	// Pods is the mean count.
	Pods, BadShare float64
}

// The search ends when it has the worker's CPU to within these ratios. A replay of the policy takes seconds, and of an HPA next to nothing.
const hpaResolution, policyResolution = 1.02, 1.12

type trial struct {
	Outcome
	requests []podsize.Size
}

// search is a ternary search on the log of the worker's CPU, since each round's two replays can run side by side.
type search struct {
	*Replay
	plan *podsize.Plan
	cost func(*trial) float64

	// now is the pods as they are, and unbounded the same with a minReplicas of 1. best is the cheapest of tried that keeps the goal.
	now, unbounded, best trial
	tried                []trial
}

func (s *search) cores(one *trial) float64 { return one.requests[s.plan.Worker].CPU }

func (s *search) keeps(one *trial) bool { return one.BadShare <= s.Allowed(s.now.BadShare) }

func (s *search) run(ctx context.Context, present []podsize.Size, minReplicas int) error {
	s.now.requests, s.unbounded.requests = present, present
	var group errgroup.Group
	group.Go(func() (err error) {
		s.now.Outcome, err = s.Run(ctx, nil, minReplicas)
		return err
	})
	if minReplicas > 1 {
		group.Go(func() (err error) {
			s.unbounded.Outcome, err = s.Run(ctx, nil, 1)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// With its CPU as it is, a pod runs as it does now.
	s.best = trial{s.now.Outcome, s.plan.At(cmp.Or(s.cores(&s.now), s.plan.AmpleCPU))}
	s.tried = []trial{s.best}
	resolution := hpaResolution
	if s.Policy {
		resolution = policyResolution
	}
	// A pod with under a third of what covers its peak is mostly overhead.
	const leastOfAmple = 0.3
	low, high := max(s.plan.LeastCPU, leastOfAmple*s.plan.AmpleCPU), s.cores(&s.best)
	for s.cores(&s.now) > 0 && high > resolution*low {
		third := math.Cbrt(high / low)
		lower, upper, err := s.tryBoth(ctx, low*third, high/third, minReplicas)
		switch {
		case err != nil:
			return err
		case s.consider(upper) && s.consider(lower):
			high = low * third
		case s.cores(&s.best) == s.cores(upper):
			low, high = low*third, high/third
		default:
			low = high / third
		}
	}
	slices.SortFunc(s.tried, func(a, b trial) int { return cmp.Compare(s.cores(&b), s.cores(&a)) })
	s.tried = slices.CompactFunc(s.tried, func(a, b trial) bool { return s.cores(&a) == s.cores(&b) })
	return nil
}

func (s *search) tryBoth(ctx context.Context, lowerCores, upperCores float64, minReplicas int) (lower, upper *trial, err error) {
	lower, upper = &trial{requests: s.plan.At(lowerCores)}, &trial{requests: s.plan.At(upperCores)}
	var group errgroup.Group
	for _, one := range []*trial{lower, upper} {
		if at := slices.IndexFunc(s.tried, func(other trial) bool { return s.cores(&other) == s.cores(one) }); at >= 0 {
			*one = s.tried[at]
			continue
		}
		group.Go(func() (err error) {
			one.Outcome, err = s.Run(ctx, one.requests, minReplicas)
			return err
		})
	}
	err = group.Wait()
	s.tried = append(s.tried, *lower, *upper)
	return lower, upper, err
}

// consider makes a trial the best if it keeps the goal and costs no more.
func (s *search) consider(one *trial) bool {
	better := s.keeps(one) && s.cost(one) <= s.cost(&s.best)
	if better {
		s.best = *one
	}
	return better
}
