package controller

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// heartbeatTicks is the longest that the snapshot goes unwritten. A new replica serves nothing until it sees a write.
const heartbeatTicks = 3

// outcome is the result of one step. Once posted, it is never changed.
type outcome struct {
	snapshot.Entry
	// atLeast, if set, is a workload whose count the value must not be under, even if that has risen since the step.
	atLeast *signals.Target
	// status is nil for a value carried over from the last leader.
	status  *v1alpha1.ScalingPolicyStatus
	figures *policy.Figures
}

// board holds each policy's latest outcome, for the snapshot, the statuses and the Prometheus metrics.
type board struct {
	mutex    sync.Mutex
	outcomes map[types.NamespacedName]*outcome
	// news is true if a value has changed since the snapshot was written.
	news atomic.Bool
}

// newBoard carries over the last leader's values, with their ages, so that a fail-over leaves no gap.
func newBoard(inherited *snapshot.View) *board {
	b := &board{outcomes: map[types.NamespacedName]*outcome{}}
	if inherited != nil {
		for key, entry := range inherited.Entries {
			entry.Inherited = true
			b.outcomes[key] = &outcome{Entry: entry}
		}
	}
	b.news.Store(true)
	return b
}

// post ignores an outcome once ctx has ended, so a deleted policy's last step cannot displace its successor's.
func (b *board) post(ctx context.Context, key types.NamespacedName, latest *outcome) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if ctx.Err() != nil {
		return
	}
	if last := b.outcomes[key]; last == nil || last.Inherited || last.Replicas != latest.Replicas {
		b.news.Store(true)
	}
	b.outcomes[key] = latest
}

func (b *board) get(key types.NamespacedName) *outcome {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.outcomes[key]
}

func (b *board) all() map[types.NamespacedName]*outcome {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return maps.Clone(b.outcomes)
}

func (b *board) keep(exists func(types.NamespacedName, types.UID) bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.outcomes, func(key types.NamespacedName, one *outcome) bool { return !exists(key, one.UID) })
}

// publish writes the board to the snapshot until ctx ends. It calls depose if it finds that another replica leads.
func (t *term) publish(ctx context.Context, writer *snapshot.Writer, depose func()) {
	quiet := 0
	every(ctx, t.clock.tick(), nil, func() {
		if quiet++; !t.board.news.Swap(false) && quiet < heartbeatTicks {
			return
		}
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		err := writer.Write(limited, t.entries(), time.Now)
		if ctx.Err() != nil {
			return
		}
		t.metrics.wrote("snapshot", err)
		if err != nil {
			klog.ErrorS(err, "Cannot write the snapshot")
			t.board.news.Store(true)
			if errors.Is(err, errDeposed) {
				depose()
			}
			return
		}
		quiet = 0
		select {
		case t.written <- struct{}{}:
		default:
		}
	})
}

func (t *term) entries() snapshot.Entries {
	outcomes := t.board.all()
	entries := make(snapshot.Entries, len(outcomes))
	for key, one := range outcomes {
		entry := one.Entry
		if one.atLeast != nil {
			if workload := t.cluster.Cached(*one.atLeast); workload != nil {
				entry.Replicas = max(entry.Replicas, workload.Replicas)
			}
		}
		entries[key] = entry
	}
	return entries
}
