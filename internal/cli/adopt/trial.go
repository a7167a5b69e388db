package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

// A ScaledObject is adopted in two writes. If KEDA cannot reach a scaler, it leaves that trigger out of its HPA,
// and raised guards would then be in charge. So the trigger goes in alone, on trial, where it can only add pods.

var errPaused = skip{"Paused", errors.New("it is paused, so KEDA has deleted its HPA; adopt it again once the annotation is removed")}

// findScaler fills in the scaler's address, unless the user chose a route. A user who may not look for it gets the default.
func (p *plan) findScaler(run *batch) error {
	if p.entry.Scaled == nil || p.options.Shadow || p.options.ScalerAddress+p.options.RelayServer != "" {
		return nil
	}
	address, err := run.scalerAddress()
	p.options.ScalerAddress, p.noScaler = address, errors.Is(err, cluster.ErrNoScaler)
	if p.noScaler || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// checkKEDA fails where waiting for KEDA could not help.
func (p *plan) checkKEDA() error {
	switch {
	case p.entry.Scaled.Paused():
		return errPaused
	case p.noScaler && p.tookOver:
		return skip{"NoScaler", fmt.Errorf("%w; install Foresail with keda.enabled=true, or give --scaler-address, or --relay-server to read the value from Prometheus", cluster.ErrNoScaler)}
	}
	return nil
}

// awaitKEDA returns once the HPA that KEDA makes can read the policy's value.
func (c *Cluster) awaitKEDA(ctx context.Context, run *batch, planned *plan, policy *v1alpha1.ScalingPolicy) error {
	deadline := time.Now().Add(c.Timeout)
	for {
		cause := c.checkTrigger(ctx, planned, policy.Spec.Relay.Metric)
		if cause == nil {
			return nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("KEDA did not read the trigger; after %s: %w", c.Timeout, cause)
		}
		if err := run.wait(ctx, cause.Error()); err != nil {
			return err
		}
	}
}

func (c *Cluster) checkTrigger(ctx context.Context, planned *plan, metric string) error {
	var made autoscalingv2.HorizontalPodAutoscaler
	if err := c.Client.Get(ctx, client.ObjectKeyFromObject(planned.entry.HPA), &made); err != nil {
		return err
	}
	if !slices.ContainsFunc(made.Spec.Metrics, func(one autoscalingv2.MetricSpec) bool { return cluster.MetricName(&one) == metric }) {
		return fmt.Errorf("hpa/%s has no metric %s yet, which KEDA adds once it reaches the scaler; its operator's log says why not", made.Name, metric)
	}
	// A namespace's admin may not read external metrics, and the policy has been seen to be Ready.
	if _, err := c.Client.ValueFromKEDA(ctx, made.Namespace, metric, planned.ScaledObject); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// withdraw takes a trigger that failed its trial out again, even after Ctrl-C, and adds the outcome to cause.
func (c *Cluster) withdraw(ctx context.Context, target Target, cause error) error {
	ctx = context.WithoutCancel(ctx)
	err := retry.RetryOnConflict(conflictRetries, func() error {
		live, err := c.load(ctx, target, nil)
		if err != nil {
			return err
		}
		saved, err := recordOf(live.entry.HPA)
		if err != nil || saved == nil || !saved.Trial {
			return err
		}
		if err := new(Change).undo(live.entry, saved); err != nil {
			return err
		}
		return c.write(ctx, live)
	})
	if err != nil {
		return fmt.Errorf("%w. Its guards are not raised, but the trigger is still there (%w); `foresail release` removes it", cause, err)
	}
	return fmt.Errorf("%w. The ScaledObject is as it was", cause)
}
