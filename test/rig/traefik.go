package rig

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/hack/programs"
)

// Traefik is the real proxy, serving the Ingresses of one namespace.
type Traefik struct {
	// URL takes requests, and Metrics is the address to scrape.
	URL, Metrics string
}

// NewTraefik starts a Traefik that only this test uses. It contacts nothing but the API server and the pods.
func (c *Cluster) NewTraefik(t testing.TB, namespace string) *Traefik {
	t.Helper()
	program, err := programs.Find(t.Context(), "traefik")
	Must(t, err)
	webPort, err := FreePort()
	Must(t, err)
	metricsPort, err := FreePort()
	Must(t, err)
	web, metrics := loopback(webPort), loopback(metricsPort)
	// Without KUBERNETES_SERVICE_HOST, a test that runs in a pod does not reach for that pod's cluster.
	environment := []string{"KUBECONFIG=" + c.Kubeconfig, "KUBERNETES_SERVICE_HOST="}
	process, err := startProcess(filepath.Join(t.TempDir(), "traefik.log"), environment, program,
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false",
		"--entryPoints.web.address="+web, "--entryPoints.web.asDefault", "--entryPoints.metrics.address="+metrics,
		"--metrics.prometheus.entryPoint=metrics", "--providers.kubernetesIngress.namespaces="+namespace,
		"--providers.kubernetesIngress.allowExternalNameServices",
		// A connection for each request lets the relay behind a Service spread them.
		"--serversTransport.maxIdleConnsPerHost=-1")
	Must(t, err)
	t.Cleanup(func() {
		process.Kill()
		if t.Failed() {
			t.Log(process.logTail())
		}
	})
	Must(t, process.await(t.Context(), func() error { return probe(plainClient, "http://"+metrics+"/metrics") }))
	return &Traefik{URL: "http://" + web, Metrics: metrics}
}

// Expose gives a workload a Service, and an Ingress for the host of the Service's name.
// Endpoints may not be on loopback, so the Service is an ExternalName for a relay that takes the Ready pods in turn.
func (w *Workload) Expose(t testing.TB, service string) {
	t.Helper()
	var turn atomic.Int64
	balancer, err := startRelay(func() string {
		addresses := w.cluster.Node.Endpoints(w.Namespace, w.Name)
		if len(addresses) == 0 {
			return ""
		}
		return addresses[int(turn.Add(1))%len(addresses)]
	})
	Must(t, err)
	t.Cleanup(balancer.close)
	port, named := int32(portOf(balancer.listener)), metav1.ObjectMeta{Namespace: w.Namespace, Name: service}
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Name: "http"}}}
	w.cluster.Create(t,
		&corev1.Service{ObjectMeta: named, Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeExternalName, ExternalName: "localhost",
			Selector: map[string]string{AppLabel: w.Name}, Ports: []corev1.ServicePort{{Name: "http", Port: port}},
		}},
		&networkingv1.Ingress{ObjectMeta: named, Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{
			Host: service,
			IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{
				Paths: []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}},
			}},
		}}}})
}

// Get requests a host's front page, and returns the status.
func (tr *Traefik) Get(ctx context.Context, host string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, tr.URL, nil)
	if err != nil {
		return 0, err
	}
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}
