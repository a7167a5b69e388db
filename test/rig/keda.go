package rig

import (
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/hack/programs"
)

// KEDANamespace is KEDA's own, where it looks for the Secrets of a ClusterTriggerAuthentication.
const KEDANamespace = "keda"

// KEDAAPI is the group and version of ScaledObjects.
var KEDAAPI = schema.GroupVersion{Group: "keda.sh", Version: "v1alpha1"}

var kedaService = client.ObjectKey{Namespace: KEDANamespace, Name: "keda-metrics-apiserver"}

// KEDA is the real operator and metrics server, as an administrator, without the admission webhooks.
type KEDA struct {
	Operator, MetricsServer *Process
	// Services are all that it can reach by name.
	Services *ServiceProxy
}

// NewKEDA installs KEDA and gives it the external-metrics APIService.
// The test fails if KEDA asks for a host that is neither loopback nor routed in Services.
func (c *Cluster) NewKEDA(t testing.TB) *KEDA {
	t.Helper()
	ctx := t.Context()
	files, err := programs.KEDA(ctx)
	Must(t, err)
	Must(t, c.Apply(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+KEDANamespace+"}}"))
	Must(t, c.applyFolder(ctx, files.CRDs))
	Eventually(t, func() error {
		return c.servesKinds(ctx, KEDAAPI, "ScaledObject", "ScaledJob", "TriggerAuthentication", "ClusterTriggerAuthentication")
	})

	k := &KEDA{Services: &ServiceProxy{routes: map[string]func() string{}}}
	proxy := httptest.NewServer(k.Services)
	t.Cleanup(func() {
		proxy.Close()
		if refused := k.Services.Refused(); len(refused) > 0 {
			t.Errorf("KEDA asked for %q, which are not in the test's cluster", refused)
		}
	})
	env := []string{
		"KUBECONFIG=" + c.Kubeconfig, "WATCH_NAMESPACE=", "POD_NAMESPACE=" + KEDANamespace, "KEDA_CLUSTER_OBJECT_NAMESPACE=" + KEDANamespace,
		// Behind a proxy, Go's HTTP and gRPC clients look up no name themselves. They reach loopback directly.
		"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "NO_PROXY=", "no_proxy=",
		"AWS_EC2_METADATA_DISABLED=true",
	}
	start := func(name, program string, args ...string) *Process {
		// KEDA's default limit on requests is in real time, and the cluster's clock is faster.
		process, err := startProcess(filepath.Join(c.Dir, name+".log"), env, program, append(args, "--kube-api-qps=500", "--kube-api-burst=1000")...)
		Must(t, err)
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(process.logTail())
			}
			process.Kill()
		})
		return process
	}

	var grpcPort, securePort int
	Must(t, freePorts(&grpcPort, &securePort))
	certs := c.kedaCertificates(t)
	k.Operator = start("keda-operator", files.Operator, "--cert-dir="+certs, "--metrics-service-bind-address="+loopback(grpcPort),
		"--enable-prometheus-metrics=false", "--enable-opentelemetry-metrics=false", "--health-probe-bind-address=0")
	Must(t, k.Operator.await(ctx, func() error { return listens(grpcPort) }))
	k.MetricsServer = start("keda-metrics-server", files.Adapter, "--cert-dir="+certs, "--metrics-service-address="+loopback(grpcPort),
		"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(securePort),
		"--tls-cert-file="+filepath.Join(certs, "tls.crt"), "--tls-private-key-file="+filepath.Join(certs, "tls.key"),
		"--lister-kubeconfig="+c.Kubeconfig, "--authentication-kubeconfig="+c.Kubeconfig, "--authorization-kubeconfig="+c.Kubeconfig,
		// Its own /metrics page has no switch and no bind address, so it takes any free port.
		"--port=0")
	Must(t, k.MetricsServer.await(ctx, func() error { return listens(securePort) }))
	Must(t, c.register(ctx, backend{externalAPI, kedaService, securePort, c.CA.CertPEM}))
	Must(t, c.awaitAPI(ctx, externalAPI))
	return k
}

// kedaCertificates writes the one pair with which KEDA's programs serve, and log in to each other.
func (c *Cluster) kedaCertificates(t testing.TB) (dir string) {
	pair, err := c.CA.Issue(hostOf(kedaService))
	Must(t, err)
	dir = t.TempDir()
	Must(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "ca.crt"), c.CA.CertPEM, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.crt"), pair.CertPEM, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), pair.KeyPEM, 0o600)))
	return dir
}
