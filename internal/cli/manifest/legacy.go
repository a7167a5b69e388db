package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations in which older versions of the HPA hold what they have no field for.
const (
	LegacyAnnotationPrefix = "autoscaling.alpha.kubernetes.io/"
	MetricsAnnotation      = LegacyAnnotationPrefix + "metrics"
	BehaviorAnnotation     = LegacyAnnotationPrefix + "behavior"
)

// v2beta1HPA is gone from k8s.io/api. Its metrics have the form of those in v1's annotation.
type v2beta1HPA struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		ScaleTargetRef autoscalingv1.CrossVersionObjectReference `json:"scaleTargetRef"`
		MinReplicas    *int32                                    `json:"minReplicas"`
		MaxReplicas    int32                                     `json:"maxReplicas"`
		Metrics        []autoscalingv1.MetricSpec                `json:"metrics"`
	} `json:"spec"`
}

func (o *Object) legacyHPA() (*autoscalingv2.HorizontalPodAutoscaler, error) {
	old, err := o.asV2Beta1()
	if err != nil {
		return nil, err
	}
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: old.ObjectMeta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(old.Spec.ScaleTargetRef),
		MinReplicas:    old.Spec.MinReplicas,
		MaxReplicas:    old.Spec.MaxReplicas,
	}}
	for _, metric := range old.Spec.Metrics {
		autoscaler.Spec.Metrics = append(autoscaler.Spec.Metrics, convertMetric(metric))
	}
	// The server writes this annotation's keys with capitals, which encoding/json accepts.
	if err := readAnnotation(old.Annotations, BehaviorAnnotation, &autoscaler.Spec.Behavior); err != nil {
		return nil, o.fail(err)
	}
	maps.DeleteFunc(autoscaler.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, LegacyAnnotationPrefix) })
	return autoscaler, nil
}

func (o *Object) asV2Beta1() (*v2beta1HPA, error) {
	old := &v2beta1HPA{}
	if o.APIVersion == V2Beta1 {
		return old, o.decodeStrictly(old)
	}
	var v1 autoscalingv1.HorizontalPodAutoscaler
	if err := o.decodeStrictly(&v1); err != nil {
		return nil, err
	}
	old.ObjectMeta = v1.ObjectMeta
	old.Spec.ScaleTargetRef, old.Spec.MinReplicas, old.Spec.MaxReplicas = v1.Spec.ScaleTargetRef, v1.Spec.MinReplicas, v1.Spec.MaxReplicas
	if err := readAnnotation(v1.Annotations, MetricsAnnotation, &old.Spec.Metrics); err != nil {
		return nil, o.fail(err)
	}
	// The server puts the CPU metric last too.
	if percent := v1.Spec.TargetCPUUtilizationPercentage; percent != nil {
		old.Spec.Metrics = append(old.Spec.Metrics, autoscalingv1.MetricSpec{
			Type:     autoscalingv1.ResourceMetricSourceType,
			Resource: &autoscalingv1.ResourceMetricSource{Name: corev1.ResourceCPU, TargetAverageUtilization: percent},
		})
	}
	return old, nil
}

func readAnnotation(annotations map[string]string, key string, into any) error {
	text, found := annotations[key]
	if !found {
		return nil
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("annotation %s is not valid: %w", key, err)
	}
	return nil
}

func convertMetric(old autoscalingv1.MetricSpec) autoscalingv2.MetricSpec {
	metric := autoscalingv2.MetricSpec{Type: autoscalingv2.MetricSourceType(old.Type)}
	if source := old.Resource; source != nil {
		metric.Resource = &autoscalingv2.ResourceMetricSource{
			Name: source.Name, Target: convertTarget(source.TargetAverageUtilization, source.TargetAverageValue, nil),
		}
	}
	if source := old.ContainerResource; source != nil {
		metric.ContainerResource = &autoscalingv2.ContainerResourceMetricSource{
			Name: source.Name, Container: source.Container,
			Target: convertTarget(source.TargetAverageUtilization, source.TargetAverageValue, nil),
		}
	}
	if source := old.Pods; source != nil {
		metric.Pods = &autoscalingv2.PodsMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: source.MetricName, Selector: source.Selector},
			Target: convertTarget(nil, &source.TargetAverageValue, nil),
		}
	}
	if source := old.Object; source != nil {
		metric.Object = &autoscalingv2.ObjectMetricSource{
			DescribedObject: autoscalingv2.CrossVersionObjectReference(source.Target),
			Metric:          autoscalingv2.MetricIdentifier{Name: source.MetricName, Selector: source.Selector},
			Target:          convertTarget(nil, source.AverageValue, &source.TargetValue),
		}
	}
	if source := old.External; source != nil {
		metric.External = &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: source.MetricName, Selector: source.MetricSelector},
			Target: convertTarget(nil, source.TargetAverageValue, source.TargetValue),
		}
	}
	return metric
}

func convertTarget(utilization *int32, average, value *resource.Quantity) autoscalingv2.MetricTarget {
	switch {
	case utilization != nil:
		return autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: utilization}
	case average != nil:
		return autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: average}
	}
	return autoscalingv2.MetricTarget{Type: autoscalingv2.ValueMetricType, Value: value}
}
