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

// liveHPA is an HPA as the cluster holds it, and as a manifest to edit.
type liveHPA struct {
	stored *unstructured.Unstructured
	file   *manifest.File
	entry  manifest.Entry
	// before is the manifest's text before any edit.
	before string
}

// load reads an HPA, and puts it in a manifest with those of policies that are for it.
func (c *Cluster) load(ctx context.Context, key client.ObjectKey, policies []v1alpha1.ScalingPolicy) (*liveHPA, error) {
	live := &liveHPA{stored: &unstructured.Unstructured{}}
	live.stored.SetGroupVersionKind(autoscalingv2.SchemeGroupVersion.WithKind(manifest.KindHPA))
	if err := c.Client.Get(ctx, key, live.stored); err != nil {
		return nil, fmt.Errorf("namespace %s: %w", key.Namespace, err)
	}
	objects := []any{live.stored}
	for i := range policies {
		if policies[i].Namespace == key.Namespace && policies[i].HPAName() == key.Name {
			objects = append(objects, &policies[i])
		}
	}
	var err error
	live.file, err = manifest.NewFile("namespace "+key.Namespace, objects...)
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

// mayWrite leaves a change to the tool that deploys the HPA, unless it is forced. Either way it gives the change to commit.
func (c *Cluster) mayWrite(live *liveHPA, change *Change) (bool, error) {
	owner := deployerOf(&live.entry.HPA.ObjectMeta)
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

// write patches the fields that adoption edits, provided that the HPA has not changed since it was read.
func (c *Cluster) write(ctx context.Context, live *liveHPA) error {
	edited, err := live.entry.HPAObject.HPA()
	if err != nil {
		return err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(edited)
	if err != nil {
		return err
	}
	var exact map[string]any
	if err := live.entry.HPAObject.Decode(&exact); err != nil {
		return err
	}
	// The manifest itself keeps fields that this build does not know, unless release turned it back into an older version.
	if exact["apiVersion"] == manifest.V2 {
		fields = exact
	}
	updated := live.stored.DeepCopy()
	for _, path := range [][]string{{"spec", "metrics"}, {"spec", "behavior"}, {"metadata", "annotations", v1alpha1.AdoptionAnnotation}} {
		unstructured.RemoveNestedField(updated.Object, path...)
		if value, _, _ := unstructured.NestedFieldNoCopy(fields, path...); value != nil {
			if err := unstructured.SetNestedField(updated.Object, value, path...); err != nil {
				return err
			}
		}
	}
	return c.Client.Patch(ctx, updated, client.MergeFromWithOptions(live.stored, client.MergeFromWithOptimisticLock{}))
}
