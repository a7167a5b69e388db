// Package controller is the adapter's live loop.
//
// Every replica follows the snapshot and serves from it. The one that holds the Lease also runs a term:
// it observes each policy's workload, decides, and writes the snapshot, the statuses and the checkpoints.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/version"
)

// Controller is one replica. It is a provider.Source and a prometheus.Collector.
type Controller struct {
	options Options
	clock   clock
	clients
	metrics *metrics
	// historian is nil if there are no warm starts.
	historian *historian

	snapshot *snapshot.Reader
	// written tells the snapshot's reader that this replica has just written it.
	written chan struct{}
	// witness is nil until Run.
	witness atomic.Pointer[witness]
	// term is nil unless this replica leads.
	term  atomic.Pointer[term]
	ready atomic.Bool
}

type clients struct {
	api        client.WithWatch
	kube       kubernetes.Interface
	podMetrics metricsclient.PodMetricsesGetter
	// prometheus is nil if the operator gave no address.
	prometheus *prom.Client
}

// New checks the options. It contacts nothing.
func New(config *rest.Config, options Options) (*Controller, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Identity == "" {
		options.Identity = randomIdentity()
	}
	connected, err := connect(config, options.Prometheus)
	if err != nil {
		return nil, err
	}
	return newController(connected, options), nil
}

func newController(connected clients, options Options) *Controller {
	return &Controller{
		options: options, clock: clock{scale: options.TimeScale}, clients: connected, metrics: newMetrics(),
		historian: newHistorian(connected.prometheus, &options),
		snapshot:  snapshot.NewReader(connected.api, options.Namespace, time.Now), written: make(chan struct{}, 1),
	}
}

func newScheme() (*runtime.Scheme, error) {
	kinds := runtime.NewScheme()
	return kinds, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds))
}

func connect(config *rest.Config, prometheus prom.Options) (connected clients, err error) {
	if prometheus.Configured() {
		if connected.prometheus, err = prom.New(prometheus); err != nil {
			return clients{}, err
		}
	}
	kinds, err := newScheme()
	if err != nil {
		return clients{}, err
	}
	config = rest.CopyConfig(config)
	// Each kind of request has its own limit, so none can queue behind another in a shared one.
	config.QPS, config.UserAgent = -1, "foresail/"+version.String()
	if connected.api, err = client.NewWithWatch(config, client.Options{Scheme: kinds}); err != nil {
		return clients{}, fmt.Errorf("setting up the Kubernetes client: %w", err)
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if connected.kube, err = kubernetes.NewForConfig(config); err != nil {
		return clients{}, err
	}
	connected.podMetrics, err = metricsclient.NewForConfig(config)
	return connected, err
}

// Run stands for election until ctx ends, and returns once a leader has saved its state and stepped down.
// Values are served until serving ends, which should be later.
func (c *Controller) Run(ctx, serving context.Context) error {
	c.witness.Store(newWitness(serving, c.api))
	go c.follow(serving)
	for ctx.Err() == nil {
		if err := c.stand(ctx); err != nil {
			return err
		}
	}
	return nil
}

// every calls do at once, then at each period and each signal from wake, until ctx ends.
func every(ctx context.Context, period time.Duration, wake <-chan struct{}, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-wake:
		}
	}
}

// sleep is false if ctx ended first.
func sleep(ctx context.Context, span time.Duration) bool {
	if span > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(span):
		}
	}
	return ctx.Err() == nil
}
