package controller

import (
	"context"
	"errors"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// LeaseName is the Lease that the leader holds.
const LeaseName = "foresail"

var errDeposed = errors.New("another replica holds the Lease")

// stand waits for the Lease and leads for one term, until the Lease is lost or ctx ends.
func (c *Controller) stand(ctx context.Context) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: c.options.Namespace, Name: LeaseName},
			Client:     c.kube.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: c.options.Identity},
		},
		// The proportions of Kubernetes' own 15 s, 10 s and 2 s.
		LeaseDuration: c.options.LeaseDuration, RenewDeadline: c.options.LeaseDuration * 10 / 15, RetryPeriod: c.options.LeaseDuration * 2 / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(holding context.Context) { won <- holding },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The Lease outlives ctx, so that the checkpoints are saved before a successor reads them.
	standing, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	withdrawn := make(chan struct{})
	go func() {
		defer close(withdrawn)
		elector.Run(standing)
	}()
	select {
	case holding := <-won:
		c.lead(holding, ctx)
	case <-ctx.Done():
	}
	withdraw()
	<-withdrawn
	if ctx.Err() != nil && elector.IsLeader() {
		if err := c.release(context.WithoutCancel(ctx)); err != nil && !errors.Is(err, errDeposed) {
			klog.ErrorS(err, "Cannot release the Lease; the next leader will wait for it to expire")
		}
	}
	return nil
}

// release lets a successor start at once. The elector's own ReleaseOnCancel trusts its last
// sight of the Lease, so after a partition it can release a successor's.
func (c *Controller) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := c.ownLease(ctx)
		if err != nil {
			return err
		}
		lease.Spec.HolderIdentity = new("")
		_, err = c.kube.CoordinationV1().Leases(lease.Namespace).Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
}

// leads asks the API server whether this replica holds the Lease. The elector's own view can be out of date after a pause.
func (c *Controller) leads(ctx context.Context) error {
	_, err := c.ownLease(ctx)
	return err
}

func (c *Controller) ownLease(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := c.kube.CoordinationV1().Leases(c.options.Namespace).Get(ctx, LeaseName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the Lease: %w", err)
	}
	if ptr.Deref(lease.Spec.HolderIdentity, "") != c.options.Identity {
		return nil, errDeposed
	}
	return lease, nil
}
