package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/pkg/provider"
)

const (
	// readyTicks is how long a new replica waits for a snapshot: longer than a live leader leaves between writes.
	readyTicks = heartbeatTicks + 2
	// silentTicks without a snapshot is a missed heartbeat, with room for the polls on either side.
	silentTicks = 2*heartbeatTicks + 1
	// shortestSilence keeps a fast clock from taking a slow write for a lost leader.
	shortestSilence = 2 * time.Second
)

var (
	errNoSnapshot = errors.New("this replica has seen no snapshot from a leader yet")
	errOverdue    = errors.New("its value is too stale to scale down on, until the leader decides again")
)

// Ready is true once a snapshot has arrived or a live leader would have written one. It never turns false,
// since an external-metrics API with no ready replica blocks the deletion of every namespace.
func (c *Controller) Ready() bool { return c.ready.Load() }

// follow polls the snapshot until ctx ends.
func (c *Controller) follow(ctx context.Context) {
	defer time.AfterFunc(readyTicks*c.clock.tick(), func() { c.ready.Store(true) }).Stop()
	failing := false
	every(ctx, c.clock.tick(), c.written, func() {
		limited, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		err := c.snapshot.Poll(limited)
		if err != nil && !failing && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot read the snapshot; values will lapse unless this recovers")
		}
		failing = err != nil
		if c.snapshot.View() != nil {
			c.ready.Store(true)
		}
	})
}

// DesiredReplicas implements provider.Source.
func (c *Controller) DesiredReplicas(namespace, policy string) (provider.Value, error) {
	entry, err := c.served(c.snapshot.View(), types.NamespacedName{Namespace: namespace, Name: policy})
	switch {
	case err == nil:
		c.metrics.reads.WithLabelValues("ok").Inc()
	case errors.Is(err, provider.ErrUnknownPolicy):
		c.metrics.reads.WithLabelValues("not_found").Inc()
	default:
		c.metrics.reads.WithLabelValues("unavailable").Inc()
	}
	return provider.Value{Replicas: entry.Replicas, Time: entry.Decided}, err
}

// served is the one rule for what the metric and its gauge show.
func (c *Controller) served(view *snapshot.View, key types.NamespacedName) (snapshot.Entry, error) {
	seen := c.witness.Load()
	uid, known := seen.policyUID(key)
	if known && uid == "" {
		return snapshot.Entry{}, provider.ErrUnknownPolicy
	}
	if view == nil {
		return snapshot.Entry{}, errNoSnapshot
	}
	if time.Since(view.Written) > c.clock.life() {
		return snapshot.Entry{}, fmt.Errorf("its value is stale: this replica has had no snapshot from a leader for over %s", c.clock.life())
	}
	entry, found := view.Entries[key]
	switch {
	case !found || (known && uid != entry.UID):
		return snapshot.Entry{}, errors.New("it has not been decided yet")
	case time.Since(entry.Decided) > c.clock.life():
		return snapshot.Entry{}, fmt.Errorf("its value is stale: the last decision is over %s old", c.clock.life())
	case entry.Replicas == 0 && entry.Problem == "":
		return snapshot.Entry{}, errors.New("see its Ready condition")
	case entry.Replicas == 0:
		return snapshot.Entry{}, errors.New(entry.Problem)
	case c.overdue(view, &entry) && entry.Replicas < seen.hpaCount(key.Namespace, cmp.Or(entry.HPA, key.Name)):
		return snapshot.Entry{}, errOverdue
	}
	return entry, nil
}

// overdue is true for a value that a working leader would have replaced. The HPA may have scaled up since,
// on its other metrics, so such a value may hold or raise the count but not lower it.
func (c *Controller) overdue(view *snapshot.View, entry *snapshot.Entry) bool {
	silence := max(silentTicks*c.clock.tick(), shortestSilence)
	return entry.Inherited || time.Since(view.Written) > silence || time.Since(entry.Decided) > c.clock.life()/2
}
