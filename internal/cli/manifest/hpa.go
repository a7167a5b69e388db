package manifest

import (
	"errors"
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The versions of the HPA.
const (
	V1      = "autoscaling/v1"
	V2Beta1 = "autoscaling/v2beta1"
	V2Beta2 = "autoscaling/v2beta2"
	V2      = "autoscaling/v2"
)

// HPA reads an HPA of any version as autoscaling/v2. Its status is left out, and no defaults are filled in.
func (o *Object) HPA() (*autoscalingv2.HorizontalPodAutoscaler, error) {
	if err := o.refuseTemplate(); err != nil {
		return nil, err
	}
	o.identify()
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{}
	var err error
	switch o.APIVersion {
	case V2, V2Beta2:
		err = o.decodeStrictly(autoscaler)
	case V1, V2Beta1:
		autoscaler, err = o.legacyHPA()
	default:
		err = o.fail(fmt.Errorf("apiVersion is %q; want %s, %s, %s or %s", o.APIVersion, V2, V2Beta2, V2Beta1, V1))
	}
	if err != nil {
		return nil, err
	}
	autoscaler.APIVersion, autoscaler.Kind = V2, KindHPA
	if err := validate(autoscaler); err != nil && !o.file.fromServer {
		return nil, o.fail(err)
	}
	return autoscaler, nil
}

// validate repeats those of the API server's checks without which a file would be misread.
func validate(autoscaler *autoscalingv2.HorizontalPodAutoscaler) error {
	spec := &autoscaler.Spec
	switch {
	case autoscaler.Name == "":
		return errors.New("metadata.name is missing")
	case spec.MaxReplicas < 1:
		return errors.New("spec.maxReplicas is missing or under 1; if this is a patch, render the whole HPA first")
	case spec.MinReplicas != nil && (*spec.MinReplicas < 0 || *spec.MinReplicas > spec.MaxReplicas):
		return fmt.Errorf("spec.minReplicas is %d; want 0 to its maxReplicas of %d", *spec.MinReplicas, spec.MaxReplicas)
	}
	for i := range spec.Metrics {
		metric := &spec.Metrics[i]
		target := TargetOf(metric)
		switch {
		case target == nil:
			return fmt.Errorf("spec.metrics[%d] has type %q, and no source of that type; the types are Resource, ContainerResource, Pods, Object and External", i, metric.Type)
		case !isPositive(target):
			return fmt.Errorf("spec.metrics[%d] needs a target above 0", i)
		case metric.Resource != nil && !isResource(metric.Resource.Name),
			metric.ContainerResource != nil && !isResource(metric.ContainerResource.Name):
			return fmt.Errorf("spec.metrics[%d] names no resource that a pod has; want cpu or memory, in lower case", i)
		}
	}
	return nil
}

// TargetOf is a metric's target, or nil if it lacks the source that its type names.
func TargetOf(metric *autoscalingv2.MetricSpec) *autoscalingv2.MetricTarget {
	switch kind := metric.Type; {
	case kind == autoscalingv2.ResourceMetricSourceType && metric.Resource != nil:
		return &metric.Resource.Target
	case kind == autoscalingv2.ContainerResourceMetricSourceType && metric.ContainerResource != nil:
		return &metric.ContainerResource.Target
	case kind == autoscalingv2.PodsMetricSourceType && metric.Pods != nil:
		return &metric.Pods.Target
	case kind == autoscalingv2.ObjectMetricSourceType && metric.Object != nil:
		return &metric.Object.Target
	case kind == autoscalingv2.ExternalMetricSourceType && metric.External != nil:
		return &metric.External.Target
	}
	return nil
}

// isResource allows extended resources too, whose names have a domain.
func isResource(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		(strings.Contains(string(name), "/") && len(validation.IsQualifiedName(string(name))) == 0)
}

func isPositive(target *autoscalingv2.MetricTarget) bool {
	return (target.AverageUtilization != nil && *target.AverageUtilization > 0) ||
		(target.AverageValue != nil && target.AverageValue.Sign() > 0) ||
		(target.Value != nil && target.Value.Sign() > 0)
}
