package controller

import (
	"errors"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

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

func (t *term) resolve(scaling *v1alpha1.ScalingPolicy, autoscaler *autoscalingv2.HorizontalPodAutoscaler) *setup {
	s := &setup{policy: scaling, autoscaler: autoscaler}
	if autoscaler == nil {
		s.problem = &policy.Problem{Reason: v1alpha1.ReasonHPANotFound, Message: fmt.Sprintf(
			"there is no HorizontalPodAutoscaler %q in this namespace; create it, or set spec.hpa", scaling.HPAName())}
		return s
	}
	var err error
	if s.settings, err = settings.Resolve(scaling, autoscaler); err != nil {
		s.problem = setupProblem(err)
		return s
	}
	s.target = signals.TargetOf(autoscaler)
	switch {
	case scaling.Spec.Objective == nil:
	case t.prometheus == nil:
		s.refusal = &policy.Problem{Reason: v1alpha1.ReasonPrometheusNotConfigured, Message: "the adapter was started without --prometheus"}
	default:
		var admitted v1alpha1.Objective
		if admitted, s.refusal = t.options.Queries.Admit(scaling.Namespace, *scaling.Spec.Objective); s.refusal == nil {
			s.objective, s.sampleTimeQuery = &admitted, objective.SampleTimeQuery(admitted.Requests)
		}
	}
	return s
}

func setupProblem(err error) *policy.Problem {
	if invalid, ok := errors.AsType[*policy.Problem](err); ok {
		return &policy.Problem{Reason: invalid.Reason, Message: invalid.Message}
	}
	return &policy.Problem{Reason: v1alpha1.ReasonInternalError, Message: err.Error()}
}
