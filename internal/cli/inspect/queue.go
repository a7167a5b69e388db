package inspect

import (
	"math"
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// guardSlack is how many times a queue guard may be off the advised one, either way, since a pod's rate is an estimate.
const guardSlack = 2

func isQueue(policy *v1alpha1.ScalingPolicy) bool {
	return policy.Spec.Objective != nil && policy.Spec.Objective.MaxWait != nil
}

// isHalt is true of the reasons for not being Ready that mean someone has stopped the workload's scaling on purpose.
func isHalt(reason string) bool {
	return reason == v1alpha1.ReasonScaledToZero || reason == v1alpha1.ReasonScaledObjectPaused
}

// Halt says why a policy has no effect, if its workload was scaled to zero by hand or its ScaledObject is paused. Otherwise it is empty.
func Halt(policy *v1alpha1.ScalingPolicy) string {
	if ready := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionReady); ready != nil && isHalt(ready.Reason) {
		return oneLine(ready.Message)
	}
	return ""
}

// isQueueGuard is true of the metric at an index, if that is the only one that could be the queue's length.
func isQueueGuard(spec *autoscalingv2.HorizontalPodAutoscalerSpec, policy *v1alpha1.ScalingPolicy, index int) bool {
	return isQueue(policy) && slices.Equal(hpa.QueueMetrics(spec, policy), []int{index})
}

// checkQueueGuard warns of a queue guard that is so low that it sets the count, or so high that it acts late.
func (c *checker) checkQueueGuard(autoscaler *autoscalingv2.HorizontalPodAutoscaler, policy *v1alpha1.ScalingPolicy) {
	before := len(c.Checks)
	for i := range autoscaler.Spec.Metrics {
		if isQueueGuard(&autoscaler.Spec, policy, i) {
			c.checkQueueTarget(autoscaler, policy, hpa.PerPodTarget(&autoscaler.Spec.Metrics[i]))
		}
	}
	if len(c.Checks) > before || !isReady(policy) {
		return
	}
	for _, cause := range Differences(autoscaler, policy, policy.Status.DesiredReplicas) {
		if cause.Kind == CauseGuard {
			c.add(hpaSubject(autoscaler), Warn, "a guard is setting the count, above the policy's %d: %s", *policy.Status.DesiredReplicas, cause.Message)
		}
	}
}

func (c *checker) checkQueueTarget(autoscaler *autoscalingv2.HorizontalPodAutoscaler, policy *v1alpha1.ScalingPolicy, guard float64) {
	subject, old := hpaSubject(autoscaler), 0.0
	if baseline := policy.Spec.Baseline; baseline != nil && baseline.BacklogPerPod != nil {
		old = baseline.BacklogPerPod.AsApproximateFloat64()
	}
	if policy.Status.Queue == nil || policy.Status.Queue.PodRate == 0 {
		if guard <= old {
			c.add(subject, Warn, "its queue guard of %s messages a pod is no higher than its old target, so it sets the count and nothing is saved; "+
				"`foresail adopt %s -n %s --pod-rate RATE --apply` raises it", formatAmount(guard), nameToAdopt(autoscaler), autoscaler.Namespace)
		}
		return
	}
	rate, maxWait := policy.Status.Queue.PodRate, policy.Spec.Objective.MaxWait.Duration
	advised := hpa.QueueGuardFor(old, rate, maxWait)
	var harm string
	switch {
	case guard*guardSlack < advised:
		harm = "it sets the count, which limits the saving"
	case guard > guardSlack*advised:
		harm = "messages would be late long before it acts"
	default:
		return
	}
	c.add(subject, Warn, "its queue guard is %s messages a pod, and a pod clears about %s in %s, so %s; `foresail adopt %s -n %s --pod-rate %s --apply` corrects it",
		formatAmount(guard), formatAmount(rate*maxWait.Seconds()), maxWait, harm, nameToAdopt(autoscaler), autoscaler.Namespace, formatAmount(rate))
}

// nameToAdopt is how adopt and release are told of an HPA.
func nameToAdopt(autoscaler *autoscalingv2.HorizontalPodAutoscaler) string {
	if owner, owned := keda.OwnerOf(autoscaler); owned {
		return cluster.ScaledPrefix + owner
	}
	return "hpa/" + autoscaler.Name
}

// formatAmount gives three significant digits, and all those before the point.
func formatAmount(amount float64) string {
	if amount >= 100 {
		return strconv.FormatFloat(math.Round(amount), 'f', 0, 64)
	}
	return strconv.FormatFloat(amount, 'g', 3, 64)
}
