package objective

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// Delay is how long before the present live queries are evaluated. A sample takes seconds to arrive, above all over
// remote write. Until it has, a rate over two scrapes drops that series, and the sum is too low.
const Delay = 15 * time.Second

// ErrShortWindow means that a query's series exist, but its range does not hold the two samples that a rate takes.
var ErrShortWindow = errors.New("the query's window is too short for the scrape interval")

// intervalQuery gives the seconds between a selector's samples. A counter's last increase over its last rate is that time.
// For counters that stand still, and for native histograms, it counts the samples of series older than the range.
const intervalQuery = `min(idelta(%[1]s[10m]) / irate(%[1]s[10m]) > 0) or 600 / max(count_over_time(%[1]s[10m]) and %[1]s offset 10m and %[1]s)`

// Value evaluates one of an objective's queries. If it is empty because of its window, the error is an ErrShortWindow.
func Value(ctx context.Context, querier Querier, query string, at time.Time) (float64, error) {
	value, err := querier.Value(ctx, query, at)
	if errors.Is(err, prom.ErrEmpty) {
		if short := CheckWindow(ctx, querier, query, at); short != nil {
			return 0, short
		}
	}
	return value, err
}

// CheckWindow returns an ErrShortWindow, or nil if the window suffices or there is no telling.
func CheckWindow(ctx context.Context, querier Querier, query string, at time.Time) error {
	series, window := shortestRange(query)
	if series == "" {
		return nil
	}
	seconds, err := querier.Value(ctx, fmt.Sprintf(intervalQuery, series), at)
	scrape := time.Duration(seconds * float64(time.Second)).Round(time.Second)
	if err == nil && window < 2*scrape {
		return fmt.Errorf("%w: [%s] must hold two samples, and they are %s apart; use [%s]",
			ErrShortWindow, model.Duration(window), model.Duration(scrape), model.Duration(2*scrape))
	}
	return nil
}

// shortestRange returns the shortest range in a query and the series that it selects, or zeros if it has none.
func shortestRange(query string) (series string, window time.Duration) {
	expression, err := parser.ParseExpr(query)
	if err != nil {
		return "", 0
	}
	parser.Inspect(expression, func(node parser.Node, _ []parser.Node) error {
		ranged, isRange := node.(*parser.MatrixSelector)
		if !isRange || (series != "" && ranged.Range >= window) {
			return nil
		}
		if selector, ok := ranged.VectorSelector.(*parser.VectorSelector); ok {
			// A new selector leaves out any offset, which a range could not follow.
			series, window = (&parser.VectorSelector{Name: selector.Name, LabelMatchers: selector.LabelMatchers}).String(), ranged.Range
		}
		return nil
	})
	return series, window
}

// hasShorterRange is true if a query has a range, and other has none as short.
func hasShorterRange(query, other string) bool {
	_, window := shortestRange(query)
	_, otherWindow := shortestRange(other)
	return window > 0 && (otherWindow == 0 || window < otherWindow)
}
