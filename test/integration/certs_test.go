package integration

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/adapter/certs"
	"github.com/foresail-dev/foresail/test/rig"
)

const adapterHost = "foresail." + rig.AdapterNamespace + ".svc"

func getAPIService(t *testing.T, cluster *rig.Cluster) *unstructured.Unstructured {
	t.Helper()
	object, err := dynamic.NewForConfigOrDie(cluster.Config).Resource(certs.APIServices).Get(t.Context(), certs.APIServiceName, metav1.GetOptions{})
	rig.Must(t, err)
	return object
}

// adapterTLS trusts what the aggregator trusts.
func adapterTLS(t *testing.T, cluster *rig.Cluster) rest.TLSClientConfig {
	t.Helper()
	encoded, _, err := unstructured.NestedString(getAPIService(t, cluster).Object, "spec", "caBundle")
	rig.Must(t, err)
	bundle, err := base64.StdEncoding.DecodeString(encoded)
	rig.Must(t, err)
	return rest.TLSClientConfig{CAData: bundle, ServerName: adapterHost}
}

// trustedIssuer makes a new connection, since an open one would hide a bad certificate, and names the authority that vouched for it.
func trustedIssuer(t *testing.T, cluster *rig.Cluster, replica *rig.Replica) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(adapterTLS(t, cluster).CAData)
	connection, err := tls.Dial("tcp", replica.Address, &tls.Config{RootCAs: roots, ServerName: adapterHost})
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0].Issuer.CommonName, nil
}

func readDiscovery(t *testing.T, cluster *rig.Cluster) error {
	return cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/apis/external.metrics.k8s.io/v1beta1").MaxRetries(0).Do(t.Context()).Error()
}

func TestCertificatesRotateWithNoRestartAndNoFailedRequest(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{NoControllers: true})
	adapter := cluster.NewAdapter(t, rig.AdapterOptions{Replicas: 2, OwnCertificates: true, Args: []string{"--ca-lifetime=60s"}})
	replicas := adapter.Replicas()
	first, err := trustedIssuer(t, cluster, replicas[0])
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		rig.Must(t, readDiscovery(t, cluster))
		var issuers []string
		for _, replica := range replicas {
			issuer, err := trustedIssuer(t, cluster, replica)
			rig.Must(t, err)
			issuers = append(issuers, issuer)
		}
		if slices.Contains(issuers, first) || issuers[0] != issuers[1] {
			return fmt.Errorf("the issuers are %v, and began as %s", issuers, first)
		}
		return nil
	})
	if insecure, _, _ := unstructured.NestedBool(getAPIService(t, cluster).Object, "spec", "insecureSkipTLSVerify"); insecure {
		t.Error("the APIService skips verification")
	}
}

// Both cert-manager and a user's Secret reach the adapter as files that the kubelet swaps by renaming a link.
func TestCertificatesFromAMountedSecretAreFollowed(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{NoControllers: true})
	mount := t.TempDir()
	project := func(authority string) {
		version := t.TempDir()
		ca, err := rig.NewCA(t.TempDir(), authority)
		rig.Must(t, err)
		serving, err := ca.Issue(adapterHost)
		rig.Must(t, err)
		for name, content := range map[string][]byte{"ca.crt": ca.CertPEM, "tls.crt": serving.CertPEM, "tls.key": serving.KeyPEM} {
			rig.Must(t, os.WriteFile(filepath.Join(version, name), content, 0o600))
		}
		link := filepath.Join(mount, "data")
		previous, _ := os.Readlink(link)
		rig.Must(t, errors.Join(os.Symlink(version, link+".new"), os.Rename(link+".new", link), os.RemoveAll(previous)))
	}
	project("first")
	adapter := cluster.NewAdapter(t, rig.AdapterOptions{OwnCertificates: true, Args: []string{
		"--tls-cert-file=" + mount + "/data/tls.crt", "--tls-private-key-file=" + mount + "/data/tls.key", "--apiservice-ca-file=" + mount + "/data/ca.crt",
	}})
	project("second")
	rig.Eventually(t, func() error {
		issuer, err := trustedIssuer(t, cluster, adapter.Replicas()[0])
		if err == nil && issuer != "second" {
			return fmt.Errorf("the issuer is still %q", issuer)
		}
		return errors.Join(err, readDiscovery(t, cluster))
	})
}
