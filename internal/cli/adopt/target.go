package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// Target is an HPA or a ScaledObject in a cluster. An HPA that KEDA makes stands for its ScaledObject.
type Target struct {
	// ObjectKey is the HPA's. Its Name may be empty if ScaledObject is not.
	client.ObjectKey
	ScaledObject string
	// Policy, if set, is used in place of the cluster's.
	Policy *v1alpha1.ScalingPolicy
	// Optional is true if the user did not name it, so that it may be skipped.
	Optional bool

	// keepHPA makes an HPA stand for itself, even if KEDA makes it.
	keepHPA bool
}

// TargetNamed is one of a Selection's names, with whatever policy the cluster has for it.
func TargetNamed(namespace, name string) Target {
	if scaled, isScaled := strings.CutPrefix(name, cluster.ScaledPrefix); isScaled {
		return Target{ObjectKey: client.ObjectKey{Namespace: namespace}, ScaledObject: scaled}
	}
	return Target{ObjectKey: client.ObjectKey{Namespace: namespace, Name: name}}
}

// found is a target that a search gave. autoscaler is nil for a ScaledObject with no HPA, and scaled for an HPA with no ScaledObject.
type found struct {
	target     Target
	autoscaler *autoscalingv2.HorizontalPodAutoscaler
	scaled     *keda.ScaledObject
}

// find lists the selected HPAs, and then the selected ScaledObjects that have none, as a paused one has not.
func (c *Cluster) find(ctx context.Context, namespace string, selection cluster.Selection) ([]found, error) {
	autoscalers, err := c.Client.Select(ctx, namespace, selection)
	if err != nil {
		return nil, err
	}
	scaledObjects, err := c.Client.ScaledObjects(ctx, namespace)
	if err != nil {
		return nil, err
	}
	all, places := make([]found, len(autoscalers)), map[client.ObjectKey]int{}
	for i := range autoscalers {
		key := client.ObjectKeyFromObject(&autoscalers[i])
		all[i], places[key] = found{target: Target{ObjectKey: key}, autoscaler: &autoscalers[i]}, i
	}
	for i := range scaledObjects {
		scaled := &scaledObjects[i]
		key := client.ObjectKey{Namespace: scaled.Namespace, Name: scaled.HPAName()}
		if at, listed := places[key]; listed {
			all[at].scaled = scaled
		} else if selection.Labels == nil || selection.Labels.Matches(labels.Set(scaled.Labels)) {
			all = append(all, found{target: Target{ObjectKey: key, ScaledObject: scaled.Name}, scaled: scaled})
		}
	}
	return all, nil
}

// Select lists the autoscalers of a namespace or, if it is empty, of all, that have the selection's labels. They are optional.
func (c *Cluster) Select(ctx context.Context, namespace string, selection cluster.Selection) ([]Target, error) {
	all, err := c.find(ctx, namespace, selection)
	targets := make([]Target, len(all))
	for i := range all {
		targets[i] = all[i].target
		targets[i].Optional = true
	}
	return targets, err
}

// TargetsIn lists the HPAs that manifests name, each once, with the policies that they give them. namespace is for those that state none.
func TargetsIn(entries []manifest.Entry, namespace string, optional bool) ([]Target, error) {
	var targets []Target
	for _, entry := range entries {
		target := TargetNamed(cmp.Or(entry.HPA.Namespace, namespace), entry.HPA.Name)
		target.Policy, target.Optional = entry.Policy, optional
		if entry.Scaled != nil {
			target.ScaledObject = entry.Scaled.Name
		}
		if entry.Policy != nil {
			entry.Policy.Namespace = target.Namespace
		}
		switch at := slices.IndexFunc(targets, func(other Target) bool { return other.ObjectKey == target.ObjectKey }); {
		case at < 0:
			targets = append(targets, target)
		case !equal(targets[at].Policy, target.Policy):
			return nil, fmt.Errorf("%s holds %s in %s a second time, with another policy; give only one of them", entry.HPAObject.File().Name, nameOf(entry), target.Namespace)
		}
	}
	return targets, nil
}
