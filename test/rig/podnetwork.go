package rig

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodNetwork lets the API server's service proxy reach servers on loopback, which may not be a Service's endpoints.
// Each gets a pod with a made-up address, and the API server dials through a tunnel, as it would through Konnectivity.
type PodNetwork struct {
	// APIServerArgs go in the cluster's Options.
	APIServerArgs []string

	mu     sync.Mutex
	routes map[string]string
}

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`

// NewPodNetwork starts the tunnel.
func NewPodNetwork(t testing.TB) *PodNetwork {
	t.Helper()
	// A test's own folder can be too long a path for a socket.
	dir, err := os.MkdirTemp("", "foresail-network-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket, config := filepath.Join(dir, "socket"), filepath.Join(dir, "egress.yaml")
	Must(t, os.WriteFile(config, fmt.Appendf(nil, egressConfig, socket), 0o600))
	listener, err := net.Listen("unix", socket)
	Must(t, err)
	network := &PodNetwork{APIServerArgs: []string{"--egress-selector-config-file=" + config}, routes: map[string]string{}}
	server := &http.Server{Handler: http.HandlerFunc(network.tunnel)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return network
}

// Expose puts a server behind one named port of a Service that has no selector.
func (n *PodNetwork) Expose(t testing.TB, cluster *Cluster, service *corev1.Service, portName, serverURL string) {
	t.Helper()
	const port = 9090
	server, err := url.Parse(serverURL)
	Must(t, err)
	n.mu.Lock()
	address := fmt.Sprintf("192.0.2.%d", len(n.routes)+1) // reserved for documentation, and never dialled
	n.routes[net.JoinHostPort(address, strconv.Itoa(port))] = server.Host
	n.mu.Unlock()

	named := metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}
	pod := &corev1.Pod{ObjectMeta: named, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: "server"}}}}
	cluster.Create(t, pod)
	pod.Status.PodIP = address
	Must(t, cluster.Client.Status().Update(t.Context(), pod))

	// The proxy reads Endpoints or EndpointSlices, depending on the version.
	target := &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	endpoints := &corev1.Endpoints{ObjectMeta: named, Subsets: []corev1.EndpointSubset{{ //nolint:staticcheck // see above
		Addresses: []corev1.EndpointAddress{{IP: address, TargetRef: target}}, Ports: []corev1.EndpointPort{{Name: portName, Port: port}},
	}}}
	named.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
	cluster.Create(t, endpoints, &discoveryv1.EndpointSlice{
		ObjectMeta: named, AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{address}, TargetRef: target}},
		Ports:     []discoveryv1.EndpointPort{{Name: &portName, Port: new(int32(port))}},
	})
}

func (n *PodNetwork) tunnel(w http.ResponseWriter, r *http.Request) {
	n.mu.Lock()
	destination := n.routes[r.RequestURI]
	n.mu.Unlock()
	if strings.HasPrefix(r.RequestURI, "localhost:") { // the rig's aggregated APIs
		destination = r.RequestURI
	}
	server, err := net.Dial("tcp", destination)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
