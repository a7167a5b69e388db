package leader

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/adapter/status"
)

// resultStore holds each policy's latest result, for the snapshot, the statuses and the Prometheus metrics.
type resultStore struct {
	mutex   sync.Mutex
	results map[types.NamespacedName]*status.Result
	// changed is true if a value has changed since the snapshot was written.
	changed atomic.Bool
}

// newResultStore carries over the last leader's values, with their ages, so that a fail-over leaves no gap.
func newResultStore(inherited *snapshot.View) *resultStore {
	s := &resultStore{results: map[types.NamespacedName]*status.Result{}}
	if inherited != nil {
		for key, entry := range inherited.Entries {
			entry.Inherited = true
			s.results[key] = &status.Result{Entry: entry}
		}
	}
	s.changed.Store(true)
	return s
}

// post ignores a result once ctx has ended, so a deleted policy's last step cannot displace its successor's.
func (s *resultStore) post(ctx context.Context, key types.NamespacedName, latest *status.Result) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if ctx.Err() != nil {
		return
	}
	if last := s.results[key]; last == nil || last.Inherited || last.Replicas != latest.Replicas || last.Zero != latest.Zero {
		s.changed.Store(true)
	}
	s.results[key] = latest
}

func (s *resultStore) Latest(key types.NamespacedName) *status.Result {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.results[key]
}

func (s *resultStore) all() map[types.NamespacedName]*status.Result {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return maps.Clone(s.results)
}

func (s *resultStore) keep(exists func(types.NamespacedName, types.UID) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	maps.DeleteFunc(s.results, func(key types.NamespacedName, one *status.Result) bool { return !exists(key, one.UID) })
}
