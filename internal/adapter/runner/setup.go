package runner

import (
	"errors"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// setup is a policy checked against its HPA. It is made anew when either changes.
type setup struct {
	policy     *v1alpha1.ScalingPolicy
	autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// problem is why the policy cannot run; then the rest is unset.
	problem  *policy.Problem
	settings settings.Settings
	target   signals.Target
	// objective holds the queries as they may be run. It is nil if there are none, or refusal says why they may not.
	objective *v1alpha1.Objective
	refusal   *policy.Problem
	// sampleTimeQuery is empty unless the queries could hide how old their data is.
	sampleTimeQuery string
}

func newSetup(scaling *v1alpha1.ScalingPolicy, autoscaler *autoscalingv2.HorizontalPodAutoscaler, queries *Prometheus) *setup {
	s := &setup{policy: scaling, autoscaler: autoscaler}
	if autoscaler == nil {
		s.problem = policy.Problemf(v1alpha1.ReasonHPANotFound,
			"there is no HorizontalPodAutoscaler %q in this namespace; create it, or set spec.hpa", scaling.HPAName())
		return s
	}
	var err error
	s.settings, err = settings.Resolve(scaling, autoscaler)
	if err != nil {
		s.problem = problemOf(err)
		return s
	}
	s.target = signals.TargetOf(autoscaler)
	switch {
	case scaling.Spec.Objective == nil:
	case queries.Client == nil:
		s.refusal = &policy.Problem{Reason: v1alpha1.ReasonPrometheusNotConfigured, Message: "the adapter was started without --prometheus"}
	default:
		var admitted v1alpha1.Objective
		admitted, s.refusal = queries.Rules.Admit(scaling.Namespace, *scaling.Spec.Objective)
		if s.refusal == nil {
			s.objective, s.sampleTimeQuery = &admitted, objective.SampleTimeQuery(admitted.Requests)
		}
	}
	return s
}

func problemOf(err error) *policy.Problem {
	if problem, ok := errors.AsType[*policy.Problem](err); ok {
		return problem
	}
	return &policy.Problem{Reason: v1alpha1.ReasonInternalError, Message: err.Error()}
}

// SamePolicy is true if a change from a to b needs no new setup. It ignores the status.
func SamePolicy(a, b *v1alpha1.ScalingPolicy) bool {
	return a == b || (a != nil && b != nil && equality.Semantic.DeepEqual(&a.ObjectMeta, &b.ObjectMeta))
}

// SameHPA is the same for an HPA.
func SameHPA(a, b *autoscalingv2.HorizontalPodAutoscaler) bool {
	return a == b || (a != nil && b != nil && a.UID == b.UID && equality.Semantic.DeepEqual(&a.Spec, &b.Spec))
}
