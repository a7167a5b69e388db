// Package adopt hands an HPA to Foresail and takes it back.
//
// Files and clusters share one editor: a cluster's objects are written to a manifest, edited there, and patched back.
package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// Options are the choices in adopting an HPA.
type Options struct {
	// Shadow makes the policy and leaves the HPA alone.
	Shadow bool
	// Guard is the CPU guard in percent; 0 chooses one.
	Guard int
	// Relay is the name under which another provider serves the value; empty if Foresail serves it.
	Relay string
	// Objectives is nil to leave objectives alone, and say nothing of them.
	Objectives *Objectives
}

// adoption is the work on one HPA in a manifest.
type adoption struct {
	Change
	options Options
	entry   manifest.Entry
	// pod is nil if the workload was not found.
	pod *corev1.PodTemplateSpec
	// nameTaken says whether another HPA's policy has a name.
	nameTaken func(name string) bool
	// policy is the policy in the manifest, once run has placed it.
	policy *manifest.Object
}

func (a *adoption) run() error {
	a.Namespace, a.Name, a.Outcome = a.entry.HPA.Namespace, a.entry.HPA.Name, Unchanged
	if err := a.edit(); err != nil {
		return a.fail(err)
	}
	return nil
}

func (a *adoption) edit() error {
	saved, err := recordOf(a.entry.HPA)
	if err != nil {
		return err
	}
	if name, live := policyReadBy(a.entry, saved); live {
		return a.revisit(name, saved)
	}
	owner := controllerOf(&a.entry.HPA.ObjectMeta)
	if owner != nil && owner.Kind != kedaKind && !a.options.Shadow {
		a.leaveTo(owner, "%s owns it, and its controller would undo any edit; add the metric through that object. --shadow works as it is", owner)
		return nil
	}
	if owner != nil && usesScalingModifiers(&a.entry.HPA.Spec) && !a.options.Shadow {
		a.refuseScalingModifiers(owner)
		return nil
	}
	if saved != nil {
		if err := a.finishRollback(saved); err != nil {
			return err
		}
	}
	return a.begin(owner)
}

func policyReadBy(entry manifest.Entry, saved *record) (string, bool) {
	if entry.Policy != nil && hpa.MetricFor(&entry.HPA.Spec, entry.Policy) != nil {
		return entry.Policy.Name, true
	}
	if name, live := cluster.PolicyReadBy(entry.HPA, nil); live || saved == nil {
		return name, live
	}
	return saved.Policy, slices.ContainsFunc(entry.HPA.Spec.Metrics, saved.isOurs)
}

// finishRollback clears what is left where applying an old manifest took the metric away, so that it is not saved as the original.
func (a *adoption) finishRollback(saved *record) (err error) {
	if a.options.Shadow {
		return errors.New("it no longer reads Foresail but is still partly adopted; run `foresail release` first")
	}
	if err := a.undo(a.entry, saved); err != nil {
		return err
	}
	a.entry.HPA, err = a.entry.HPAObject.HPA()
	return err
}

// begin adopts an HPA that does not read Foresail. owner is its controller, if it has one.
func (a *adoption) begin(owner *Owner) error {
	original, relay := &a.entry.HPA.Spec, a.options.Relay
	a.Policy = policyNameFor(a.Name)
	byKEDA := owner != nil && owner.Kind == kedaKind
	if byKEDA {
		a.Policy = policyNameFor(owner.Name)
	}
	if byKEDA && !a.options.Shadow {
		relay = cmp.Or(relay, kedaMetric(original))
	}
	if existing := a.entry.Policy; existing != nil {
		a.Policy = existing.Name
		if relay == "" && existing.Spec.Relay != nil {
			relay = existing.Spec.Relay.Metric
		}
	}
	chosen, err := a.chooseGuard(original)
	if err != nil {
		return err
	}
	if err := a.place(baselineOf(original), relay); err != nil {
		return err
	}
	switch {
	case a.options.Shadow:
		a.Outcome = Shadowed
	case byKEDA:
		return a.adviseKEDA(owner, original, chosen, a.policy)
	default:
		saved := &record{Policy: a.Policy, Relay: relay, AddedPolicy: a.entry.Policy == nil}
		takeOver(a.entry.HPAObject.Edit(), original, chosen, saved)
		a.Outcome = Adopted
		if saved.From != nil && saved.From.APIVersion == manifest.V1 {
			a.note("ConvertedFromV1", "it is converted from %s; applying a v1 manifest later cannot remove the new metric, "+
				"so for a commit that can be reverted, first commit and apply the output of --convert", manifest.V1)
		}
	}
	return nil
}

