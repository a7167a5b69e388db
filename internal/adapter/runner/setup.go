package runner

import (
	"errors"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/signals"
	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// setup is a policy checked against its HPA and its ScaledObject. It is made anew when one of them changes.
type setup struct {
	policy     *v1alpha1.ScalingPolicy
	autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// scaled is nil if the HPA is not KEDA's, or its ScaledObject cannot be read.
	scaled *keda.ScaledObject
	// problem is why the policy cannot run; then the rest is unset.
	problem  *policy.Problem
	settings settings.Settings
	target   signals.Target
	// objective holds the queries as they may be run. It is nil if there are none, or refusal says why they may not.
	objective *v1alpha1.Objective
	refusal   *policy.Problem
	// live reads objective.
	live objective.Live
}

func newSetup(scaling *v1alpha1.ScalingPolicy, autoscaler *autoscalingv2.HorizontalPodAutoscaler, scaled *keda.ScaledObject, queries *Prometheus) *setup {
	s := &setup{policy: scaling, autoscaler: autoscaler, scaled: scaled}
	if scaled != nil && scaled.Paused() {
		s.problem = policy.Problemf(v1alpha1.ReasonScaledObjectPaused, "ScaledObject %q is paused, so the policy is too", scaled.Name)
		return s
	}
	if autoscaler == nil {
		s.problem = policy.Problemf(v1alpha1.ReasonHPANotFound,
			"there is no HorizontalPodAutoscaler %q in this namespace; create it, or set spec.hpa", scaling.HPAName())
		return s
	}
	if scaled != nil {
		scaling, autoscaler = scaled.WithRelay(scaling), scaled.WithZero(autoscaler)
	}
	var err error
	s.settings, err = settings.Resolve(scaling, autoscaler)
	if err != nil {
		s.problem = problemOf(err)
		return s
	}
	s.forbidZeroWithNoWayOut()
	s.settings.Notices = append(s.settings.Notices, s.autoscalerNotices()...)
	s.target = signals.TargetOf(autoscaler)
	switch {
	case scaling.Spec.Objective == nil:
	case queries.Client == nil:
		s.refusal = &policy.Problem{Reason: v1alpha1.ReasonPrometheusNotConfigured, Message: "the adapter was started without --prometheus"}
	default:
		var admitted v1alpha1.Objective
		admitted, s.refusal = queries.Rules.Admit(scaling.Namespace, *scaling.Spec.Objective)
		if s.refusal == nil {
			s.objective, s.live = &admitted, objective.NewLive(admitted)
		}
	}
	return s
}

// autoscalerNotices are what is amiss between the policy, KEDA and zero.
func (s *setup) autoscalerNotices() (notices []policy.Problem) {
	notice := func(reason, format string, args ...any) {
		notices = append(notices, *policy.Problemf(reason, format, args...))
	}
	if owner, owned := keda.OwnerOf(s.autoscaler); owned && s.scaled == nil && s.settings.Queue != nil {
		notice(v1alpha1.ReasonScaledObjectUnreadable,
			"ScaledObject %q cannot be read, so the value stays at 1 or more; the adapter needs list and watch on scaledobjects.keda.sh", owner)
	}
	if s.scaled != nil && s.settings.Mode == v1alpha1.Shadow {
		switch index, found := s.scaled.TriggerFor(s.policy.Name); {
		case found && s.scaled.UsesModifiers():
			notice(v1alpha1.ReasonMetricDroppedByKEDA,
				"ScaledObject %q has scalingModifiers, so the policy's trigger gets no metric of its own; remove them", s.scaled.Name)
		case found:
			notice(v1alpha1.ReasonMetricDroppedByKEDA, "HPA %q lacks %s, the metric of the policy's trigger, so only its guards scale it. "+
				"KEDA leaves that out when it cannot reach the adapter; if this lasts, check KEDA's log, then annotate the HPA to have it rewritten",
				s.autoscaler.Name, s.scaled.MetricName(index))
		}
	}
	if s.settings.Mode == v1alpha1.Live && s.settings.Rules.Min == 0 && wakingMetrics(s.autoscaler) == 1 {
		notice(v1alpha1.ReasonNoWakeGuard, "HPA %q has no other metric that works at zero, so while the adapter is down nothing would wake the workload; "+
			"add one on the queue's length", s.autoscaler.Name)
	}
	return notices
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
	return a == b || (a != nil && b != nil && equality.Semantic.DeepEqual(&a.ObjectMeta, &b.ObjectMeta) && equality.Semantic.DeepEqual(&a.Spec, &b.Spec))
}
