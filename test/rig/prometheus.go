package rig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/foresail-dev/foresail/hack/programs"
)

// PrometheusOptions shape a Prometheus. The zero value suits most tests.
type PrometheusOptions struct {
	// ScrapeInterval is 500 ms by default, so a rate over [2s] stands for one over 30 s.
	ScrapeInterval time.Duration
	// Jobs is YAML for more items of scrape_configs, each starting "- job_name:" in the first column.
	Jobs string
}

// Prometheus is a real server, and the one target that it scrapes.
type Prometheus struct {
	// URL is where to query it.
	URL string
	*Target

	dir     string
	direct  *url.URL
	process *Process
	servers []*httptest.Server

	mu         sync.Mutex
	intercepts map[string]http.Handler
}

// NewPrometheus starts a Prometheus that only this test uses.
func NewPrometheus(t testing.TB, options PrometheusOptions) *Prometheus {
	t.Helper()
	prometheus, err := StartPrometheus(t.Context(), options)
	Must(t, err)
	t.Cleanup(prometheus.Stop)
	return prometheus
}

// StartPrometheus returns once the first scrape is in.
func StartPrometheus(ctx context.Context, options PrometheusOptions) (*Prometheus, error) {
	dir, err := os.MkdirTemp("", "foresail-prometheus-")
	if err != nil {
		return nil, err
	}
	p := &Prometheus{Target: &Target{series: map[string]*scripted{}}, dir: dir, intercepts: map[string]http.Handler{}}
	if err := p.start(ctx, options); err != nil {
		p.Stop()
		return nil, fmt.Errorf("starting Prometheus: %w", err)
	}
	return p, nil
}

// prometheusConfig takes the job and instance labels off again, so that scraped series continue backfilled ones.
const prometheusConfig = `global: {scrape_interval: %dms}
scrape_configs:
- job_name: rig
  honor_labels: true
  static_configs: [{targets: [%q]}]
  metric_relabel_configs:
  - {source_labels: [job], regex: rig, target_label: job, replacement: ""}
  - {source_labels: [instance], regex: %[2]q, target_label: instance, replacement: ""}
%[3]s
`

func (p *Prometheus) start(ctx context.Context, options PrometheusOptions) error {
	program, err := programs.Find(ctx, "prometheus")
	if err != nil {
		return err
	}
	port, err := FreePort()
	if err != nil {
		return err
	}
	p.direct = &url.URL{Scheme: "http", Host: loopback(port)}
	target, front := httptest.NewServer(p.Target), httptest.NewServer(p.front())
	p.URL, p.servers = front.URL, []*httptest.Server{target, front}

	interval := cmp.Or(options.ScrapeInterval, 500*time.Millisecond)
	config := fmt.Sprintf(prometheusConfig, interval.Milliseconds(), target.Listener.Addr(), options.Jobs)
	if err := os.WriteFile(filepath.Join(p.dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		return err
	}
	p.process, err = startProcess(filepath.Join(p.dir, "prometheus.log"), nil, program,
		"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+p.direct.Host, "--web.enable-remote-write-receiver",
		"--enable-feature=native-histograms",
		// The head accepts samples as old as half a block, so long blocks let a running server take 45 days of history.
		"--storage.tsdb.min-block-duration=90d", "--storage.tsdb.max-block-duration=90d", "--storage.tsdb.retention.time=1y")
	if err != nil {
		return err
	}
	return p.process.await(ctx, func() error {
		if up, err := p.Query(ctx, `up{job="rig"} == 1`); err != nil || len(up) == 0 {
			return cmp.Or(err, fmt.Errorf("no scrape of %s yet", target.URL))
		}
		return nil
	})
}

// Stop ends the server and removes its data.
func (p *Prometheus) Stop() {
	if p.process != nil {
		p.process.Kill()
	}
	for _, server := range p.servers {
		server.CloseClientConnections()
		server.Close()
	}
	_ = os.RemoveAll(p.dir)
}

// Query evaluates an instant query now.
func (p *Prometheus) Query(ctx context.Context, query string) (model.Vector, error) {
	client, err := api.NewClient(api.Config{Address: p.direct.String()})
	if err != nil {
		return nil, err
	}
	value, _, err := promv1.NewAPI(client).Query(ctx, query, time.Now())
	if err != nil {
		return nil, err
	}
	vector, ok := value.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("%s gave a %s, want a vector", query, value.Type())
	}
	return vector, nil
}

// Intercept answers in Prometheus's place each query that contains text, such as a test's namespace. A nil handler ends that.
func (p *Prometheus) Intercept(text string, handler http.Handler) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercepts[text] = handler
	maps.DeleteFunc(p.intercepts, func(_ string, handler http.Handler) bool { return handler == nil })
}

func (p *Prometheus) front() http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(p.direct)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The dump holds the query whether it came in the address or in the body, and leaves the body readable.
		request, err := httputil.DumpRequest(r, true)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var handler http.Handler = proxy
		p.mu.Lock()
		for text, intercept := range p.intercepts {
			if strings.Contains(string(request), url.QueryEscape(text)) {
				handler = intercept
			}
		}
		p.mu.Unlock()
		handler.ServeHTTP(w, r)
	})
}
