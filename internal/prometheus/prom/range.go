package prom

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// pagePoints is half a day at 15 s: far under Prometheus' 11,000 points, and light on its sample limit for large fleets.
const pagePoints = 2880

// Span is Points evenly spaced moments.
type Span struct {
	Start  time.Time
	Step   time.Duration
	Points int
}

// At is the i-th moment.
func (s Span) At(i int) time.Time { return s.Start.Add(time.Duration(i) * s.Step) }

// Pages is how many requests Range makes for the span, unless Prometheus asks for smaller ones.
func (s Span) Pages() int { return (s.Points + pagePoints - 1) / pagePoints }

// Point is a query's value at one moment of a Span.
type Point struct {
	Value float64
	// Err is nil for a usable value, else one of Value's errors, such as ErrEmpty.
	Err error
}

// Range evaluates a query at each moment of a span, in pages, and checks each value as Value does.
// It retries as Retrying does, and fails if any page does, so a gap in the result is a gap in the data.
func (c *Client) Range(ctx context.Context, query string, span Span) ([]Point, error) {
	if span.Step < time.Millisecond || span.Points < 0 {
		return nil, fmt.Errorf("a range of %d points %s apart is not valid", span.Points, span.Step)
	}
	points := make([]Point, span.Points)
	for i := range points {
		points[i].Err = ErrEmpty
	}
	for done, size := 0, pagePoints; done < span.Points; {
		page := Span{span.At(done), span.Step, min(size, span.Points-done)}
		err := c.readPage(ctx, query, page, points[done:done+page.Points])
		switch {
		case err == nil:
			done += page.Points
		case isTooHeavy(err) && page.Points > smallestPage:
			size = max(smallestPage, page.Points/4)
		default:
			return nil, err
		}
	}
	return points, nil
}

// smallestPage is where making pages smaller stops being worth the requests.
const smallestPage = 180

func isTooHeavy(err error) bool {
	return errors.Is(err, ErrTooLarge) || (errors.Is(err, ErrRejected) && tooHeavy.MatchString(err.Error()))
}

// tooHeavy matches how Prometheus, Mimir, Thanos and VictoriaMetrics refuse a query for its size.
var tooHeavy = regexp.MustCompile(`(?i)too many|exceed|limit`)

func (c *Client) readPage(ctx context.Context, query string, page Span, into []Point) error {
	var reply model.Value
	err := c.Retrying().call(ctx, c.options.RangeTimeout, func(ctx context.Context) (warnings promv1.Warnings, err error) {
		within := promv1.Range{Start: page.Start, End: page.At(page.Points - 1), Step: page.Step}
		reply, warnings, err = c.api.QueryRange(ctx, query, within, serverLimit(c.options.RangeTimeout))
		return warnings, err
	})
	if err != nil {
		return err
	}
	matrix, isMatrix := reply.(model.Matrix)
	if !isMatrix {
		return ErrNotANumber
	}
	for _, series := range matrix {
		if series == nil || len(series.Histograms) > 0 {
			return errHistogram
		}
		for _, pair := range series.Values {
			// Rounding forgives a query frontend that aligns the moments to its cache.
			i := int(math.Round(float64(pair.Timestamp.Time().Sub(page.Start)) / float64(page.Step)))
			switch {
			case i < 0 || i >= len(into):
			case !errors.Is(into[i].Err, ErrEmpty):
				into[i] = Point{Err: ErrManySeries}
			default:
				into[i].Err = Check(float64(pair.Value))
				if into[i].Err == nil {
					into[i].Value = float64(pair.Value)
				}
			}
		}
	}
	return nil
}
