package adopt

import (
	"encoding/json"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

const (
	v1Target      = "targetCPUUtilizationPercentage"
	kedaFinalizer = "finalizer.keda.sh"
)

// olderForm is what an HPA's conversion to autoscaling/v2 replaced.
type olderForm struct {
	APIVersion string `json:"apiVersion"`
	// Metrics is v1's CPU target, or v2beta1's list.
	Metrics     json.RawMessage   `json:"metrics,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

func (f *olderForm) metricsKey() string {
	if f.APIVersion == manifest.V1 {
		return v1Target
	}
	return "metrics"
}

// upgrade rewrites an HPA as autoscaling/v2, whose spec is given. It returns nil for one that already is.
func upgrade(autoscaler *yaml.Node, converted *autoscalingv2.HorizontalPodAutoscalerSpec) *olderForm {
	form := &olderForm{APIVersion: manifest.Get(autoscaler, "apiVersion").Value}
	if form.APIVersion == manifest.V2 {
		return nil
	}
	manifest.Set(autoscaler, "apiVersion", manifest.String(manifest.V2))
	if form.APIVersion == manifest.V2Beta2 {
		return form
	}
	spec := manifest.Get(autoscaler, "spec")
	form.Metrics = manifest.JSON(manifest.Get(spec, form.metricsKey()))
	manifest.Rename(spec, form.metricsKey(), "metrics")
	if len(converted.Metrics) > 0 {
		manifest.Set(spec, "metrics", nodeOf(converted.Metrics))
	}
	if converted.Behavior != nil {
		manifest.Set(spec, "behavior", nodeOf(converted.Behavior))
	}
	form.Annotations = dropAnnotations(autoscaler, manifest.MetricsAnnotation, manifest.BehaviorAnnotation)
	return form
}

// downgrade undoes upgrade, for an HPA whose metrics and behavior are as upgrade left them.
func (f *olderForm) downgrade(autoscaler *yaml.Node) {
	manifest.Set(autoscaler, "apiVersion", manifest.String(f.APIVersion))
	if f.APIVersion == manifest.V2Beta2 {
		return
	}
	spec := manifest.Get(autoscaler, "spec")
	manifest.Delete(spec, "behavior")
	manifest.Rename(spec, "metrics", f.metricsKey())
	restore(spec, f.metricsKey(), f.Metrics)
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(f.Annotations))) {
		manifest.Set(manifest.Ensure(autoscaler, "metadata", "annotations"), key, manifest.String(f.Annotations[key]))
	}
}

// tidy removes what the API server and KEDA add to an object, which has no place in Git and would make a later apply conflict.
func tidy(object *yaml.Node) {
	metadata := manifest.Get(object, "metadata")
	if manifest.Get(metadata, "resourceVersion") == nil && manifest.Get(metadata, "uid") == nil {
		return
	}
	manifest.Delete(object, "status")
	manifest.Delete(metadata, "resourceVersion", "uid", "creationTimestamp", "generation", "managedFields", "selfLink")
	if finalizers := manifest.Get(metadata, "finalizers"); !isEmpty(finalizers) {
		finalizers.Content = slices.DeleteFunc(finalizers.Content, func(one *yaml.Node) bool { return one.Value == kedaFinalizer })
		if isEmpty(finalizers) {
			manifest.Delete(metadata, "finalizers")
		}
	}
	dropAnnotations(object, corev1.LastAppliedConfigAnnotation, v1alpha1.PausedAnnotation, v1alpha1.ResetAnnotation,
		manifest.LegacyAnnotationPrefix+"conditions", manifest.LegacyAnnotationPrefix+"current-metrics")
}

// dropAnnotations removes annotations, and the field too if that empties it. It returns those that were there.
func dropAnnotations(object *yaml.Node, keys ...string) map[string]string {
	annotations := manifest.Get(object, "metadata", "annotations")
	dropped := map[string]string{}
	for _, key := range keys {
		if value := manifest.Get(annotations, key); value != nil {
			dropped[key] = value.Value
		}
	}
	manifest.Delete(annotations, keys...)
	if len(dropped) > 0 && isEmpty(annotations) {
		manifest.Delete(manifest.Get(object, "metadata"), "annotations")
	}
	return dropped
}
