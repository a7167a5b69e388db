// Package objective runs the queries of a policy's objective, within the operator's limits, and checks what they give.
package objective

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// excessTolerance is how far bad or good requests may exceed all requests, as two rates over different series can.
const excessTolerance = 1.05

// QueryRules are the operator's limits on tenants' queries.
type QueryRules struct {
	// Namespaces may run queries. If there are none, all may.
	Namespaces []string
	// NamespaceLabel, if set, is forced onto every selector with the policy's namespace as its value.
	NamespaceLabel string
}

// Allows is true if a namespace's policies may run queries.
func (r QueryRules) Allows(namespace string) bool {
	return len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, namespace)
}

// Admit returns an objective's queries as they may be run.
func (r QueryRules) Admit(namespace string, objective v1alpha1.Objective) (v1alpha1.Objective, *policy.Problem) {
	if !r.Allows(namespace) {
		return v1alpha1.Objective{}, policy.Problemf(v1alpha1.ReasonQueriesNotAllowed, "namespace %q is not in the adapter's --query-namespaces", namespace)
	}
	if r.NamespaceLabel == "" {
		return objective, nil
	}
	for _, field := range []struct {
		name  string
		query *string
	}{{"requests", &objective.Requests}, {"bad", &objective.Bad}, {"good", &objective.Good}} {
		if *field.query == "" {
			continue
		}
		confined, err := confine(*field.query, r.NamespaceLabel, namespace)
		if err != nil {
			return v1alpha1.Objective{}, policy.Problemf(v1alpha1.ReasonInvalidQuery, "spec.objective.%s: %v", field.name, err)
		}
		*field.query = confined
	}
	return objective, nil
}

// Querier evaluates a query that gives one checked number.
type Querier interface {
	Value(ctx context.Context, query string, at time.Time) (float64, error)
}

// Rates are an objective's readings, in requests a second. Each is nil if it is missing.
type Rates struct {
	Requests, Bad *float64
	// BadMatched is true if the query for bad requests matched a series.
	BadMatched bool
}

// ReadRates evaluates an objective's queries at one moment. With a Problem, Requests may still be set.
func ReadRates(ctx context.Context, querier Querier, objective v1alpha1.Objective, at time.Time) (Rates, *policy.Problem) {
	requests, err := querier.Value(ctx, objective.Requests, at)
	if err != nil {
		return Rates{}, queryProblem("requests", err)
	}
	rates := Rates{Requests: &requests}
	field, query := "bad", objective.Bad
	if query == "" {
		field, query = "good", objective.Good
	}
	part, err := querier.Value(ctx, query, at)
	switch {
	case objective.Bad != "" && errors.Is(err, prom.ErrEmpty):
		rates.Bad = new(0.0) // a healthy service has no series for errors
	case err != nil:
		return rates, queryProblem(field, err)
	case part > excessTolerance*requests:
		return Rates{}, policy.Problemf(v1alpha1.ReasonQueryFailed, "spec.objective.%s gives %.4g/s, more than all %.4g/s of spec.objective.requests", field, part, requests)
	case objective.Bad != "":
		rates.Bad, rates.BadMatched = new(min(part, requests)), true
	default:
		rates.Bad = new(max(0, requests-part))
	}
	return rates, nil
}

func queryProblem(field string, err error) *policy.Problem {
	reason := v1alpha1.ReasonQueryFailed
	if errors.Is(err, prom.ErrRejected) {
		reason = v1alpha1.ReasonInvalidQuery
	}
	return policy.Problemf(reason, "spec.objective.%s: %v", field, err)
}
