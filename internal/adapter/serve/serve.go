// Package serve answers reads of the metric from the snapshot, in memory. Every replica runs it.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/pkg/provider"
)

const (
	// readyTicks is how long a new replica waits for a snapshot: longer than a live leader leaves between writes.
	readyTicks = snapshot.HeartbeatTicks + 2
	// silentTicks without a snapshot is a missed heartbeat, with room for the polls on either side.
	silentTicks = 2*snapshot.HeartbeatTicks + 1
	// shortestSilence keeps a fast clock from taking a slow write for a lost leader.
	shortestSilence = 2 * time.Second
)

var (
	errNoSnapshot = errors.New("this replica has seen no snapshot from a leader yet")
	// ErrOverdue withholds a value that would undo a scale-up which it knows nothing of.
	ErrOverdue = errors.New("its value is too stale to scale down on, until the leader decides again")
)

// Server is a provider.Source.
type Server struct {
	api      client.WithWatch
	clock    clock.Clock
	counters *metrics.Counters
	reader   *snapshot.Reader
	// written wakes the reader before its next poll.
	written chan struct{}
	// staleness is nil until Start.
	staleness atomic.Pointer[stalenessCheck]
	ready     atomic.Bool
}

// New serves the snapshot in a namespace. It contacts nothing until Start.
func New(api client.WithWatch, namespace string, clock clock.Clock, counters *metrics.Counters) *Server {
	return &Server{api: api, clock: clock, counters: counters, reader: snapshot.NewReader(api, namespace, time.Now), written: make(chan struct{}, 1)}
}

// Start follows the snapshot and the cluster in the background, until ctx ends.
func (s *Server) Start(ctx context.Context) {
	s.staleness.Store(newStalenessCheck(ctx, s.api))
	go s.follow(ctx)
}

// View is the latest snapshot, or nil.
func (s *Server) View() *snapshot.View { return s.reader.View() }

// Refresh has the snapshot read now, as this replica has just written it. It never waits.
func (s *Server) Refresh() {
	select {
	case s.written <- struct{}{}:
	default:
	}
}

// Ready is true once a snapshot has arrived or a live leader would have written one. It never turns false,
// since an external-metrics API with no ready replica blocks the deletion of every namespace.
func (s *Server) Ready() bool { return s.ready.Load() }

// follow polls the snapshot until ctx ends.
func (s *Server) follow(ctx context.Context) {
	defer time.AfterFunc(readyTicks*s.clock.Tick(), func() { s.ready.Store(true) }).Stop()
	failing := false
	clock.Every(ctx, s.clock.Tick(), s.written, func() {
		limited, cancel := context.WithTimeout(ctx, clock.RequestTimeout)
		defer cancel()
		err := s.reader.Poll(limited)
		if err != nil && !failing && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot read the snapshot; values will lapse unless this recovers")
		}
		failing = err != nil
		if s.reader.View() != nil {
			s.ready.Store(true)
		}
	})
}

// DesiredReplicas implements provider.Source.
func (s *Server) DesiredReplicas(namespace, name string) (provider.Value, error) {
	value, err := s.Peek(namespace, name)
	switch {
	case err == nil:
		s.counters.Reads.WithLabelValues("ok").Inc()
	case errors.Is(err, provider.ErrUnknownPolicy):
		s.counters.Reads.WithLabelValues("not_found").Inc()
	default:
		s.counters.Reads.WithLabelValues("unavailable").Inc()
	}
	return value, err
}

// Peek is DesiredReplicas, but is not counted as a read.
func (s *Server) Peek(namespace, name string) (provider.Value, error) {
	entry, err := s.Served(s.reader.View(), types.NamespacedName{Namespace: namespace, Name: name})
	return provider.Value{Replicas: entry.Replicas, Zero: entry.Zero, Time: entry.Decided}, err
}

// Tick is how often the values can change.
func (s *Server) Tick() time.Duration { return s.clock.Tick() }

// Served is the one rule for what the metric and its gauge show.
func (s *Server) Served(view *snapshot.View, key types.NamespacedName) (snapshot.Entry, error) {
	seen := s.staleness.Load()
	uid, known := seen.policyUID(key)
	if known && uid == "" {
		return snapshot.Entry{}, provider.ErrUnknownPolicy
	}
	if view == nil {
		return snapshot.Entry{}, errNoSnapshot
	}
	if time.Since(view.Written) > s.clock.Life() {
		return snapshot.Entry{}, fmt.Errorf("its value is stale: this replica has had no snapshot from a leader for over %s", s.clock.Life())
	}
	entry, found := view.Entries[key]
	switch {
	case !found || (known && uid != entry.UID):
		return snapshot.Entry{}, errors.New("it has not been decided yet, or is past the limit on policies; see its Ready condition")
	case time.Since(entry.Decided) > s.clock.Life():
		return snapshot.Entry{}, fmt.Errorf("its value is stale: the last decision is over %s old", s.clock.Life())
	case !entry.HasValue() && entry.Problem == "":
		return snapshot.Entry{}, errors.New("see its Ready condition")
	case !entry.HasValue():
		return snapshot.Entry{}, errors.New(entry.Problem)
	case entry.Zero && s.overdue(view, &entry):
		// Even at zero it would say that no work is waiting, which nobody has checked.
		return snapshot.Entry{}, ErrOverdue
	case !policy.MayServe(entry.Replicas, seen.hpaCount(key.Namespace, cmp.Or(entry.HPA, key.Name)), s.overdue(view, &entry)):
		return snapshot.Entry{}, ErrOverdue
	}
	return entry, nil
}

// overdue is true for a value that a working leader would have replaced.
func (s *Server) overdue(view *snapshot.View, entry *snapshot.Entry) bool {
	silence := max(silentTicks*s.clock.Tick(), shortestSilence)
	return entry.Inherited || time.Since(view.Written) > silence || time.Since(entry.Decided) > s.clock.Life()/2
}
