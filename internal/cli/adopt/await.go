package adopt

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

const pollEvery = 500 * time.Millisecond

// awaitValue returns once an HPA could read the policy's value.
func (c *Cluster) awaitValue(ctx context.Context, policy *v1alpha1.ScalingPolicy) error {
	deadline, reported := time.After(c.Timeout), ""
	for {
		cause := c.checkValue(ctx, policy)
		if cause == nil {
			return nil
		}
		if c.Waiting != nil && cause.Error() != reported {
			reported = cause.Error()
			c.Waiting(reported)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("after %s: %w", c.Timeout, cause)
		case <-time.After(pollEvery):
		}
	}
}

func (c *Cluster) checkValue(ctx context.Context, policy *v1alpha1.ScalingPolicy) error {
	metric := v1alpha1.MetricName
	if policy.Spec.Relay != nil {
		metric = policy.Spec.Relay.Metric
	}
	value, err := c.Client.Value(ctx, policy.Namespace, metric, policy.Name)
	switch {
	case err == nil && value < 1:
		return fmt.Errorf("%s is %d, which Foresail never serves", metric, value)
	case !apierrors.IsForbidden(err) || policy.Spec.Relay != nil:
		return err
	}
	// A namespace's admin may not read external metrics. Discovery and the policy's status show the same.
	if err := c.Client.CheckProvider(ctx); err != nil {
		return err
	}
	var current v1alpha1.ScalingPolicy
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(policy), &current); err != nil {
		return err
	}
	ready := meta.FindStatusCondition(current.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready == nil || current.Status.ObservedGeneration != current.Generation:
		return errors.New("the adapter has not seen the policy yet")
	case !meta.IsStatusConditionTrue(current.Status.Conditions, v1alpha1.ConditionReady):
		return errors.New(ready.Message)
	}
	return nil
}
