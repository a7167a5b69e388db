package adopt

import (
	"bytes"
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/pod"
)

const windowKey = "stabilizationWindowSeconds"

// takeOver makes an HPA read a policy's value, and saves in it what it was. saved comes with the policy's part filled in.
func takeOver(autoscaler *yaml.Node, original *autoscalingv2.HorizontalPodAutoscalerSpec, chosen *guard, saved *record) {
	tidy(autoscaler)
	saved.Version = recordVersion
	if annotations := manifest.Get(autoscaler, "metadata", "annotations"); isEmpty(annotations) {
		saved.Annotations = manifest.JSON(annotations)
	}
	saved.From = upgrade(autoscaler, original)
	spec := manifest.Get(autoscaler, "spec")
	saved.Metrics, saved.Behavior = manifest.JSON(manifest.Get(spec, "metrics")), manifest.JSON(manifest.Get(spec, "behavior"))

	if len(original.Metrics) == 0 {
		manifest.Set(spec, "metrics", nodeOf([]autoscalingv2.MetricSpec{chosen.old.Metric()}))
	}
	metrics := manifest.Get(spec, "metrics")
	if chosen != nil {
		saved.Guard = chosen.raised.MetricTarget()
		setTarget(metrics.Content[max(0, cpuIndex(original.Metrics))], nodeOf(saved.Guard))
	}
	metrics.Content = slices.Insert(metrics.Content, 0, nodeOf(policyMetric(saved.Policy, saved.Relay)))
	saved.ZeroedWindow = zeroesWindow(original)
	if saved.ZeroedWindow {
		manifest.Set(manifest.Ensure(spec, "behavior", "scaleDown"), windowKey, nodeOf(0))
	}
	saved.writeTo(autoscaler)
}

func policyMetric(policy, relay string) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{
		Type: autoscalingv2.ExternalMetricSourceType,
		External: &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{
				Name:     cmp.Or(relay, v1alpha1.MetricName),
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.PolicyLabel: policy}},
			},
			Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: resource.NewQuantity(1, resource.DecimalSI)},
		},
	}
}

func zeroesWindow(original *autoscalingv2.HorizontalPodAutoscalerSpec) bool {
	return hpa.Adopt(original, pod.Capacity{}).ZeroesWindow
}

func targetNode(cpuMetric *yaml.Node) *yaml.Node {
	return cmp.Or(manifest.Get(cpuMetric, "resource", "target"), manifest.Get(cpuMetric, "containerResource", "target"))
}

// setTarget changes a CPU metric's target field by field, so that its comments stay.
func setTarget(cpuMetric, target *yaml.Node) {
	for _, key := range []string{"type", "averageUtilization", "averageValue"} {
		setField(targetNode(cpuMetric), key, manifest.Get(target, key))
	}
}

// setField leaves a field that already has the value as it was written. A nil value removes it.
func setField(mapping *yaml.Node, key string, value *yaml.Node) {
	switch {
	case value == nil:
		manifest.Delete(mapping, key)
	case !bytes.Equal(manifest.JSON(manifest.Get(mapping, key)), manifest.JSON(value)):
		manifest.Set(mapping, key, value)
	}
}
