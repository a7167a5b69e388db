package hpa

import (
	"math"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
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

// AsCPU reads a metric if it is a CPU one.
func AsCPU(metric *autoscalingv2.MetricSpec) (CPUTarget, bool) {
	var found CPUTarget
	var target autoscalingv2.MetricTarget
	switch {
	case metric.Resource != nil && metric.Resource.Name == corev1.ResourceCPU:
		target = metric.Resource.Target
	case metric.ContainerResource != nil && metric.ContainerResource.Name == corev1.ResourceCPU:
		target, found.Container = metric.ContainerResource.Target, metric.ContainerResource.Container
	}
	switch {
	case target.AverageUtilization != nil:
		found.Percent = int(*target.AverageUtilization)
	case target.AverageValue != nil:
		found.Cores = target.AverageValue.AsApproximateFloat64()
	}
	return found, found.Percent > 0 || found.Cores > 0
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

const (
	// guardShare keeps a guard more than the HPA's tolerance under what a pod can reach, or it could never fire.
	guardShare = 0.88
	// guardRaise leaves room for savings where the old target was already high.
	guardRaise = 1.25
)

// GuardPercent is the CPU target that an adopted HPA keeps as a guard. reachPercent is the
// utilization that the CPU limits let a pod reach, or 0 if it is unlimited or unknown.
func GuardPercent(oldPercent int, reachPercent float64) int {
	guard := max(100*guardShare, guardRaise*float64(oldPercent))
	if reachPercent > 0 {
		guard = min(guard, guardShare*reachPercent)
	}
	return max(oldPercent, int(math.Floor(guard+1e-9)))
}
