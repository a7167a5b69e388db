package prom_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// statuses answers with each in turn, and then with an empty range. It opens no socket, so a fake clock can run the pauses.
type statuses struct {
	codes      []int
	retryAfter string
	requests   int
}

func (s *statuses) RoundTrip(*http.Request) (*http.Response, error) {
	code, body := http.StatusOK, `{"status":"success","data":{"resultType":"matrix","result":[]}}`
	if s.requests < len(s.codes) {
		code, body = s.codes[s.requests], "no"
	}
	s.requests++
	return &http.Response{StatusCode: code, Header: http.Header{"Retry-After": {s.retryAfter}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (s *statuses) client(t *testing.T) *prom.Client {
	t.Helper()
	client, err := prom.NewProxied(prom.Options{URL: "http://store.invalid"}, s)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

var onePage = prom.Span{Start: noon, Step: time.Minute, Points: 10}

func TestRangeRetriesWhatMayPass(t *testing.T) {
	for name, c := range map[string]struct {
		store       statuses
		want        error
		requests    int
		least, most time.Duration
	}{
		"busy":         {statuses{codes: []int{429, 500, 503}}, nil, 4, 7 * time.Second, 11 * time.Second},
		"told to wait": {statuses{codes: []int{429}, retryAfter: "20"}, nil, 2, 20 * time.Second, 20 * time.Second},
		"for an hour":  {statuses{codes: []int{429}, retryAfter: "3600"}, nil, 2, time.Minute, time.Minute},
		"down":         {statuses{codes: []int{502, 502, 502, 502, 502, 502}}, prom.ErrUnavailable, 5, 15 * time.Second, 23 * time.Second},
		"denied":       {statuses{codes: []int{401}}, prom.ErrDenied, 1, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := c.store.client(t).Range(t.Context(), "up", onePage)
			if took := time.Since(start); !errors.Is(err, c.want) || c.store.requests != c.requests || took < c.least || took > c.most {
				t.Errorf("%s: got %v after %d requests and %s", name, err, c.store.requests, took)
			}
		})
	}
}

func TestAPauseEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		store := &statuses{codes: []int{429}, retryAfter: "20"}
		if _, err := store.client(t).Range(ctx, "up", onePage); !errors.Is(err, context.DeadlineExceeded) || store.requests != 1 {
			t.Errorf("got %v after %d requests", err, store.requests)
		}
	})
}

func TestALiveQueryIsNotRetried(t *testing.T) {
	store := &statuses{codes: []int{503}}
	if _, err := store.client(t).Value(t.Context(), "up", noon); !errors.Is(err, prom.ErrUnavailable) || store.requests != 1 {
		t.Errorf("got %v after %d requests", err, store.requests)
	}
}
