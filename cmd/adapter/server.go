package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/internal/adapter"
	"github.com/foresail-dev/foresail/internal/adapter/certs"
	"github.com/foresail-dev/foresail/pkg/provider"
)

// scrapeTimeout frees a connection whose client has stalled.
const scrapeTimeout = 30 * time.Second

// newServer builds the API server. What it starts in the background runs until ctx ends.
func newServer(ctx context.Context, settings *options, client *rest.Config, loop *adapter.Adapter) (*genericapiserver.GenericAPIServer, error) {
	base := &settings.base
	base.WithExternalMetrics(provider.New(loop))
	keeper, err := certs.Start(ctx, client, settings.adapter.Namespace, settings.certs, &base.SecureServing.ServerCert)
	if err != nil {
		return nil, err
	}
	config, err := base.Config()
	if err != nil {
		return nil, err
	}
	keeper.Secure(config.GenericConfig.SecureServing)
	access := &config.GenericConfig.Authorization
	access.Authorizer = namespaceFirst(access.Authorizer)
	config.GenericConfig.ShutdownDelayDuration = settings.shutdownDelay
	config.GenericConfig.AddReadyzChecks(healthz.NamedCheck("snapshot", func(*http.Request) error {
		if !loop.Ready() {
			return errors.New("waiting a moment for the leader's snapshot")
		}
		return nil
	}))
	server, err := base.Server()
	if err != nil {
		return nil, err
	}
	legacyregistry.RawMustRegister(loop, keeper)
	if settings.metricsAddress != "" {
		err = serveMetrics(ctx, settings.metricsAddress, loop, keeper)
	}
	return server.GenericAPIServer, err
}

func serveMetrics(ctx context.Context, address string, own ...prometheus.Collector) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("--metrics-address: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	routes := http.NewServeMux()
	// Anyone can reach this port, so a few scrapes at a time is all that it may cost.
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	server := &http.Server{Handler: routes, ReadTimeout: scrapeTimeout, WriteTimeout: scrapeTimeout, IdleTimeout: 4 * scrapeTimeout}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			klog.ErrorS(err, "Stopped serving /metrics")
		}
	}()
	return nil
}
