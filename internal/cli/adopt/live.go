package adopt

import (
	"context"
	"fmt"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// The HPA controller writes the status at every sync, so a first try can lose to it.
var conflictRetries = wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 1}

// Cluster adopts and releases the HPAs of a cluster.
type Cluster struct {
	Client *cluster.Client
	// Force changes an HPA even though its owner will undo that.
	Force bool
	// Timeout is how long to wait for a policy to serve a value.
	Timeout time.Duration
	// Waiting is called with why there is no value yet, each time that the cause changes; among several HPAs, only once. It may be nil.
	Waiting func(cause string)
	// Progress is called with how many HPAs are done. It may be nil.
	Progress func(done, total int)
}

// liveHPA is an HPA or a ScaledObject as the cluster holds it, and as a manifest to edit.
type liveHPA struct {
	stored *unstructured.Unstructured
	file   *manifest.File
	entry  manifest.Entry
	// before is the manifest's text before any edit.
	before string
}

// read gets the object to edit: an HPA, or the ScaledObject that KEDA makes it from.
func (c *Cluster) read(ctx context.Context, target Target) (*unstructured.Unstructured, error) {
	if target.ScaledObject != "" {
		return c.Client.WholeScaledObject(ctx, client.ObjectKey{Namespace: target.Namespace, Name: target.ScaledObject})
	}
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(autoscalingv2.SchemeGroupVersion.WithKind(manifest.KindHPA))
	if err := c.Client.Get(ctx, target.ObjectKey, stored); err != nil || target.keepHPA {
		return stored, err
	}
	var autoscaler autoscalingv2.HorizontalPodAutoscaler
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &autoscaler); err != nil {
		return nil, err
	}
	scaled, err := c.Client.ScaledObjectOf(ctx, &autoscaler)
	if scaled == nil {
		return stored, err
	}
	return c.Client.WholeScaledObject(ctx, client.ObjectKey{Namespace: scaled.Namespace, Name: scaled.Name})
}

// load reads a target, and puts it in a manifest with those of policies that are for it.
func (c *Cluster) load(ctx context.Context, target Target, policies []v1alpha1.ScalingPolicy) (*liveHPA, error) {
	stored, err := c.read(ctx, target)
	if err != nil {
		return nil, fmt.Errorf("namespace %s: %w", target.Namespace, err)
	}
	hpaName := stored.GetName()
	if stored.GetKind() == kedaKind {
		var scaled keda.ScaledObject
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &scaled); err != nil {
			return nil, err
		}
		hpaName = scaled.HPAName()
	}
	objects := []any{stored}
	for i := range policies {
		if policies[i].Namespace == target.Namespace && policies[i].HPAName() == hpaName {
			objects = append(objects, &policies[i])
		}
	}
	live := &liveHPA{stored: stored}
	live.file, err = manifest.NewFile("namespace "+target.Namespace, objects...)
	if err != nil {
		return nil, err
	}
	entries, err := live.file.Entries()
	if err != nil {
		return nil, err
	}
	live.entry = entries[0]
	for _, object := range live.file.Objects {
		tidy(object.Edit())
	}
	live.before, err = live.file.Text()
	return live, err
}

// commit is the manifest's change, as a diff.
func (l *liveHPA) commit(change *Change) (string, error) {
	after, err := l.file.Text()
	if err != nil {
		return "", err
	}
	return change.diff(l.before, after)
}

// isOursToWrite is what mayWrite will answer.
func (c *Cluster) isOursToWrite(live *liveHPA) bool {
	return c.Force || deployerOf(metadataOf(live.entry)) == nil
}

// mayWrite leaves a change to the tool that deploys the HPA, unless it is forced. Either way it gives the change to commit.
func (c *Cluster) mayWrite(live *liveHPA, change *Change) (bool, error) {
	owner := deployerOf(metadataOf(live.entry))
	if owner == nil {
		return true, nil
	}
	var err error
	change.Commit, err = live.commit(change)
	if err != nil {
		return false, err
	}
	if c.Force {
		change.Owner = owner
		change.note("Owned", "%s manages it, and will undo this until the change is committed", owner)
	} else {
		change.leaveTo(owner, "%s manages it, and would undo an edit to the cluster; commit the change, or make it now with --force", owner)
	}
	return c.Force, nil
}

// edited gives the manifest's fields as the API server's version has them, and the paths of those that adoption edits.
func (l *liveHPA) edited() (fields map[string]any, paths [][]string, err error) {
	record := []string{"metadata", "annotations", v1alpha1.AdoptionAnnotation}
	if err := l.entry.HPAObject.Decode(&fields); err != nil {
		return nil, nil, err
	}
	if l.entry.Scaled != nil {
		return fields, [][]string{record, {"spec", "triggers"}, {"spec", "advanced"}, {"spec", cooldownKey}}, nil
	}
	paths = [][]string{record, {"spec", "metrics"}, {"spec", "behavior"}, {"spec", "minReplicas"}}
	// The manifest itself keeps fields that this build does not know, unless release turned it back into an older version.
	if fields["apiVersion"] == manifest.V2 {
		return fields, paths, nil
	}
	converted, err := l.entry.HPAObject.HPA()
	if err != nil {
		return nil, nil, err
	}
	fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(converted)
	return fields, paths, err
}

// write patches the fields that adoption edits, provided that the object has not changed since it was read.
func (c *Cluster) write(ctx context.Context, live *liveHPA) error {
	fields, paths, err := live.edited()
	if err != nil {
		return err
	}
	updated := live.stored.DeepCopy()
	for _, path := range paths {
		unstructured.RemoveNestedField(updated.Object, path...)
		if value, _, _ := unstructured.NestedFieldNoCopy(fields, path...); value != nil {
			if err := unstructured.SetNestedField(updated.Object, value, path...); err != nil {
				return err
			}
		}
	}
	return c.Client.Patch(ctx, updated, client.MergeFromWithOptions(live.stored, client.MergeFromWithOptimisticLock{}))
}
