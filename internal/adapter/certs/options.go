// Package certs gives the adapter its serving certificate and keeps the APIService's caBundle in step with it.
//
// By default the replicas share certificate authorities through one Secret, and each signs its own
// certificate in memory. A new authority is trusted long before it signs, so rotation drops no request.
// With --tls-cert-file, the API server library reloads the files and this package makes no authority for that port.
// KEDA's scaler always has authorities of its own, which rotate in the same way.
package certs

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	defaultLifetime = 365 * 24 * time.Hour
	// minLifetime leaves several syncs between the steps of a rotation.
	minLifetime = 20 * time.Second
	// syncInterval bounds how long a new APIService waits for its caBundle.
	syncInterval = 5 * time.Second
)

// Options are the operator's choices.
type Options struct {
	// Secret, in the adapter's namespace, holds the authorities.
	Secret string
	// Service, in the adapter's namespace, is the name on the certificate. An APIService that points to it is the adapter's own.
	Service string
	// APIService is false where another provider serves external metrics.
	APIService bool
	// Owner is a ClusterRole whose deletion should delete the adapter's own APIService.
	Owner string
	// CAFile is the caBundle for a certificate that the operator supplies.
	CAFile string
	// Lifetime is how long an authority is valid.
	Lifetime time.Duration
	// KEDA is true if the adapter serves KEDA's external scaler.
	KEDA bool
	// KEDANamespace is where KEDA looks for the Secrets of a ClusterTriggerAuthentication.
	KEDANamespace string
	// KEDAHosts are names or addresses, beside the Service's, by which KEDA may reach the scaler.
	KEDAHosts []string
}

// AddFlags binds the options to flags and sets their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Secret, "cert-secret", "foresail-tls", "Secret in which the replicas share their certificate authority; unused with --tls-cert-file")
	flags.StringVar(&o.Service, "service-name", "foresail", "Service in front of the adapter")
	flags.BoolVar(&o.APIService, "apiservice", true, "keep the caBundle of the external-metrics APIService, if it points to --service-name")
	flags.StringVar(&o.Owner, "apiservice-owner", "", "ClusterRole to make the owner of that APIService, so that uninstalling removes it")
	flags.StringVar(&o.CAFile, "apiservice-ca-file", "", "PEM file to use as the caBundle, with --tls-cert-file")
	flags.DurationVar(&o.Lifetime, "ca-lifetime", defaultLifetime, "how long the adapter's own certificate authority is valid; a new one is made every half of it")
	flags.StringVar(&o.KEDANamespace, "keda-namespace", "keda", "KEDA's `namespace`, where its client certificate is kept in the Secret "+ScalerClientSecret)
	flags.StringSliceVar(&o.KEDAHosts, "keda-hosts", nil, "`names` or addresses for the scaler's certificate, beside those of --service-name")
}

func (o Options) validate(supplied bool) error {
	switch {
	case o.Service == "":
		return errors.New("--service-name is empty")
	case o.KEDA && len(validation.IsDNS1123Label(o.KEDANamespace)) > 0:
		return fmt.Errorf("--keda-namespace is %q, which is not the name of a namespace", o.KEDANamespace)
	case slices.ContainsFunc(o.KEDAHosts, notAHost):
		return fmt.Errorf("--keda-hosts is %q; want DNS names or IP addresses, with no port", strings.Join(o.KEDAHosts, ","))
	case o.Lifetime < minLifetime && (o.KEDA || !supplied):
		return fmt.Errorf("--ca-lifetime is %s; the least is %s", o.Lifetime, minLifetime)
	case supplied:
		return nil
	case o.CAFile != "":
		return errors.New("--apiservice-ca-file needs --tls-cert-file")
	case o.Secret == "":
		return errors.New("set --cert-secret or --tls-cert-file")
	}
	return nil
}

func notAHost(host string) bool {
	return net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(host)) > 0
}