func (a *adoption) chooseGuard(original *autoscalingv2.HorizontalPodAutoscalerSpec) (*guard, error) {
	busy := ""
	if a.entry.Policy != nil {
		busy = a.entry.Policy.Spec.Container
	}
	chosen, err := chooseGuard(original, a.pod, busy, a.options.Guard)
	if err != nil {
		return nil, err
	}
	if chosen != nil {
		a.Guard = describeCPU(chosen.raised)
	}
	a.review(original, chosen)
	return chosen, nil
}

// place puts the policy in the manifest, and refuses one that the adapter could not run.
func (a *adoption) place(baseline *v1alpha1.Baseline, relay string) (err error) {
	if a.entry.Policy == nil && a.nameTaken(a.Policy) {
		return fmt.Errorf("ScalingPolicy %q is for another HPA; write a policy with another name and spec.hpa: %s, then adopt again", a.Policy, a.Name)
	}
	a.policy, err = a.placePolicy(a.entry, newPolicy(a.Policy, a.entry.HPA, baseline, relay))
	if err != nil {
		return err
	}
	if _, err := a.placeObjective(); err != nil {
		return err
	}
	placed, err := a.policy.Policy()
	if err != nil {
		return err
	}
	if _, err := settings.Resolve(placed, a.entry.HPA); err != nil {
		return fmt.Errorf("ScalingPolicy %q: %w", a.Policy, err)
	}
	return nil
}

// revisit handles an HPA that already reads a policy. It changes only what is asked for or missing.
func (a *adoption) revisit(name string, saved *record) error {
	a.Policy, a.policy = name, a.entry.PolicyObject
	if name == "" || (a.entry.Policy != nil && a.entry.Policy.Name != name) {
		return fmt.Errorf("it reads %s with a selector that names no policy of its own; correct the selector, or run `foresail release`", v1alpha1.MetricName)
	}
	a.note("AlreadyAdopted", "it already reads policy %q", name)
	if saved == nil {
		if a.options.Guard > 0 {
			return errors.New("it has no adoption record, so its old target is unknown; set the guard in its CPU metric")
		}
		return a.placeIfMissing(nil, "")
	}
	original, err := saved.original()
	if err != nil {
		return err
	}
	if a.options.Guard > 0 && !a.options.Shadow {
		if err := a.moveGuard(original, saved); err != nil {
			return err
		}
	}
	return a.placeIfMissing(baselineOf(original), saved.Relay)
}

func (a *adoption) placeIfMissing(baseline *v1alpha1.Baseline, relay string) error {
	if a.entry.Policy != nil {
		return a.reviseObjective()
	}
	a.Outcome = Adopted
	a.note("PolicyMissing", "policy %q was not found, so a new one is made", a.Policy)
	return a.place(baseline, relay)
}

func (a *adoption) moveGuard(original *autoscalingv2.HorizontalPodAutoscalerSpec, saved *record) error {
	original.ScaleTargetRef, original.MinReplicas, original.MaxReplicas = a.entry.HPA.Spec.ScaleTargetRef, a.entry.HPA.Spec.MinReplicas, a.entry.HPA.Spec.MaxReplicas
	chosen, err := a.chooseGuard(original)
	if err != nil {
		return err
	}
	at := guardIndex(a.entry.HPA.Spec.Metrics, chosen.old)
	if at < 0 {
		return errors.New("its CPU metric was removed after adoption; release it and adopt it again")
	}
	autoscaler := a.entry.HPAObject.Edit()
	before := manifest.JSON(autoscaler)
	upgrade(autoscaler, &a.entry.HPA.Spec)
	saved.Guard = chosen.raised.MetricTarget()
	setTarget(manifest.Get(autoscaler, "spec", "metrics").Content[at], nodeOf(saved.Guard))
	saved.writeTo(autoscaler)
	if !bytes.Equal(before, manifest.JSON(autoscaler)) {
		a.Outcome = Adopted
	}
	return nil
}
