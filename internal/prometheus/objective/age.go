package objective

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// Live reads an objective as it is now, and finds out how old the readings are.
type Live struct {
	objective v1alpha1.Objective
	// requestsTime and backlogTime are empty unless that query could hide the age of its data.
	requestsTime, backlogTime string
}

// NewLive takes an objective that has been admitted.
func NewLive(objective v1alpha1.Objective) Live {
	return Live{objective, SampleTimeQuery(objective.Requests), SampleTimeQuery(objective.Backlog)}
}

// Read evaluates the queries at one moment, and returns when the older reading was recorded. One that is older than maxAge is missing.
// With a Problem, a queue may still have one of its two readings. Any other objective then has none.
func (l *Live) Read(ctx context.Context, querier Querier, at time.Time, maxAge time.Duration) (Rates, time.Time, *policy.Problem) {
	rates, problem := ReadRates(ctx, querier, l.objective, at)
	measured := at
	date := func(field, query string, reading *float64) *float64 {
		if query == "" || reading == nil {
			return reading
		}
		recorded, undated := readSampleTime(ctx, querier, field, query, at, maxAge)
		if undated != nil {
			problem = cmp.Or(problem, undated)
			return nil
		}
		if recorded.Before(measured) {
			measured = recorded
		}
		return reading
	}
	rates.Backlog = date("backlog", l.backlogTime, rates.Backlog)
	rates.Requests = date("requests", l.requestsTime, rates.Requests)
	if problem != nil && (l.objective.Backlog == "" || cmp.Or(rates.Requests, rates.Backlog) == nil) {
		return Rates{}, time.Time{}, problem
	}
	return rates, measured, problem
}

// SampleTimeQuery returns a query for when a query's data was recorded, or "" if it needs none.
//
// A rate over a window turns empty once its samples stop. A bare series, such as a recording rule's or a queue's length,
// repeats its last sample for five minutes, and the reply does not say so.
func SampleTimeQuery(query string) string {
	expression, err := parser.ParseExpr(query)
	if err != nil {
		return ""
	}
	var times []string
	windowed := false
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.MatrixSelector, *parser.SubqueryExpr:
			windowed = true
		case *parser.VectorSelector:
			times = append(times, "max(timestamp("+node.String()+"))")
		}
		return nil
	})
	if windowed {
		return ""
	}
	// The first series that exists dates the query.
	return strings.Join(times, " or ")
}

func readSampleTime(ctx context.Context, querier Querier, field, query string, at time.Time, maxAge time.Duration) (time.Time, *policy.Problem) {
	seconds, err := querier.Value(ctx, query, at)
	if err != nil {
		return time.Time{}, queryProblem(field, err)
	}
	recorded := time.UnixMilli(int64(1000 * min(seconds, float64(at.UnixMilli())/1000)))
	if at.Sub(recorded) > maxAge {
		return time.Time{}, policy.Problemf(v1alpha1.ReasonStaleReadings, "spec.objective.%s: its newest sample is over %s old", field, maxAge)
	}
	return recorded, nil
}
