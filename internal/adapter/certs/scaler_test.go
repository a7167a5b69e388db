package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func (c cluster) scalerReplica() *scalerKeeper {
	options := defaults()
	options.KEDANamespace = "keda"
	return newScalerKeeper(c.typed, "system", options)
}

// syncScaler returns what KEDA would then read.
func (c cluster) syncScaler(s *scalerKeeper, now time.Time) map[string][]byte {
	c.Helper()
	syncErr := s.sync(c.Context(), now)
	secret, err := c.typed.CoreV1().Secrets("keda").Get(c.Context(), ScalerClientSecret, metav1.GetOptions{})
	if err := errors.Join(syncErr, err); err != nil {
		c.Fatal(err)
	}
	return secret.Data
}

// mutualTrust checks each end's certificate as the other end would.
func mutualTrust(s *scalerKeeper, keda map[string][]byte, now time.Time) error {
	client, err := tls.X509KeyPair(keda[corev1.TLSCertKey], keda[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	server, roots := s.config.Load(), x509.NewCertPool()
	roots.AppendCertsFromPEM(keda[bundleKey])
	_, serverErr := server.Certificates[0].Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "foresail.system.svc", CurrentTime: now})
	_, clientErr := client.Leaf.Verify(x509.VerifyOptions{Roots: server.ClientCAs, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, CurrentTime: now})
	return errors.Join(serverErr, clientErr)
}

func TestScalerRotationNeverBreaksTrustEvenWithALateKEDAAndASlowReplica(t *testing.T) {
	c := newCluster(t, "system")
	quick, slow := c.scalerReplica(), c.scalerReplica()
	late, issued := c.syncScaler(quick, epoch), map[string]bool{}
	for step := range 110 {
		now := epoch.Add(time.Duration(step) * 10 * day)
		current := c.syncScaler(quick, now)
		if step%6 == 0 {
			c.syncScaler(slow, now)
		}
		if err := errors.Join(mutualTrust(quick, late, now), mutualTrust(quick, current, now), mutualTrust(slow, current, now)); err != nil {
			t.Fatalf("on day %d: %v", step*10, err)
		}
		late, issued[string(current[corev1.TLSCertKey])] = current, true
	}
	if len(issued) != 6 {
		t.Errorf("KEDA had %d certificates in three years; want 6", len(issued))
	}
}

func TestAReplicaWhoseClockIsBehindKeepsKEDAsNewCertificate(t *testing.T) {
	c := newCluster(t, "system")
	ahead := c.scalerReplica()
	first := c.syncScaler(ahead, epoch)
	c.syncScaler(ahead, epoch.Add(190*day))
	renewed, after := c.syncScaler(ahead, epoch.Add(275*day)), c.syncScaler(c.scalerReplica(), epoch.Add(273*day))
	if bytes.Equal(first[corev1.TLSCertKey], renewed[corev1.TLSCertKey]) || !bytes.Equal(renewed[corev1.TLSCertKey], after[corev1.TLSCertKey]) {
		t.Error("the certificate was not renewed, or the renewal was undone")
	}
}

func TestADamagedClientSecretIsMendedAndKeepsItsOtherKeys(t *testing.T) {
	c := newCluster(t, "system", &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "keda", Name: ScalerClientSecret},
		Data:       map[string][]byte{corev1.TLSCertKey: []byte("junk"), "note": []byte("mine")},
	})
	replica := c.scalerReplica()
	data := c.syncScaler(replica, epoch)
	if err := mutualTrust(replica, data, epoch); err != nil || string(data["note"]) != "mine" || data[keysKey] != nil {
		t.Errorf("%v, in %q", err, data)
	}
}

func TestTheScalerServesWhileKEDAsSecretIsOutOfReach(t *testing.T) {
	c := newCluster(t, "system")
	keda := c.syncScaler(c.scalerReplica(), epoch)
	c.typed.PrependReactor("get", "secrets", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return action.GetNamespace() == "keda", nil, apierrors.NewForbidden(corev1.Resource("secrets"), ScalerClientSecret, errors.New("no role"))
	})
	replica := c.scalerReplica()
	if err := replica.sync(t.Context(), epoch); err == nil || !strings.Contains(err.Error(), "keda/foresail-keda") {
		t.Errorf("got %v; want an error that names the Secret", err)
	}
	if err := mutualTrust(replica, keda, epoch); err != nil {
		t.Error(err)
	}
}

func TestBadScalerOptionsNameTheFlag(t *testing.T) {
	for flag, spoil := range map[string]func(*Options){
		"--keda-namespace": func(o *Options) { o.KEDANamespace = "" },
		"--keda-hosts":     func(o *Options) { o.KEDAHosts = []string{"::1", "localhost:7443"} },
		"--ca-lifetime":    func(o *Options) { o.Lifetime = 0 },
	} {
		options := defaults()
		options.KEDA, options.KEDANamespace = true, "keda"
		spoil(&options)
		if err := options.validate(true); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
