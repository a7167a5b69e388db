package runner

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

var scaledToZero = &policy.Problem{Reason: v1alpha1.ReasonScaledToZero, Message: "the workload is scaled to zero, so the policy is paused, as its HPA is"}

// ScalingDisabled is true if an HPA says that it will not leave the zero that its workload is at.
// From Kubernetes 1.36 that includes a zero set by hand under a minReplicas of 0.
func ScalingDisabled(autoscaler *autoscalingv2.HorizontalPodAutoscaler) bool {
	return slices.ContainsFunc(autoscaler.Status.Conditions, func(condition autoscalingv2.HorizontalPodAutoscalerCondition) bool {
		return condition.Type == autoscalingv2.ScalingActive && condition.Status == corev1.ConditionFalse && condition.Reason == "ScalingDisabled"
	})
}

// haltsAtZero is true if no value would raise the workload from zero.
func (s *setup) haltsAtZero() bool {
	if s.settings.Rules.Up.Select == autoscalingv2.DisabledPolicySelect {
		return true
	}
	// KEDA's HPA is always disabled at zero, and KEDA itself leaves any zero for a trigger that is active.
	if _, owned := keda.OwnerOf(s.autoscaler); owned {
		return false
	}
	return s.settings.Rules.Min > 0 || ScalingDisabled(s.autoscaler)
}

// forbidZeroWithNoWayOut keeps a pod under a plain HPA whose scale-up limit is a percentage, since any percentage of zero is zero.
func (s *setup) forbidZeroWithNoWayOut() {
	rules := &s.settings.Rules
	if _, owned := keda.OwnerOf(s.autoscaler); owned || rules.Min > 0 || rules.Step(0) > 0 {
		return
	}
	rules.Min = 1
	s.settings.Notices = append(s.settings.Notices, *policy.Problemf(v1alpha1.ReasonCannotLeaveZero,
		"the behavior.scaleUp of HPA %q allows no step up from zero, so the value stays at 1 or more; give it a policy of type Pods, with selectPolicy Max",
		s.autoscaler.Name))
}

// wake is the decision at a zero that is not a halt, where the engine has none. An error there would leave the workload asleep.
func (s *setup) wake() policy.Decision {
	return policy.Decision{
		Replicas: new(max(1, s.settings.Rules.Min)), Guard: policy.GuardWake, HoldsCount: true,
		Reason: "the workload is at zero, and the policy cannot tell that no work is waiting",
	}
}

// wakingMetrics counts an HPA's metrics that need no pod.
func wakingMetrics(autoscaler *autoscalingv2.HorizontalPodAutoscaler) (count int) {
	for _, metric := range autoscaler.Spec.Metrics {
		if metric.External != nil || metric.Object != nil {
			count++
		}
	}
	return count
}
