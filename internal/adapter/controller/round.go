package controller

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/internal/adapter/signals"
)

const (
	// usageTimeout bounds a round's requests to the metrics API, and leaves time to decide from Prometheus alone.
	usageTimeout = 7 * time.Second
	// stepGap spreads a round's steps, so that neither reads of the metric nor Prometheus meet them all at once.
	stepGap = 2 * time.Millisecond
	// spreadShare is the most of an interval that a round is spread over.
	spreadShare = 3
)

var errPanic = errors.New("the adapter hit a bug while working on this policy; its log has the details")

// decide runs a round over all policies at each interval, and over changed ones in between, until ctx ends.
func (t *term) decide(ctx context.Context) {
	for !t.policies.Synced() || !t.hpas.Synced() || !t.cluster.Synced() {
		if !sleep(ctx, shortestTick) {
			return
		}
	}
	rounds, ticks := time.NewTicker(t.clock.interval()), time.NewTicker(t.clock.tick())
	defer rounds.Stop()
	defer ticks.Stop()
	for all := true; ; {
		t.beginRound(ctx, all)
		select {
		case <-ctx.Done():
			return
		case <-rounds.C:
			all = true
		case <-ticks.C:
			all = false
		}
	}
}

// drain empties a set of keys.
func drain(set *sync.Map) map[types.NamespacedName]bool {
	keys := map[types.NamespacedName]bool{}
	set.Range(func(key, _ any) bool {
		set.Delete(key)
		keys[key.(types.NamespacedName)] = true
		return true
	})
	return keys
}

// beginRound brings the runners into line with the policies, and starts those that are due. It never waits.
func (t *term) beginRound(ctx context.Context, all bool) {
	policies, hpas := drain(&t.changedPolicies), drain(&t.changedHPAs)
	if !all && len(policies)+len(hpas) == 0 {
		return
	}
	t.retireRunners()
	var due []*runner
	for key, policy := range t.policies.All() {
		changed := policies[key] || hpas[t.hpaOf(policy)]
		if t.runners[key] == nil {
			t.runners[key], changed = newRunner(ctx, t, policy), true
		}
		switch one := t.runners[key]; {
		case !all && !changed:
		case one.busy.CompareAndSwap(false, true):
			due = append(due, one)
		case changed:
			t.changedPolicies.Store(key, nil)
		default:
			t.metrics.skipped.Inc()
		}
	}
	t.steps.Go(func() {
		began := time.Now()
		t.round(ctx, due)
		if all && ctx.Err() == nil {
			t.metrics.roundSeconds.Observe(time.Since(began).Seconds())
		}
	})
}

// retireRunners forgets policies that were deleted, even if another has taken the name.
func (t *term) retireRunners() {
	exists := func(key types.NamespacedName, uid types.UID) bool {
		policy := t.policies.Get(key)
		return policy != nil && policy.UID == uid
	}
	for key, one := range t.runners {
		if !exists(key, one.uid) {
			one.retire()
			delete(t.runners, key)
		}
	}
	t.board.keep(exists)
}

// round reads the fleets together, then gives each runner a goroutine, so that a slow one delays no other.
func (t *term) round(ctx context.Context, due []*runner) {
	workloads := make([]*signals.Workload, len(due))
	for i, one := range due {
		workloads[i] = one.expectedWorkload()
	}
	fleets := t.readFleets(ctx, workloads)
	began, gap := time.Now(), min(stepGap, t.clock.interval()/spreadShare/time.Duration(len(due)+1))
	var steps sync.WaitGroup
	defer steps.Wait()
	for i, one := range due {
		if !sleep(ctx, time.Until(began.Add(time.Duration(i)*gap))) {
			return
		}
		steps.Go(func() {
			defer one.busy.Store(false)
			one.step(fleets[i])
		})
	}
}

func (t *term) readFleets(ctx context.Context, workloads []*signals.Workload) []*signals.Fleet {
	ctx, cancel := context.WithTimeout(ctx, usageTimeout)
	defer cancel()
	return t.cluster.Fleets(ctx, workloads)
}

// contain, when deferred, stops one policy's panic from reaching the others, and then calls after.
func (c *Controller) contain(policy types.NamespacedName, after func()) {
	if cause := recover(); cause != nil {
		c.metrics.panics.Inc()
		klog.ErrorS(fmt.Errorf("%v", cause), "A policy panicked", "policy", policy, "stack", string(debug.Stack()))
		after()
	}
}
