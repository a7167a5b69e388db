package batch

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const (
	// placeLabel says which of a request's queries a series came from.
	placeLabel = "foresail_query"
	// longestText is under the 16 KiB that VictoriaMetrics accepts by default, with room for the last operand.
	longestText = 16000
	// wrapping is at least what join adds to an operand.
	wrapping = 64
	// mostSkew allows for a store that rounds the moment.
	mostSkew = time.Minute
)

var errGarbled = errors.New("the reply does not answer the queries that were asked")

// operandOf writes a query as an instant vector. It is empty for one that is not standard PromQL for a number:
// text that has not been parsed could close its own bracket, and answer for another policy.
func operandOf(query string) string {
	expression, err := parser.ParseExpr(query)
	switch {
	case err != nil:
	case expression.Type() == parser.ValueTypeVector:
		return expression.String()
	case expression.Type() == parser.ValueTypeScalar:
		return "vector(" + expression.String() + ")"
	}
	return ""
}

// fitting is how many of the first calls fit one request, and at least 1.
func fitting(calls []*call) int {
	length := 0
	for i, c := range calls {
		length += len(c.operand) + wrapping
		if i > 0 && length > longestText {
			return i
		}
	}
	return len(calls)
}

// join labels each query's series with its place, so that `or` keeps them all. A constant comes last:
// a reply without it is not to be believed, since a query that seems empty can count as no errors.
func join(calls []*call) string {
	operands := make([]string, 0, len(calls)+1)
	add := func(operand string) {
		operands = append(operands, fmt.Sprintf(`label_replace(%s, %q, "%d", "", "")`, operand, placeLabel, len(operands)))
	}
	for _, c := range calls {
		add(c.operand)
	}
	add(probeQuery)
	return strings.Join(operands, " or ")
}

// separate returns each call's series from the reply to join.
func separate(samples []prom.Sample, calls []*call) ([][]prom.Sample, error) {
	results := make([][]prom.Sample, len(calls)+1)
	for _, sample := range samples {
		place, err := strconv.Atoi(string(sample.Labels[placeLabel]))
		if err != nil || place < 0 || place >= len(results) || sample.Time.Sub(calls[0].at).Abs() > mostSkew {
			return nil, errGarbled
		}
		results[place] = append(results[place], sample)
	}
	if len(results[len(calls)]) != 1 {
		return nil, errGarbled
	}
	return results[:len(calls)], nil
}
