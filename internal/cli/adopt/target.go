package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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
	// Optional is true if the user did not name it, so that it may be skipped.
	Optional bool
}

// TargetNamed is one HPA, with whatever policy the cluster has for it.
func TargetNamed(namespace, name string) Target {
	return Target{ObjectKey: client.ObjectKey{Namespace: namespace, Name: name}}
}

// Select lists the selected HPAs of a namespace or, if it is empty, of all. They are optional.
func (c *Cluster) Select(ctx context.Context, namespace string, selection cluster.Selection) ([]Target, error) {
	autoscalers, err := c.Client.Select(ctx, namespace, selection)
	targets := make([]Target, len(autoscalers))
	for i := range autoscalers {
		targets[i] = Target{ObjectKey: client.ObjectKeyFromObject(&autoscalers[i]), Optional: true}
	}
	return targets, err
}

// TargetsIn lists the HPAs that manifests name, each once, with the policies that they give them. namespace is for those that state none.
func TargetsIn(entries []manifest.Entry, namespace string, optional bool) ([]Target, error) {
	var targets []Target
	for _, entry := range entries {
		target := TargetNamed(cmp.Or(entry.HPA.Namespace, namespace), entry.HPA.Name)
		target.Policy, target.Optional = entry.Policy, optional
		if entry.Policy != nil {
			entry.Policy.Namespace = target.Namespace
		}
		switch at := slices.IndexFunc(targets, func(other Target) bool { return other.ObjectKey == target.ObjectKey }); {
		case at < 0:
			targets = append(targets, target)
		case !equal(targets[at].Policy, target.Policy):
			return nil, fmt.Errorf("%s holds hpa/%s in %s a second time, with another policy; give only one of them", entry.HPAObject.File().Name, target.Name, target.Namespace)
		}
	}
	return targets, nil
}
