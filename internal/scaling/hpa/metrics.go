package hpa

import (
	"math"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// DefaultCPUPercent is the target of an HPA that lists no metric.
const DefaultCPUPercent = 80

// CPUTarget is an HPA's CPU metric. One of Percent and Cores is set.
type CPUTarget struct {
	// Container is empty when the whole pod counts.
	Container string
	Percent   int
	Cores     float64
}

// Share is the target as a share of a pod's request.
func (t CPUTarget) Share(request float64) float64 {
	if t.Percent == 0 && request > 0 {
		return t.Cores / request
	}
	return float64(t.Percent) / 100
}

// InCores is the same target in cores, which no resize changes the meaning of.
func (t CPUTarget) InCores(request float64) CPUTarget {
	if t.Percent == 0 {
		return t
	}
	return CPUTarget{Container: t.Container, Cores: max(1, math.Round(10*float64(t.Percent)*request)) / 1000}
}

// Rescale keeps a target in percent at the same amount, when its request becomes factor times smaller.
func Rescale(percent int, factor float64) int {
	return int(min(max(1, math.Round(float64(percent)*factor)), math.MaxInt32))
}

// MetricTarget is the target as an HPA states it.
func (t CPUTarget) MetricTarget() *autoscalingv2.MetricTarget {
	if t.Percent > 0 {
		return &autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(t.Percent))}
	}
	millicores := max(1, int64(math.Round(1000*t.Cores)))
	return &autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: resource.NewMilliQuantity(millicores, resource.DecimalSI)}
}

// Metric is a metric on the whole pod's CPU, with this target.
func (t CPUTarget) Metric() autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{
		Type:     autoscalingv2.ResourceMetricSourceType,
		Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: *t.MetricTarget()},
	}
}

// CPUTargetOf finds the first CPU metric of spec.
func CPUTargetOf(spec *autoscalingv2.HorizontalPodAutoscalerSpec) (CPUTarget, bool) {
	if len(spec.Metrics) == 0 {
		return CPUTarget{Percent: DefaultCPUPercent}, true
	}
	for i := range spec.Metrics {
		if target, ok := AsCPU(&spec.Metrics[i]); ok {
			return target, true
		}
	}
	return CPUTarget{}, false
}

// StatedTarget is the CPU target that a policy's baseline gives, if it gives one. baseline may be nil.
func StatedTarget(baseline *v1alpha1.Baseline) (CPUTarget, bool) {
	if baseline == nil {
		return CPUTarget{}, false
	}
	return targetOf("", baseline.CPUUtilization, baseline.CPUAverageValue)
}

// AsCPU reads a metric if it is a CPU one.
func AsCPU(metric *autoscalingv2.MetricSpec) (CPUTarget, bool) {
	if whole := metric.Resource; whole != nil && whole.Name == corev1.ResourceCPU {
		return targetOf("", whole.Target.AverageUtilization, whole.Target.AverageValue)
	}
	if one := metric.ContainerResource; one != nil && one.Name == corev1.ResourceCPU {
		return targetOf(one.Container, one.Target.AverageUtilization, one.Target.AverageValue)
	}
	return CPUTarget{}, false
}

func targetOf(container string, percent *int32, cores *resource.Quantity) (CPUTarget, bool) {
	target := CPUTarget{Container: container}
	switch {
	case percent != nil:
		target.Percent = int(*percent)
	case cores != nil:
		target.Cores = cores.AsApproximateFloat64()
	}
	return target, target.Percent > 0 || target.Cores > 0
}

// PolicyRead names the ScalingPolicy whose desired-replicas a metric reads, if it reads that metric.
func PolicyRead(metric *autoscalingv2.MetricSpec) (string, bool) {
	if metric.External == nil || metric.External.Metric.Name != v1alpha1.MetricName {
		return "", false
	}
	selector, err := metav1.LabelSelectorAsSelector(metric.External.Metric.Selector)
	if err != nil {
		return "", true
	}
	name, _ := selector.RequiresExactMatch(v1alpha1.PolicyLabel)
	return name, true
}

// MetricFor finds the metric through which spec reads a policy's value, directly or by its relay.
func MetricFor(spec *autoscalingv2.HorizontalPodAutoscalerSpec, policy *v1alpha1.ScalingPolicy) *autoscalingv2.ExternalMetricSource {
	for i := range spec.Metrics {
		metric := &spec.Metrics[i]
		name, direct := PolicyRead(metric)
		relayed := policy.Spec.Relay != nil && metric.External != nil && metric.External.Metric.Name == policy.Spec.Relay.Metric
		if (direct && name == policy.Name) || (relayed && name == "") {
			return metric.External
		}
	}
	return nil
}
