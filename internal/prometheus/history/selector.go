package history

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
)

// Selector narrows every query to one cluster, in a store that holds several. It is a pflag.Value; the zero value selects all.
type Selector struct{ matchers []*labels.Matcher }

var unquoted = regexp.MustCompile(`^(\s*\w+\s*(?:=~|!~|!=|=))=?(.*)$`)

// Set reads matchers as PromQL writes them, cluster="prod", or as kubectl does, cluster=prod.
func (s *Selector) Set(text string) error {
	inner := strings.TrimSpace(text)
	if strings.HasPrefix(inner, "{") {
		inner = strings.TrimSuffix(inner[1:], "}")
	}
	if !strings.ContainsAny(inner, "\"'`") {
		terms := strings.Split(inner, ",")
		for i, term := range terms {
			if parts := unquoted.FindStringSubmatch(term); parts != nil {
				terms[i] = parts[1] + strconv.Quote(strings.TrimSpace(parts[2]))
			}
		}
		inner = strings.Join(terms, ",")
	}
	matchers, err := parser.ParseMetricSelector("{" + inner + "}")
	if err != nil {
		return fmt.Errorf(`want label matchers such as cluster="prod": %w`, err)
	}
	s.matchers = append(s.matchers, matchers...)
	return nil
}

// Type implements pflag.Value.
func (*Selector) Type() string { return "matchers" }

func (s *Selector) String() string {
	terms := make([]string, len(s.matchers))
	for i, matcher := range s.matchers {
		terms[i] = matcher.String()
	}
	return strings.Join(terms, ",")
}

// series writes a metric's selector, from terms that equal and its kin made.
func (s *Selector) series(metric string, terms ...string) string {
	if len(s.matchers) > 0 {
		terms = append(terms[:len(terms):len(terms)], s.String())
	}
	return metric + "{" + strings.Join(terms, ",") + "}"
}

// term quotes its value, so that a name is always text.
func term(label, operator, value string) string { return label + operator + strconv.Quote(value) }

// narrow adds the matchers to each selector of a query that someone else wrote.
func (s *Selector) narrow(query string) (string, error) {
	if len(s.matchers) == 0 {
		return query, nil
	}
	expression, err := parser.ParseExpr(query)
	if err != nil {
		return "", err
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			selector.LabelMatchers = append(selector.LabelMatchers, s.matchers...)
		}
		return nil
	})
	return expression.String(), nil
}
