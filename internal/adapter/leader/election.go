// Package leader runs the election, and the leader's term: it schedules every policy's runner and publishes the results.
package leader

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/runner"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/adapter/status"
)

// leaseName is the Lease that the leader holds.
const leaseName = "foresail"

var errNotLeader = errors.New("another replica holds the Lease")

// Follower is this replica's own reader of the snapshot.
type Follower interface {
	// View is the latest snapshot, or nil.
	View() *snapshot.View
	// Refresh says that there is a newer one. It must not block.
	Refresh()
}

// Config is what a replica needs in order to lead.
type Config struct {
	// Namespace holds the Lease and the snapshot.
	Namespace     string
	Identity      string
	LeaseDuration time.Duration
	// MaxPerNamespace is how many policies of one namespace are run.
	MaxPerNamespace int
	RecommendsToVPA bool

	API        client.WithWatch
	Kube       kubernetes.Interface
	PodMetrics metricsclient.PodMetricsesGetter
	Prometheus runner.Prometheus

	// Clock needs no epoch: each term takes that from the snapshot.
	Clock    clock.Clock
	Counters *metrics.Counters
	Follower Follower
}

// Elector is one replica's part in the election.
type Elector struct {
	config Config
	// results is nil unless this replica leads.
	results atomic.Pointer[resultStore]
}

// New contacts nothing.
func New(config Config) *Elector { return &Elector{config: config} }

// Run leads whenever it holds the Lease. Once ctx ends, it saves the checkpoints, steps down and returns.
func (e *Elector) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if err := e.runElection(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Results are each policy's latest, while this replica leads.
func (e *Elector) Results() (latest map[types.NamespacedName]*status.Result, leading bool) {
	results := e.results.Load()
	if results == nil {
		return nil, false
	}
	return results.all(), true
}

// runElection waits for the Lease and leads for one term, until the Lease is lost or ctx ends.
func (e *Elector) runElection(ctx context.Context) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: e.config.Namespace, Name: leaseName},
			Client:     e.config.Kube.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: e.config.Identity},
		},
		// The proportions of Kubernetes' own 15 s, 10 s and 2 s.
		LeaseDuration: e.config.LeaseDuration, RenewDeadline: e.config.LeaseDuration * 10 / 15, RetryPeriod: e.config.LeaseDuration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(holding context.Context) { won <- holding },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The Lease outlives ctx, so that the checkpoints are saved before a successor reads them.
	electing, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	withdrawn := make(chan struct{})
	go func() {
		defer close(withdrawn)
		elector.Run(electing)
	}()
	select {
	case holding := <-won:
		e.lead(holding, ctx)
	case <-ctx.Done():
	}
	withdraw()
	<-withdrawn
	if ctx.Err() != nil && elector.IsLeader() {
		if err := e.release(context.WithoutCancel(ctx)); err != nil && !errors.Is(err, errNotLeader) {
			klog.ErrorS(err, "Cannot release the Lease; the next leader will wait for it to expire")
		}
	}
	return nil
}

// release lets a successor start at once. The elector's own ReleaseOnCancel trusts its last
// sight of the Lease, so after a partition it can release a successor's.
func (e *Elector) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, clock.RequestTimeout)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := e.ownLease(ctx)
		if err != nil {
			return err
		}
		lease.Spec.HolderIdentity = new("")
		_, err = e.config.Kube.CoordinationV1().Leases(lease.Namespace).Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
}

// leads asks the API server whether this replica holds the Lease. The elector's own view can be out of date after a pause.
func (e *Elector) leads(ctx context.Context) error {
	_, err := e.ownLease(ctx)
	return err
}

func (e *Elector) ownLease(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := e.config.Kube.CoordinationV1().Leases(e.config.Namespace).Get(ctx, leaseName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the Lease: %w", err)
	}
	if ptr.Deref(lease.Spec.HolderIdentity, "") != e.config.Identity {
		return nil, errNotLeader
	}
	return lease, nil
}
