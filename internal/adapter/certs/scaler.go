package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// ScalerAuthoritySecret holds the scaler's authorities, in the adapter's namespace.
	ScalerAuthoritySecret = "foresail-keda-ca"
	// ScalerClientSecret holds the bundle, and the certificate and key that KEDA presents, in KEDA's namespace.
	ScalerClientSecret = "foresail-keda"
)

// scalerKeeper keeps both ends of KEDA's connection in certificates. They come from authorities that sign nothing else,
// so whoever presents a client certificate is KEDA.
type scalerKeeper struct {
	authorities sharedSecret
	// kedaSecrets are those of kedaNamespace.
	kedaSecrets   corev1client.SecretInterface
	kedaNamespace string
	hosts         []string
	// config is nil until the authorities have been read.
	config atomic.Pointer[tls.Config]
	// bundle and issuer are those of config. Only sync uses them.
	bundle []byte
	issuer *x509.Certificate
}

func newScalerKeeper(typed kubernetes.Interface, namespace string, options Options) *scalerKeeper {
	service := options.Service + "." + namespace
	return &scalerKeeper{
		authorities: sharedSecret{client: typed.CoreV1().Secrets(namespace), name: ScalerAuthoritySecret, lifetime: options.Lifetime},
		kedaSecrets: typed.CoreV1().Secrets(options.KEDANamespace), kedaNamespace: options.KEDANamespace,
		hosts: append([]string{service, service + ".svc", service + ".svc.cluster.local"}, options.KEDAHosts...),
	}
}

// ScalerTLS secures the scaler's port with the latest certificates. It needs Options.KEDA.
func (k *Keeper) ScalerTLS() *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if config := k.scaler.config.Load(); config != nil {
			return config, nil
		}
		return nil, errors.New("the scaler has no certificate yet")
	}}
}

// sync reads KEDA's Secret before the authorities, so that its conditional write can never put back an older bundle.
func (s *scalerKeeper) sync(ctx context.Context, now time.Time) error {
	secret, err := s.kedaSecrets.Get(ctx, ScalerClientSecret, metav1.GetOptions{})
	current, authorityErr := s.authorities.current(ctx, now)
	if authorityErr != nil {
		return authorityErr
	}
	if err := s.serveWith(current, now); err != nil {
		return err
	}
	switch {
	case apierrors.IsNotFound(err):
		err = s.createClient(ctx, current, now)
	case err == nil:
		err = s.renewClient(ctx, secret, current, now)
	}
	// A lost race is the other replica's write; the next sync looks again.
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("KEDA's client certificate, in Secret %s/%s: %w", s.kedaNamespace, ScalerClientSecret, err)
	}
	return nil
}

func (s *scalerKeeper) serveWith(current authorities, now time.Time) error {
	signer, bundle := current.signer(now), current.bundle()
	if signer.cert.Equal(s.issuer) && bytes.Equal(bundle, s.bundle) {
		return nil
	}
	own, err := signer.issue(s.hosts...)
	if err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(bundle)
	s.config.Store(&tls.Config{
		MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted,
		Certificates: []tls.Certificate{{Certificate: [][]byte{own.cert.Raw}, PrivateKey: own.key, Leaf: own.cert}},
	})
	s.issuer, s.bundle = signer.cert, bundle
	return nil
}

func (s *scalerKeeper) createClient(ctx context.Context, current authorities, now time.Time) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: ScalerClientSecret}}
	if _, err := fillClient(secret, current, now); err != nil {
		return err
	}
	return createSecret(ctx, s.kedaSecrets, secret)
}

func (s *scalerKeeper) renewClient(ctx context.Context, secret *corev1.Secret, current authorities, now time.Time) error {
	changed, err := fillClient(secret, current, now)
	if changed && err == nil {
		_, err = s.kedaSecrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

// fillClient gives KEDA's Secret the bundle, and a new certificate if one is due.
func fillClient(secret *corev1.Secret, current authorities, now time.Time) (changed bool, err error) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	changed = !bytes.Equal(secret.Data[bundleKey], current.bundle())
	secret.Data[bundleKey] = current.bundle()
	if clientIsCurrent(secret, current, now) {
		return changed, nil
	}
	issued, err := current.signer(now).issueClient("keda")
	if err != nil {
		return false, err
	}
	secret.Data[corev1.TLSCertKey] = issued.certPEM()
	secret.Data[corev1.TLSPrivateKeyKey], err = issued.keyPEM()
	return true, err
}

// clientIsCurrent also accepts the signer's successor, or replicas whose clocks differ would undo each other's renewal.
func clientIsCurrent(secret *corev1.Secret, current authorities, now time.Time) bool {
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return false
	}
	signedIt := func(authority keyPair) bool { return pair.Leaf.CheckSignatureFrom(authority.cert) == nil }
	return slices.IndexFunc(current, signedIt) >= slices.Index(current, current.signer(now))
}
