package leader

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/adapter/runner"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/adapter/status"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// finalSaveTimeout is how long a leader that is shutting down may keep its successor waiting.
	finalSaveTimeout = 20 * time.Second
	// stepGap spreads a round's steps, so that neither reads of the metric nor Prometheus meet them all at once.
	stepGap = 2 * time.Millisecond
	// spreadShare is the most of an interval that a round is spread over.
	spreadShare = 3
	// A round has few parts, since each takes a pass over the cluster's pods. The smallest fills one request for their CPU.
	mostParts, smallestPart = 25, 100
)

// scheduler keeps a runner for each policy, and steps them in rounds.
type scheduler struct {
	env         *runner.Env
	specs       *specs
	cluster     *signals.Cluster
	results     *resultStore
	checkpoints *persist.Pool
	limits      limits

	// runners belongs to the goroutine in run.
	runners map[types.NamespacedName]*scheduled
	rounds  sync.WaitGroup
}

// scheduled is the runner for one life of one policy. Only whoever sets busy may use it.
type scheduled struct {
	*runner.Runner
	key types.NamespacedName
	uid types.UID
	// ctx ends with the term or the policy.
	ctx    context.Context
	cancel context.CancelFunc
	busy   atomic.Bool
}

// run begins a round over all policies at each interval, and over changed ones in between.
// It returns when ctx has ended and no step is running.
func (s *scheduler) run(ctx context.Context) {
	for !s.specs.policies.Synced() || !s.specs.hpas.Synced() || !s.cluster.Synced() {
		if !clock.Sleep(ctx, clock.ShortestTick) {
			return
		}
	}
	defer s.rounds.Wait()
	intervals, ticks := time.NewTicker(s.env.Clock.Interval()), time.NewTicker(s.env.Clock.Tick())
	defer intervals.Stop()
	defer ticks.Stop()
	s.beginRound(ctx, true)
	for {
		select {
		case <-ctx.Done():
			return
		case <-intervals.C:
			s.beginRound(ctx, true)
		case <-ticks.C:
			s.beginRound(ctx, false)
		}
	}
}

// beginRound brings the runners into line with the policies, and starts those that are due. It never waits.
func (s *scheduler) beginRound(ctx context.Context, all bool) {
	policies, hpas := s.specs.changedPolicies.drain(), s.specs.changedHPAs.drain()
	if !all && len(policies)+len(hpas) == 0 {
		return
	}
	s.forgetDeleted()
	// One listing serves both passes, or a policy that arrived between them would escape the limits.
	listed := maps.Collect(s.specs.policies.All())
	refusals := s.limits.refusals(maps.Values(listed))
	var due []*scheduled
	for key, scaling := range listed {
		if why := refusals[key]; why != nil {
			if all || policies[key] {
				s.refuse(ctx, key, scaling, why)
			}
			continue
		}
		one, known := s.runners[key]
		if !known {
			one = &scheduled{Runner: runner.New(s.env, scaling, s.checkpoints.Slot(scaling)), key: key, uid: scaling.UID}
			one.ctx, one.cancel = context.WithCancel(ctx)
			s.runners[key] = one
		}
		changed := !known || policies[key] || hpas[hpaKey(scaling)]
		if !all && !changed {
			continue
		}
		wasBusy := one.busy.Swap(true)
		switch {
		case !wasBusy:
			due = append(due, one)
		case changed:
			s.specs.changedPolicies.add(key)
		default:
			s.env.Counters.Skipped.Inc()
		}
	}
	s.rounds.Go(func() {
		began := time.Now()
		s.round(ctx, due)
		if all && ctx.Err() == nil {
			s.env.Counters.RoundSeconds.Observe(time.Since(began).Seconds())
		}
	})
}

// refuse reports a policy that is past the limits. It has a runner only if an older one was seen late.
func (s *scheduler) refuse(ctx context.Context, key types.NamespacedName, scaling *v1alpha1.ScalingPolicy, why *policy.Problem) {
	if one := s.runners[key]; one != nil {
		one.cancel()
		delete(s.runners, key)
	}
	report := status.NewReport(scaling, &scaling.Status)
	report.Fail(why)
	report.Refused = true
	s.env.Post(ctx, key, report.Finish())
}

func (s *scheduler) forgetDeleted() {
	for key, one := range s.runners {
		if !s.specs.exists(key, one.uid) {
			one.cancel()
			delete(s.runners, key)
		}
	}
	s.results.keep(s.specs.exists)
}

// round spreads the steps over part of the interval, in parts that each read their own pods. One read of all the pods
// would keep the API server, metrics-server and this process busy together, and reads of the metric would queue behind it.
func (s *scheduler) round(ctx context.Context, due []*scheduled) {
	// A part then covers few namespaces, and each policy keeps its place from one round to the next.
	slices.SortFunc(due, func(a, b *scheduled) int {
		return cmp.Or(cmp.Compare(a.key.Namespace, b.key.Namespace), cmp.Compare(a.key.Name, b.key.Name))
	})
	next, gap := time.Now(), min(stepGap, s.env.Clock.Interval()/spreadShare/time.Duration(len(due)+1))
	var parts sync.WaitGroup
	defer parts.Wait()
	for part := range slices.Chunk(due, max(smallestPart, len(due)/mostParts+1)) {
		if !clock.Sleep(ctx, time.Until(next)) {
			return
		}
		parts.Go(func() { s.stepPart(ctx, part, gap) })
		next = next.Add(time.Duration(len(part)) * gap)
	}
}

// stepPart reads the fleets together, then gives each runner a goroutine, so that a slow one delays no other.
func (s *scheduler) stepPart(ctx context.Context, part []*scheduled, gap time.Duration) {
	workloads := make([]*signals.Workload, len(part))
	for i, one := range part {
		workloads[i] = one.ExpectedWorkload()
	}
	fleets := runner.ReadFleets(ctx, s.cluster, workloads...)
	began := time.Now()
	var steps sync.WaitGroup
	defer steps.Wait()
	for i, one := range part {
		if !clock.Sleep(ctx, time.Until(began.Add(time.Duration(i)*gap))) {
			return
		}
		steps.Go(func() {
			defer one.busy.Store(false)
			one.Step(one.ctx, fleets[i])
		})
	}
}

// saveAll writes every checkpoint, once run has returned.
func (s *scheduler) saveAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, finalSaveTimeout)
	defer cancel()
	var saves errgroup.Group
	saves.SetLimit(persist.ParallelRequests)
	for _, one := range s.runners {
		saves.Go(func() error { return one.Save(ctx) })
	}
	if err := saves.Wait(); err != nil {
		klog.ErrorS(cmp.Or(ctx.Err(), err), "Some checkpoints were not saved at shutdown; those policies will resume from their last")
	}
}
