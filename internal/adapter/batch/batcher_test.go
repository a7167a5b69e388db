package batch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const (
	objectives = 1000
	mostQPS    = 50
	interval   = 15 * time.Second
)

// fakeStore answers the series q7 with 7, on synctest's clock. test/integration checks the text against a real Prometheus.
type fakeStore struct {
	mutex sync.Mutex
	sent  []time.Time
	// latency is each request's, and cost that of each query in it.
	latency, cost time.Duration
	// fault, if set, can fail or delay a request.
	fault func(ctx context.Context, query string) error
}

var operandPattern = regexp.MustCompile(`label_replace\((?:q(\d+)|vector\(1\)), "foresail_query", "(\d+)"`)

func (s *fakeStore) receive(ctx context.Context, query string, queries int) error {
	s.mutex.Lock()
	s.sent = append(s.sent, time.Now())
	fault := s.fault
	s.mutex.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if fault != nil {
		if err := fault(ctx, query); err != nil {
			return err
		}
	}
	if !clock.Sleep(ctx, s.latency+time.Duration(queries)*s.cost) {
		return prom.ErrTimeout
	}
	return nil
}

func (s *fakeStore) Value(ctx context.Context, query string, _ time.Time) (float64, error) {
	value, _ := strconv.ParseFloat(query[1:], 64)
	return value, s.receive(ctx, query, 1)
}

func (s *fakeStore) Samples(ctx context.Context, query string, at time.Time) (samples []prom.Sample, err error) {
	for _, match := range operandPattern.FindAllStringSubmatch(query, -1) {
		value, _ := strconv.ParseFloat(match[1], 64)
		samples = append(samples, prom.Sample{Labels: model.Metric{placeLabel: model.LabelValue(match[2])}, Value: value, Time: at})
	}
	return samples, s.receive(ctx, query, len(samples))
}

func (s *fakeStore) setFault(fault func(context.Context, string) error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.fault = fault
}

type fixture struct {
	*testing.T
	store   *fakeStore
	batcher *Batcher
}

func withStore(t *testing.T, store *fakeStore, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(fixture{t, store, New(store, NewLimiter(mostQPS))})
		for i := mostQPS; i < len(store.sent); i++ {
			if span := store.sent[i].Sub(store.sent[i-mostQPS]); span < time.Second-time.Millisecond {
				t.Fatalf("%d requests in %s", mostQPS+1, span)
			}
		}
	})
}

