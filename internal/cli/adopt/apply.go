package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// Target is an HPA in a cluster.
type Target struct {
	client.ObjectKey
	// Policy, if set, is used in place of the cluster's.
	Policy *v1alpha1.ScalingPolicy
}

// TargetNamed is one HPA, with whatever policy the cluster has for it.
func TargetNamed(namespace, name string) Target {
	return Target{ObjectKey: client.ObjectKey{Namespace: namespace, Name: name}}
}

// TargetsIn lists the HPAs that a file names, with the policies that it gives them. namespace is for those that state none.
func TargetsIn(file *manifest.File, name, namespace string) ([]Target, error) {
	entries, err := entriesOf(file, name)
	targets := make([]Target, len(entries))
	for i, entry := range entries {
		targets[i] = Target{ObjectKey: client.ObjectKeyFromObject(entry.HPA), Policy: entry.Policy}
		if targets[i].Namespace == "" {
			targets[i].Namespace = namespace
		}
		if entry.Policy != nil {
			entry.Policy.Namespace = targets[i].Namespace
		}
	}
	return targets, err
}

// plan is an adoption that has been made in a manifest and not yet in the cluster.
type plan struct {
	adoption
	live *liveHPA
	// stored is the namespace's policies.
	stored []v1alpha1.ScalingPolicy
}

func (c *Cluster) plan(ctx context.Context, target Target, options Options) (*plan, error) {
	stored, err := c.Client.Policies(ctx, target.Namespace)
	if err != nil && !cluster.IsNotInstalled(err) {
		return nil, err
	}
	candidates := stored
	if target.Policy != nil {
		candidates = []v1alpha1.ScalingPolicy{*target.Policy}
	}
	live, err := c.load(ctx, target.ObjectKey, candidates)
	if err != nil {
		return nil, err
	}
	planned := &plan{live: live, stored: stored}
	planned.adoption = adoption{options: options, entry: live.entry, pod: c.Client.WorkloadOf(ctx, live.entry.HPA).Pod()}
	planned.nameTaken = func(name string) bool { return planned.storedPolicy(name) != nil }
	return planned, planned.run()
}

func (p *plan) storedPolicy(name string) *v1alpha1.ScalingPolicy {
	if at := slices.IndexFunc(p.stored, func(policy v1alpha1.ScalingPolicy) bool { return policy.Name == name }); at >= 0 {
		return &p.stored[at]
	}
	return nil
}

// Print adopts an HPA on paper: the result holds the manifests, and the cluster is only read.
func (c *Cluster) Print(ctx context.Context, target Target, options Options) (*Result, error) {
	planned, err := c.plan(ctx, target, options)
	if err != nil {
		return nil, err
	}
	planned.noteDeployer()
	result := &Result{HPAs: []Change{planned.Change}}
	if options.Shadow {
		result.Manifest, err = textOf(planned.policy)
		return result, err
	}
	return result, result.setManifest(planned.live.file)
}

func (p *plan) noteDeployer() {
	if owner := deployerOf(&p.entry.HPA.ObjectMeta); owner != nil && (p.Outcome == Adopted || p.Outcome == Shadowed) {
		p.Owner = owner
		p.note("Owned", "%s manages it, so this belongs in its repository; docs/gitops.md has a snippet for charts", owner)
	}
}

// Apply adopts HPAs in the cluster. One that fails is reported in the result, and does not stop the rest.
func (c *Cluster) Apply(ctx context.Context, targets []Target, options Options) (*Result, error) {
	return c.eachTarget(ctx, targets, func(target Target) (Change, error) {
		var change Change
		var applied bool
		// Each try reads the HPA afresh, so an edit made during the wait for a value is kept.
		err := retry.RetryOnConflict(conflictRetries, func() error {
			planned, err := c.plan(ctx, target, options)
			if err == nil {
				err = c.applyPlan(ctx, planned)
				change, applied = planned.Change, applied || planned.Applied
			}
			return err
		})
		change.Applied = applied
		return change, err
	})
}

func (c *Cluster) applyPlan(ctx context.Context, planned *plan) error {
	if planned.Outcome == LeftToOwner {
		return nil
	}
	editsHPA := planned.Outcome == Adopted
	if editsHPA {
		if allowed, err := c.mayWrite(planned.live, &planned.Change); !allowed {
			return err
		}
	}
	policy, err := planned.policy.Policy()
	if err != nil {
		return err
	}
	if editsHPA && policy.Spec.Relay == nil {
		if err := c.checkProvider(ctx); err != nil {
			return planned.fail(err)
		}
	}
	planned.Applied, err = c.writePolicy(ctx, policy, planned.storedPolicy(policy.Name))
	if err != nil {
		return planned.fail(err)
	}
	if !editsHPA {
		if planned.Outcome == Shadowed && !planned.Applied {
			planned.Outcome = Unchanged
		}
		planned.noteDeployer()
		return nil
	}
	if err := c.awaitValue(ctx, policy); err != nil {
		return planned.fail(fmt.Errorf("the HPA is unchanged, because policy %q is not serving a value: %w", policy.Name, err))
	}
	if err := c.write(ctx, planned.live); err != nil {
		return planned.fail(err)
	}
	planned.Applied = true
	if planned.Owner == nil && planned.live.stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" {
		planned.note("AppliedFromFile", "it came from kubectl apply; run `foresail adopt -f FILE --in-place` on its file too, or the next apply takes the metric away")
	}
	return nil
}

// checkProvider fails only where waiting could not help.
func (c *Cluster) checkProvider(ctx context.Context) error {
	switch err := c.Client.CheckProvider(ctx); {
	case errors.Is(err, cluster.ErrNoProvider):
		return fmt.Errorf("%w; install Foresail and create its APIService first", err)
	case errors.Is(err, cluster.ErrOtherProvider):
		return fmt.Errorf("%w; have it relay Foresail's gauge, and name that metric with --relay", err)
	}
	return nil
}

// writePolicy creates a policy, or updates the spec of stored. It reports whether it wrote.
func (c *Cluster) writePolicy(ctx context.Context, policy, stored *v1alpha1.ScalingPolicy) (bool, error) {
	var err error
	switch {
	case stored == nil:
		err = c.Client.Create(ctx, policy)
	case stored.HPAName() != policy.HPAName():
		return false, fmt.Errorf("the cluster's ScalingPolicy %q is for HPA %q", stored.Name, stored.HPAName())
	case equal(stored.Spec, policy.Spec):
		return false, nil
	default:
		updated := stored.DeepCopy()
		updated.Spec = policy.Spec
		err = c.Client.Patch(ctx, updated, client.MergeFrom(stored))
	}
	if cluster.IsNotInstalled(err) {
		err = cluster.ErrNotInstalled
	}
	return err == nil, err
}

// eachTarget returns a lone target's error as it is. Among several, it records the error and goes on.
func (c *Cluster) eachTarget(ctx context.Context, targets []Target, work func(Target) (Change, error)) (*Result, error) {
	result := &Result{HPAs: []Change{}}
	for _, target := range targets {
		change, err := Change{}, ctx.Err()
		if err == nil {
			change, err = work(target)
		}
		if err != nil && len(targets) == 1 {
			return nil, err
		}
		if err != nil {
			change = Change{Namespace: target.Namespace, Name: target.Name, Outcome: Failed, Applied: change.Applied}
			change.note("Error", "%s", strings.TrimPrefix(err.Error(), change.subject()+": "))
		}
		result.HPAs = append(result.HPAs, change)
		if c.Progress != nil {
			c.Progress(len(result.HPAs), len(targets))
		}
	}
	return result, nil
}
