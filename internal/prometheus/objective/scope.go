package objective

import (
	"fmt"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// confine adds label="value" to every selector of a query. Matchers are ANDed,
// so whatever else a selector asks for, it can match no other series.
func confine(query, label, value string) (string, error) {
	expression, err := parser.ParseExpr(query)
	if err != nil {
		return "", err
	}
	forced, err := labels.NewMatcher(labels.MatchEqual, label, value)
	if err != nil {
		return "", err
	}
	var refusal error
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			refusal = force(selector, forced)
		}
		return refusal
	})
	if refusal != nil {
		return "", refusal
	}
	return expression.String(), nil
}

// force refuses a selector that excludes the forced value: it would match nothing, and an empty `bad` reads as zero.
func force(selector *parser.VectorSelector, forced *labels.Matcher) error {
	present := false
	for _, matcher := range selector.LabelMatchers {
		if matcher.Name != forced.Name {
			continue
		}
		if !matcher.Matches(forced.Value) {
			return fmt.Errorf("it selects %s, but this policy may read only %s", matcher, forced)
		}
		present = present || matcher.Type == labels.MatchEqual
	}
	if !present {
		selector.LabelMatchers = append(selector.LabelMatchers, forced)
	}
	return nil
}
