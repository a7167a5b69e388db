package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync"
	"time"

	"github.com/foresail-dev/foresail/test/rig"
)

const (
	// hangingMetric makes the store hold any request that names it.
	hangingMetric = "hanging_requests_total"
	// rateWindow evens out the requests that a busy machine delivers in a bunch.
	rateWindow = 5 * time.Second
)

// store is a real Prometheus, behind a proxy that counts the adapter's requests.
type store struct {
	*rig.Prometheus
	front *httptest.Server

	mutex    sync.Mutex
	arrivals []time.Time
}

func startStore(ctx context.Context) (*store, error) {
	prometheus, err := rig.StartPrometheus(ctx, rig.PrometheusOptions{ScrapeInterval: scrapeInterval})
	if err != nil {
		return nil, err
	}
	s := &store{Prometheus: prometheus}
	proxy := httputil.NewSingleHostReverseProxy(prometheus.Direct())
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	s.front = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		s.arrivals = append(s.arrivals, time.Now())
		s.mutex.Unlock()
		body, err := io.ReadAll(r.Body)
		if err != nil || bytes.Contains(body, []byte(hangingMetric)) {
			<-r.Context().Done()
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	return s, nil
}

func (s *store) url() string { return s.front.URL }

func (s *store) stop() {
	s.front.CloseClientConnections()
	s.front.Close()
	s.Stop()
}

// storeMark is the start of a measurement.
type storeMark struct {
	at       time.Time
	cpu      time.Duration
	requests int
}

// storeUsage is what the adapter asked of Prometheus, and what Prometheus used for that and its scrapes.
type storeUsage struct {
	cores float64
	// meanRate and peakRate are in requests a second, the peak over rateWindow.
	meanRate, peakRate float64
}

func (s *store) mark() (storeMark, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	cpu, err := s.CPU()
	return storeMark{time.Now(), cpu, len(s.arrivals)}, err
}

func (s *store) since(mark storeMark) (storeUsage, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	arrivals, most, first := s.arrivals[mark.requests:], 0, 0
	for i, arrival := range arrivals {
		for arrival.Sub(arrivals[first]) >= rateWindow {
			first++
		}
		most = max(most, i-first+1)
	}
	cpu, err := s.CPU()
	seconds := time.Since(mark.at).Seconds()
	return storeUsage{(cpu - mark.cpu).Seconds() / seconds, float64(len(arrivals)) / seconds, float64(most) / rateWindow.Seconds()}, err
}
