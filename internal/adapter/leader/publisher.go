package leader

import (
	"context"
	"errors"
	"time"

	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
)

// publisher writes the results to the snapshot.
type publisher struct {
	writer   *snapshot.Writer
	results  *resultStore
	cluster  *signals.Cluster
	follower Follower
	counters *metrics.Counters
}

// run writes at each tick with a new value, and at each heartbeat, until ctx ends. It calls stepDown if another replica leads.
func (p *publisher) run(ctx context.Context, tick time.Duration, stepDown func()) {
	quietTicks := 0
	clock.Every(ctx, tick, nil, func() {
		quietTicks++
		changed := p.results.changed.Swap(false)
		if !changed && quietTicks < snapshot.HeartbeatTicks {
			return
		}
		limited, cancel := context.WithTimeout(ctx, clock.RequestTimeout)
		defer cancel()
		err := p.writer.Write(limited, p.entries(), time.Now)
		if ctx.Err() != nil {
			return
		}
		p.counters.Wrote("snapshot", err)
		if err != nil {
			klog.ErrorS(err, "Cannot write the snapshot")
			p.results.changed.Store(true)
			if errors.Is(err, errNotLeader) {
				stepDown()
			}
			return
		}
		quietTicks = 0
		p.follower.Refresh()
	})
}

// entries asks each decision that holds the count for its value now, as the count may have risen since the step.
func (p *publisher) entries() snapshot.Entries {
	results := p.results.all()
	entries := make(snapshot.Entries, len(results))
	for key, result := range results {
		if result.Refused {
			continue
		}
		entry := result.Entry
		if result.Target != nil && result.Decision.HoldsCount {
			if workload := p.cluster.Cached(*result.Target); workload != nil && workload.Replicas > entry.Replicas {
				entry.SetValue(result.Decision.ValueAt(workload.Replicas))
			}
		}
		entries[key] = entry
	}
	return entries
}
