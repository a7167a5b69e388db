package discover

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// mostSlow is the share of a busy step's requests that may be over the bound. Doubled, it leaves a target near 99% or better.
const mostSlow = 0.005

// nativeBounds are the round figures tried for a native histogram, which has buckets everywhere.
var nativeBounds = []time.Duration{
	5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute,
}

// bucket is the share of requests within a bound.
type bucket struct {
	bound
	share float64
}

// latencyBounds are the lowest bound that the service keeps when it is busy, and those above it; none without a histogram.
// Buckets are many series, so it reads three busy steps and not the whole history, and takes the middle answer.
func (s *signal) latencyBounds(ctx context.Context, client *prom.Client, past *record) ([]bound, error) {
	if s.histogram == "" {
		return nil, nil
	}
	busy := past.busySteps()
	var answers [][]bucket
	for _, rank := range []float64{0.98, 0.9, 0.8} {
		buckets, err := s.buckets(ctx, client, past.span.Step, past.span.At(busy[int(rank*float64(len(busy)))]))
		if err != nil {
			return nil, err
		}
		for len(buckets) > 1 && buckets[0].share < 1-mostSlow {
			buckets = buckets[1:]
		}
		// A histogram whose highest bound is under the usual latency cannot tell slow from usual.
		if len(buckets) > 0 && buckets[0].share >= 1-mostBad/2 {
			answers = append(answers, buckets)
		}
	}
	if len(answers) == 0 {
		return nil, nil
	}
	slices.SortFunc(answers, func(a, b []bucket) int { return len(b) - len(a) })
	var bounds []bound
	for _, one := range answers[len(answers)/2] {
		bounds = append(bounds, one.bound)
	}
	return bounds, nil
}

// buckets reads the classic histogram or, if there is none, the native one. It notes which it found.
func (s *signal) buckets(ctx context.Context, client *prom.Client, window time.Duration, at time.Time) ([]bucket, error) {
	if !s.native {
		if buckets, err := s.classicBuckets(ctx, client, window, at); err != nil || len(buckets) > 0 {
			s.classic = true
			return buckets, err
		}
	}
	if s.classic {
		return nil, nil
	}
	native := *s
	native.native = true
	var buckets []bucket
	queries := make([]string, len(nativeBounds))
	for i, within := range nativeBounds {
		buckets = append(buckets, bucket{bound: bound{value: float64(within) / float64(s.unit)}})
		queries[i] = native.fastShare(window, buckets[i].bound)
	}
	shares, err := evaluate(ctx, client, queries, at)
	// A store from before native histograms rejects their functions.
	if errors.Is(err, prom.ErrRejected) || (err == nil && len(shares) == 0) {
		return nil, nil
	}
	for i := range buckets {
		buckets[i].share = shares[i]
	}
	s.native = true
	return buckets, err
}

func (s *signal) classicBuckets(ctx context.Context, client *prom.Client, window time.Duration, at time.Time) ([]bucket, error) {
	query := fmt.Sprintf("sum by (le) (rate(%s[%s]))", s.series(s.histogram+"_bucket", s.timed()...), model.Duration(window))
	samples, err := client.Samples(ctx, query, at)
	if err != nil {
		return nil, err
	}
	// One bound may be spelled in two ways.
	rates, spellings := map[float64]float64{}, map[float64]string{}
	for _, sample := range samples {
		le := string(sample.Labels["le"])
		if value, err := strconv.ParseFloat(le, 64); err == nil && value > 0 {
			rates[value] += sample.Value
			spellings[value] = le
		}
	}
	all := rates[math.Inf(1)]
	var buckets []bucket
	for _, value := range slices.Sorted(maps.Keys(rates)) {
		if all > 0 && !math.IsInf(value, 1) {
			buckets = append(buckets, bucket{bound{value, spellings[value]}, rates[value] / all})
		}
	}
	return buckets, nil
}
