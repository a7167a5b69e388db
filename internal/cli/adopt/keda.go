package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// The query takes the max because every replica of the adapter has the gauge. Unless ignoreNullValues is "false",
// KEDA would read a missing value as 0.
const kedaTrigger = `# Add this last in spec.triggers of ScaledObject %q:
#
#   - type: prometheus
#     metricType: AverageValue
#     metadata:
#       serverAddress: http://PROMETHEUS:9090
#       query: max(foresail_desired_replicas{policy_namespace=%q,policy=%q})
#       threshold: "1"
#       ignoreNullValues: "false"
#
`

// kedaMetric is the name that KEDA will give one more Prometheus trigger. It numbers them, and each is one metric.
func kedaMetric(spec *autoscalingv2.HorizontalPodAutoscalerSpec) string {
	return fmt.Sprintf("s%d-prometheus", len(spec.Metrics))
}

// usesScalingModifiers is true if KEDA folds all the triggers but cpu and memory into one metric.
func usesScalingModifiers(spec *autoscalingv2.HorizontalPodAutoscalerSpec) bool {
	return slices.ContainsFunc(spec.Metrics, func(metric autoscalingv2.MetricSpec) bool {
		return metric.External != nil && metric.External.Metric.Name == "composite-metric"
	})
}

func (c *Change) refuseScalingModifiers(owner *Owner) {
	c.Outcome, c.Owner = LeftToOwner, owner
	c.note("ScalingModifiers", "%s has scalingModifiers, so a trigger for Foresail would get no metric of its own; "+
		"remove spec.advanced.scalingModifiers to adopt it. --shadow works as it is", owner)
}

// adviseKEDA gives the policy, under the ScaledObject's edits as comments, so that the whole can be applied.
func (c *Change) adviseKEDA(owner *Owner, original *autoscalingv2.HorizontalPodAutoscalerSpec, chosen *guard, policy *manifest.Object) error {
	c.leaveTo(owner, "KEDA rewrites it from %s, and would undo any edit; apply the policy, then add the trigger", owner)
	c.note("StaysActive", "the value is never under 1, so with this trigger KEDA will not scale the workload to zero")
	var advice strings.Builder
	fmt.Fprintf(&advice, kedaTrigger, owner.Name, cmp.Or(c.Namespace, "NAMESPACE"), c.Policy)
	if chosen != nil {
		fmt.Fprintf(&advice, "# Raise its cpu trigger from %s to a guard of %s.\n", describeCPU(chosen.old), describeCPU(chosen.raised))
	}
	if zeroesWindow(original) {
		advice.WriteString("# Set spec.advanced.horizontalPodAutoscalerConfig.behavior.scaleDown.stabilizationWindowSeconds to 0.\n")
	}
	text, err := textOf(policy)
	c.Commit = advice.String() + text
	return err
}

func (c *Change) adviseKEDARelease(owner *Owner, policy *v1alpha1.ScalingPolicy) {
	c.leaveTo(owner, "KEDA rewrites it from %s, and would undo any edit; change that instead", owner)
	c.Commit = fmt.Sprintf("# Remove the trigger that queries foresail_desired_replicas from ScaledObject %q.\n", owner.Name)
	if policy != nil && policy.Spec.Baseline != nil {
		c.Commit += fmt.Sprintf("# Put its cpu trigger and scale-down window back to %s.\n", manifest.JSON(nodeOf(policy.Spec.Baseline)))
	}
}
