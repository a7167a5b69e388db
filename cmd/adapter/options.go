package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/logs"
	basecmd "sigs.k8s.io/custom-metrics-apiserver/pkg/cmd"
	baseoptions "sigs.k8s.io/custom-metrics-apiserver/pkg/cmd/options"

	"github.com/foresail-dev/foresail/internal/adapter"
	"github.com/foresail-dev/foresail/internal/adapter/certs"
)

const (
	securePort = 6443
	// allowCacheLife replaces the library's 10 s, under which every read of an HPA would wait for a SubjectAccessReview,
	// and a scrape with a token would fail within seconds of the API server doing so.
	allowCacheLife = 5 * time.Minute
)

type options struct {
	base           basecmd.AdapterBase
	adapter        adapter.Options
	certs          certs.Options
	kubeconfig     string
	metricsAddress string
	kedaAddress    string
	shutdownDelay  time.Duration
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	server := baseoptions.NewCustomMetricsAdapterServerOptions()
	server.SecureServing.BindPort = securePort
	server.SecureServing.ServerCert.CertDirectory = "" // the file system is read-only
	server.Authorization.AllowCacheTTL, server.Authentication.CacheTTL = allowCacheLife, allowCacheLife
	server.Features.EnableProfiling = false
	o.base = basecmd.AdapterBase{Name: "foresail", FlagSet: flags, CustomMetricsAdapterServerOptions: server}
	o.base.InstallFlags()
	for _, unused := range []string{"lister-kubeconfig", "discovery-interval", "client-qps", "client-burst"} {
		flags.Lookup(unused).Hidden = true
	}

	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig `file`, for running outside the cluster")
	flags.StringVar(&o.metricsAddress, "metrics-address", "", "also serve /metrics without authentication at this `address`, such as :8080")
	flags.StringVar(&o.kedaAddress, "keda-address", "", "serve KEDA's external scaler at this `address`, such as :7443, to callers with its client certificate")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "how long to keep serving after SIGTERM, while the Service drops this replica")
	o.adapter.AddFlags(flags)
	o.certs.AddFlags(flags)
	logs.AddFlags(flags)
}

func (o *options) clientConfig() (*rest.Config, error) {
	for _, file := range []*string{&o.base.RemoteKubeConfigFile, &o.base.Authentication.RemoteKubeConfigFile, &o.base.Authorization.RemoteKubeConfigFile} {
		*file = cmp.Or(*file, o.kubeconfig)
	}
	config, err := o.base.ClientConfig()
	if err != nil && o.kubeconfig == "" {
		return nil, fmt.Errorf("outside a cluster, give --kubeconfig: %w", err)
	}
	return config, err
}
