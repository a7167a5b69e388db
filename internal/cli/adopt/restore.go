package adopt

import (
	"context"

	"k8s.io/client-go/util/retry"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// Adopted lists the autoscalers that read Foresail or still hold a record, among those that Select would give.
func (c *Cluster) Adopted(ctx context.Context, namespace string, selection cluster.Selection) ([]Target, error) {
	found, err := c.find(ctx, namespace, selection)
	if err != nil {
		return nil, err
	}
	policies, err := c.Client.Policies(ctx, namespace)
	if err != nil && !cluster.IsNotInstalled(err) {
		return nil, err
	}
	var targets []Target
	for _, one := range found {
		if one.isAdopted(policies) {
			targets = append(targets, one.target)
		}
	}
	return targets, nil
}

func (f *found) isAdopted(policies []v1alpha1.ScalingPolicy) bool {
	if f.scaled != nil {
		_, recorded := f.scaled.Annotations[v1alpha1.AdoptionAnnotation]
		_, _, reads := cluster.PolicyTrigger(f.scaled)
		return reads || recorded
	}
	_, recorded := f.autoscaler.Annotations[v1alpha1.AdoptionAnnotation]
	_, reads := cluster.PolicyReadBy(f.autoscaler, policies)
	return reads || recorded
}

// Release restores HPAs in the cluster or, in a dry run, gives each change as a diff. It needs neither the adapter nor the CRDs.
func (c *Cluster) Release(ctx context.Context, targets []Target, dryRun bool) (*Result, error) {
	run := c.newBatch(ctx, targets)
	return run.each(ctx, func(_ int, target Target) (change Change, err error) {
		// Only an HPA with no record needs its policy, and release says when it had to do without.
		policies, _ := run.policies[target.Namespace]()
		err = retry.RetryOnConflict(conflictRetries, func() error {
			change = Change{}
			return c.releaseOne(ctx, target, policies, dryRun, &change)
		})
		return change, err
	})
}

func (c *Cluster) releaseOne(ctx context.Context, target Target, policies []v1alpha1.ScalingPolicy, dryRun bool, change *Change) error {
	live, err := c.load(ctx, target, nil)
	if err != nil {
		return err
	}
	for i := range policies {
		policy := &policies[i]
		if live.entry.Scaled != nil {
			policy = live.entry.Scaled.WithRelay(policy)
		}
		if policy.HPAName() == live.entry.HPA.Name && hpa.MetricFor(&live.entry.HPA.Spec, policy) != nil {
			live.entry.Policy = policy
			break
		}
	}
	if saved, err := change.release(live.entry, c.Force); saved == nil {
		return err
	}
	if allowed, err := c.mayWrite(live, change); !allowed {
		return err
	}
	if dryRun {
		change.note("DryRun", "this is a dry run; the cluster is unchanged")
		change.Commit, err = live.commit(change)
		return err
	}
	if err := c.write(ctx, live); err != nil {
		return change.fail(err)
	}
	change.Applied = true
	if live.entry.Policy != nil {
		change.notePolicyStays()
	}
	return nil
}
