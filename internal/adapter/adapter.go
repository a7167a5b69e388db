// Package adapter wires the live loop together.
//
// Every replica follows the snapshot and answers from it (serve), to the HPA or to KEDA (scaler).
// The one that holds the Lease (leader) also gives
// each policy a runner, which reads its signals and decides. The results go to the snapshot and the policies'
// statuses, and what was learned goes to checkpoints (persist).
package adapter

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime"
	vpav1 "k8s.io/autoscaler/vertical-pod-autoscaler/pkg/apis/autoscaling.k8s.io/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/batch"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/leader"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/runner"
	"github.com/foresail-dev/foresail/internal/adapter/scaler"
	"github.com/foresail-dev/foresail/internal/adapter/serve"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/prometheus/objective"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/version"
	"github.com/foresail-dev/foresail/pkg/provider"
)

// Adapter is one replica. It is a provider.Source and a prometheus.Collector.
type Adapter struct {
	counters *metrics.Counters
	server   *serve.Server
	elector  *leader.Elector
}

type clients struct {
	api        client.WithWatch
	kube       kubernetes.Interface
	podMetrics metricsclient.PodMetricsesGetter
	// prometheus and fetchHistory are nil if the operator gave no address.
	prometheus   objective.Querier
	fetchHistory runner.FetchFunc
}

// New checks the options. It contacts nothing.
func New(config *rest.Config, options Options) (*Adapter, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Identity == "" {
		options.Identity = randomIdentity()
	}
	connected, err := connect(config, &options)
	if err != nil {
		return nil, err
	}
	return newAdapter(connected, options), nil
}

func newAdapter(connected clients, options Options) *Adapter {
	counters, policyClock := metrics.New(), clock.Clock{Scale: options.TimeScale}
	server := serve.New(connected.api, options.Namespace, policyClock, counters)
	queries := runner.Prometheus{Client: connected.prometheus, Rules: options.Queries}
	if connected.fetchHistory != nil && options.WarmStart > 0 {
		queries.History = runner.NewHistoryFetcher(connected.fetchHistory, options.WarmStart, options.WarmStartSelector)
	}
	return &Adapter{counters: counters, server: server, elector: leader.New(leader.Config{
		Namespace: options.Namespace, Identity: options.Identity, LeaseDuration: options.LeaseDuration, MaxPerNamespace: options.MaxPerNamespace,
		API: connected.api, Kube: connected.kube, PodMetrics: connected.podMetrics, Prometheus: queries,
		RecommendsToVPA: options.RecommendsToVPA, Clock: policyClock, Counters: counters, Follower: server,
	})}
}

func newScheme() (*runtime.Scheme, error) {
	kinds := runtime.NewScheme()
	return kinds, errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds), vpav1.AddToScheme(kinds))
}

func connect(config *rest.Config, options *Options) (connected clients, err error) {
	if options.Prometheus.Configured() {
		store, err := prom.New(options.Prometheus)
		if err != nil {
			return clients{}, err
		}
		all := batch.NewLimiter(options.PrometheusQPS * options.TimeScale)
		connected.prometheus = batch.New(store, all)
		// History never takes more than half of the turns, which decisions need.
		historyQPS := min(options.WarmStartQPS, options.PrometheusQPS/2)
		paced := store.Paced(rate.NewLimiter(rate.Limit(historyQPS*options.TimeScale), 1).Wait).Paced(all.Wait)
		connected.fetchHistory = func(ctx context.Context, request history.Request) (*history.History, error) {
			return history.Fetch(ctx, paced, request)
		}
	}
	kinds, err := newScheme()
	if err != nil {
		return clients{}, err
	}
	config = rest.CopyConfig(config)
	// Each kind of request has its own limit, so none can queue behind another in a shared one.
	config.QPS, config.UserAgent = -1, "foresail/"+version.String()
	connected.api, err = client.NewWithWatch(config, client.Options{Scheme: kinds})
	if err != nil {
		return clients{}, fmt.Errorf("setting up the Kubernetes client: %w", err)
	}
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	connected.kube, err = kubernetes.NewForConfig(config)
	if err != nil {
		return clients{}, err
	}
	connected.podMetrics, err = metricsclient.NewForConfig(config)
	return connected, err
}

// Run takes part in the election until ctx ends, and returns once a leader has saved its state and stepped down.
// Values are served until serving ends, which should be later.
func (a *Adapter) Run(ctx, serving context.Context) error {
	a.server.Start(serving)
	return a.elector.Run(ctx)
}

// Ready is true once this replica should be sent reads.
func (a *Adapter) Ready() bool { return a.server.Ready() }

// DesiredReplicas implements provider.Source.
func (a *Adapter) DesiredReplicas(namespace, policy string) (provider.Value, error) {
	return a.server.DesiredReplicas(namespace, policy)
}

// ServeKEDA answers as KEDA's external scaler until ctx ends. security must demand a client certificate.
func (a *Adapter) ServeKEDA(ctx context.Context, listener net.Listener, security *tls.Config) error {
	return scaler.Serve(ctx, listener, security, a.server)
}
