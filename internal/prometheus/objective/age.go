package objective

import (
	"context"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// SampleTimeQuery returns a query for when a query's data was recorded, or "" if it needs none.
//
// A rate over a window turns empty once its samples stop. A bare series, such as a recording rule's,
// repeats its last sample for five minutes, and the reply does not say so.
func SampleTimeQuery(query string) string {
	expression, err := parser.ParseExpr(query)
	if err != nil {
		return ""
	}
	var bare *parser.VectorSelector
	windowed := false
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		switch node := node.(type) {
		case *parser.MatrixSelector, *parser.SubqueryExpr:
			windowed = true
		case *parser.VectorSelector:
			if bare == nil {
				bare = node
			}
		}
		return nil
	})
	if windowed || bare == nil {
		return ""
	}
	return "max(timestamp(" + bare.String() + "))"
}

// ReadSampleTime runs a SampleTimeQuery. It is a Problem for the data to be older than maxAge.
func ReadSampleTime(ctx context.Context, querier Querier, query string, at time.Time, maxAge time.Duration) (time.Time, *policy.Problem) {
	seconds, err := querier.Value(ctx, query, at)
	if err != nil {
		return time.Time{}, queryProblem("requests", err)
	}
	recorded := time.UnixMilli(int64(1000 * min(seconds, float64(at.UnixMilli())/1000)))
	if at.Sub(recorded) > maxAge {
		return time.Time{}, policy.Problemf(v1alpha1.ReasonStaleReadings, "spec.objective.requests: its newest sample is over %s old", maxAge)
	}
	return recorded, nil
}