// round asks each policy's two queries as the leader does. It returns the policies that got an error, and the longest that any other took.
func (f fixture) round(policies int) (failed map[int]error, slowest time.Duration) {
	next := time.Now().Add(interval)
	failed = map[int]error{}
	var mutex sync.Mutex
	var steps sync.WaitGroup
	for i := range policies {
		time.Sleep(2 * time.Millisecond)
		steps.Go(func() {
			began := time.Now()
			var err error
			for id := 2 * i; id < 2*i+2 && err == nil; id++ {
				var value float64
				value, err = f.batcher.Value(f.Context(), fmt.Sprint("q", id), began.Truncate(time.Second))
				if err == nil && value != float64(id) {
					f.Errorf("q%d gave %v", id, value)
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil {
				failed[i] = err
			} else {
				slowest = max(slowest, time.Since(began))
			}
		})
	}
	steps.Wait()
	time.Sleep(time.Until(next))
	return failed, slowest
}

func (f fixture) wantAnswers(within time.Duration, except ...int) {
	f.Helper()
	failed, slowest := f.round(objectives)
	for _, policy := range except {
		if failed[policy] == nil {
			f.Errorf("policy %d had no error", policy)
		}
	}
	if len(failed) != len(except) || slowest > within {
		f.Errorf("%d policies failed, and the slowest other took %s", len(failed), slowest)
	}
}

func TestFewQueriesGoAlone(t *testing.T) {
	store := &fakeStore{fault: func(_ context.Context, query string) error {
		if strings.Contains(query, placeLabel) {
			t.Errorf("sent %s", query)
		}
		return nil
	}}
	withStore(t, store, func(f fixture) { f.round(2) })
}

func TestThousandObjectivesKeepToTheRate(t *testing.T) {
	for name, c := range map[string]struct {
		store  *fakeStore
		within time.Duration
	}{
		"a quick store":   {&fakeStore{latency: time.Millisecond, cost: time.Millisecond}, time.Second},
		"costly queries":  {&fakeStore{latency: time.Millisecond, cost: 100 * time.Millisecond}, 8 * time.Second},
		"a distant store": {&fakeStore{latency: 1500 * time.Millisecond, cost: time.Millisecond}, 5 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withStore(t, c.store, func(f fixture) {
				f.round(objectives)
				f.round(objectives)
				for range 4 {
					f.wantAnswers(c.within)
				}
			})
		})
	}
}

func TestBadQueryIsSetApartUntilItMends(t *testing.T) {
	const culprit = 500
	isCulprit := regexp.MustCompile(`\bq1000\b`).MatchString
	for name, fault := range map[string]func(context.Context) error{
		"slow":           func(ctx context.Context) error { <-ctx.Done(); return prom.ErrTimeout },
		"rejected":       func(context.Context) error { return prom.ErrRejected },
		"a server's 500": func(context.Context) error { return prom.ErrUnavailable },
	} {
		t.Run(name, func(t *testing.T) {
			withStore(t, &fakeStore{latency: time.Millisecond, cost: time.Millisecond}, func(f fixture) {
				f.store.setFault(func(ctx context.Context, query string) error {
					if isCulprit(query) {
						return fault(ctx)
					}
					return nil
				})
				f.wantAnswers(5*time.Second, culprit)
				for range 3 {
					f.wantAnswers(time.Second, culprit)
				}
				f.store.setFault(nil)
				for range 5 {
					f.wantAnswers(time.Second)
				}
				if limit := f.batcher.records.limit("q1000"); limit != largestGroup {
					f.Errorf("once mended, it may join groups of %d", limit)
				}
			})
		})
	}
}

func TestOutageBlamesNoQueryAndQuotesNone(t *testing.T) {
	withStore(t, &fakeStore{latency: time.Millisecond}, func(f fixture) {
		f.store.setFault(func(_ context.Context, query string) error { return fmt.Errorf("%w: %s", prom.ErrDenied, query) })
		for range 3 {
			failed, _ := f.round(objectives)
			for policy := range objectives {
				if err := failed[policy]; !errors.Is(err, prom.ErrDenied) || strings.Contains(err.Error(), placeLabel) {
					f.Fatalf("policy %d got %v", policy, err)
				}
			}
		}
		f.store.setFault(nil)
		f.wantAnswers(time.Second)
	})
}

func TestFloodOfQueriesThatGoAloneLeavesOthersTheirTurn(t *testing.T) {
	withStore(t, &fakeStore{latency: time.Millisecond}, func(f fixture) {
		var flood sync.WaitGroup
		var refused atomic.Bool
		for i := range objectives {
			flood.Go(func() {
				if _, err := f.batcher.Value(f.Context(), fmt.Sprint("not standard ", i), time.Now()); errors.Is(err, errNoTurn) {
					refused.Store(true)
				}
			})
		}
		f.wantAnswers(3 * time.Second)
		flood.Wait()
		if !refused.Load() {
			f.Error("every query had a turn, which the rate does not allow")
		}
	})
}

func TestOnlyStandardQueriesForANumberCanShare(t *testing.T) {
	for query, want := range map[string]string{
		"sum(rate(x[1m])) # all of them": "sum(rate(x[1m]))",
		"scalar(x) * 2":                  "vector(scalar(x) * 2)",
		"x[1m]":                          "",
		"sum(rate(x))":                   "",
		`x, "foresail_query", "1", "", "") or label_replace(y`: "",
	} {
		if got := operandOf(query); got != want {
			t.Errorf("%s gave %q; want %q", query, got, want)
		}
	}
}

func TestReplyWithoutTheLastConstantIsNotBelieved(t *testing.T) {
	if _, err := separate(nil, []*call{{}, {}}); !errors.Is(err, errGarbled) {
		t.Errorf("got %v", err)
	}
}
