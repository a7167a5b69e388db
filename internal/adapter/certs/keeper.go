package certs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server"
	serveroptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
)

const (
	// syncTimeout keeps a hung connection from stopping rotation.
	syncTimeout = 15 * time.Second
	// startTimeout rides out an API server restart, or RBAC that is applied just after the Deployment.
	startTimeout = time.Minute
)

// Keeper keeps the certificate and the APIService current. It is a prometheus.Collector.
type Keeper struct {
	options      Options
	certFile     string // empty when the adapter is its own authority
	secret       sharedSecret
	serving      *servingCertificate
	registration registration
	// scaler is nil unless the adapter serves KEDA.
	scaler *scalerKeeper

	holder   atomic.Pointer[holder]
	failures atomic.Int64
}

// Start gets the adapter its own certificate, unless serverCert names files, and keeps that and the
// APIService current until ctx ends. It returns once there is a certificate to serve.
func Start(ctx context.Context, config *rest.Config, namespace string, options Options, serverCert *serveroptions.GeneratableKeyCert) (*Keeper, error) {
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	untyped, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	keeper := newKeeper(typed, untyped, namespace, options, serverCert.CertKey.CertFile)
	if err := options.validate(keeper.supplied()); err != nil {
		return nil, err
	}
	if err := keeper.awaitCertificate(ctx); err != nil {
		return nil, err
	}
	ownInterval := min(syncInterval, options.Lifetime/minLifetime*time.Second)
	interval := syncInterval
	if !keeper.supplied() {
		// With no directory the library keeps its fallback certificate in memory, where Secure replaces it.
		serverCert.CertDirectory = ""
		interval = ownInterval
	}
	go wait.UntilWithContext(ctx, keeper.reporting(keeper.sync), interval)
	if options.KEDA {
		keeper.scaler = newScalerKeeper(typed, namespace, options)
		// The first sync comes before the replica is ready, but its failure must not stop the rest of the adapter.
		syncScaler := keeper.reporting(keeper.scaler.sync)
		syncScaler(ctx)
		go wait.UntilWithContext(ctx, syncScaler, ownInterval)
	}
	return keeper, nil
}

// Secure makes a configured server present the adapter's own certificate. It leaves a supplied one alone.
func (k *Keeper) Secure(serving *server.SecureServingInfo) {
	if !k.supplied() {
		serving.Cert = k.serving
	}
}

func newKeeper(typed kubernetes.Interface, untyped dynamic.Interface, namespace string, options Options, certFile string) *Keeper {
	return &Keeper{
		options:  options,
		certFile: certFile,
		secret:   sharedSecret{client: typed.CoreV1().Secrets(namespace), name: options.Secret, lifetime: options.Lifetime},
		serving:  &servingCertificate{dnsName: options.Service + "." + namespace + ".svc"},
		registration: registration{
			client:  untyped.Resource(APIServices),
			roles:   typed.RbacV1().ClusterRoles(),
			service: types.NamespacedName{Namespace: namespace, Name: options.Service},
			owner:   options.Owner,
		},
	}
}

func (k *Keeper) supplied() bool { return k.certFile != "" }

func (k *Keeper) awaitCertificate(ctx context.Context) error {
	if k.supplied() {
		_, err := k.suppliedBundle()
		return err
	}
	var cause error
	err := wait.PollUntilContextTimeout(ctx, time.Second, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := k.renew(ctx, time.Now())
		if err != nil && ctx.Err() == nil {
			cause = err
			klog.ErrorS(err, "Waiting for a serving certificate")
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("no serving certificate: %w", errors.Join(cause, err))
	}
	return nil
}

// reporting bounds a sync, and counts and logs its failure.
func (k *Keeper) reporting(sync func(context.Context, time.Time) error) func(context.Context) {
	return func(ctx context.Context) {
		bounded, cancel := context.WithTimeout(ctx, syncTimeout)
		defer cancel()
		if err := sync(bounded, time.Now()); err != nil && ctx.Err() == nil {
			k.failures.Add(1)
			klog.ErrorS(err, "Certificate sync failed; still serving the last certificate")
		}
	}
}

// sync reads the APIService before the Secret, so that its conditional write can never put back an older bundle.
func (k *Keeper) sync(ctx context.Context, now time.Time) error {
	if !k.options.APIService {
		_, err := k.renew(ctx, now)
		return err
	}
	found, holder, readErr := k.registration.read(ctx)
	k.noteHolder(holder, found)
	bundle, renewErr := k.renew(ctx, now)
	var writeErr error
	switch holder {
	case holderOwn:
		writeErr = k.registration.maintain(ctx, found, bundle)
	case holderForeign:
		writeErr = k.registration.disown(ctx, found)
	}
	return errors.Join(readErr, renewErr, writeErr)
}

// renew brings the serving certificate up to date. It returns the caBundle, or nil if something else sets that.
func (k *Keeper) renew(ctx context.Context, now time.Time) ([]byte, error) {
	if k.supplied() {
		return k.suppliedBundle()
	}
	current, err := k.secret.current(ctx, now)
	if err != nil {
		return nil, err
	}
	return current.bundle(), k.serving.signWith(current.signer(now))
}

func (k *Keeper) suppliedBundle() ([]byte, error) {
	if k.options.CAFile == "" {
		return nil, nil
	}
	content, err := os.ReadFile(k.options.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--apiservice-ca-file: %w", err)
	}
	certs, err := certutil.ParseCertsPEM(content)
	if err != nil {
		return nil, fmt.Errorf("--apiservice-ca-file %s: %w", k.options.CAFile, err)
	}
	// Encoding them again leaves out a private key kept in the same file.
	return certutil.EncodeCertificates(certs...)
}

func (k *Keeper) noteHolder(now holder, found *apiService) {
	if now == holderUnknown {
		return
	}
	if before := k.holder.Swap(&now); before != nil && *before == now {
		return
	}
	switch now {
	case holderAbsent:
		klog.InfoS("No external-metrics APIService yet; policies can only run in Shadow", "apiService", APIServiceName)
	case holderForeign:
		klog.InfoS("Another provider holds the external-metrics APIService; leaving it alone", "service", types.NamespacedName(found.Spec.Service).String())
	case holderOwn:
		klog.InfoS("The external-metrics APIService points to this adapter", "apiService", APIServiceName)
	}
}
