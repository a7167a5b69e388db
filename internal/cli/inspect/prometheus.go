package inspect

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const prometheusSubject = "Prometheus"

func (e *examination) checkPrometheus(ctx context.Context) {
	e.checkObjectiveSignals()
	if e.Prometheus == nil {
		return
	}
	if _, err := e.Prometheus.Value(ctx, "vector(1)", e.Now); err != nil {
		e.add(prometheusSubject, Fail, "it cannot be queried from here: %v", err)
		return
	}
	e.add(prometheusSubject, OK, "it answers from here")
	for i := range e.policies {
		if policy := &e.policies[i]; policy.Spec.Objective != nil {
			e.checkQueries(ctx, policy)
		}
	}
}

// checkObjectiveSignals tells how Prometheus looks from the adapter, which is what counts.
func (e *examination) checkObjectiveSignals() {
	reading, failing, cause := 0, 0, ""
	for i := range e.policies {
		conditions := e.policies[i].Status.Conditions
		if meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionObjectiveSignal) {
			reading++
		} else if signal := meta.FindStatusCondition(conditions, v1alpha1.ConditionObjectiveSignal); signal != nil {
			failing, cause = failing+1, signal.Message
		}
	}
	switch {
	case reading > 0:
		e.add(prometheusSubject, OK, "the adapter reads %d of %d objectives", reading, reading+failing)
	case failing > 0:
		e.add(prometheusSubject, Fail, "the adapter can read no objective, and carries on from CPU: %s", cause)
	case e.Prometheus == nil:
		e.add(prometheusSubject, Skip, "no policy queries it; --prometheus URL checks it from here")
	}
}

func (e *examination) checkQueries(ctx context.Context, policy *v1alpha1.ScalingPolicy) {
	objective := policy.Spec.Objective
	for _, query := range []struct{ field, text string }{{"requests", objective.Requests}, {"bad", objective.Bad}, {"good", objective.Good}} {
		if query.text == "" {
			continue
		}
		// A healthy service has no series of errors.
		if _, err := e.Prometheus.Value(ctx, query.text, e.Now); err != nil && (query.field != "bad" || !errors.Is(err, prom.ErrEmpty)) {
			e.add(policySubject(policy), Fail, "objective.%s gives no value from here: %v", query.field, err)
		}
	}
}
