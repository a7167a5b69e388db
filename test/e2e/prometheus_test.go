//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/test/rig"
)

// scrapeInterval is 30 s of the adapter's time.
const scrapeInterval = 30 * time.Second / timeScale

var (
	// prometheus runs beside the tests, and scrapes their counts of requests.
	prometheus *rig.Prometheus
	// prometheusForPods is its address from inside the cluster.
	prometheusForPods string
)

func startPrometheus(ctx context.Context) error {
	host, err := addressFromNodes(ctx)
	if err != nil {
		return err
	}
	if prometheus, err = rig.StartPrometheus(ctx, rig.PrometheusOptions{ScrapeInterval: scrapeInterval}); err != nil {
		return err
	}
	teardown.push(func() error {
		prometheus.Stop()
		return nil
	})
	onLoopback, err := url.Parse(prometheus.URL)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: httputil.NewSingleHostReverseProxy(onLoopback), ReadHeaderTimeout: requestTimeout}
	go func() { _ = server.Serve(listener) }()
	teardown.push(server.Close)
	prometheusForPods = "http://" + listener.Addr().String()
	return nil
}

// addressFromNodes is this machine's address on its route to a node.
func addressFromNodes(ctx context.Context) (string, error) {
	nodes, err := cluster.Clientset.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return "", err
	}
	for _, node := range nodes.Items {
		for _, address := range node.Status.Addresses {
			if address.Type != corev1.NodeInternalIP {
				continue
			}
			// Dialling UDP picks the route, and sends nothing.
			route, err := net.DialUDP("udp", nil, &net.UDPAddr{IP: net.ParseIP(address.Address), Port: 9})
			if err != nil {
				return "", err
			}
			host, _, err := net.SplitHostPort(route.LocalAddr().String())
			return host, errors.Join(err, route.Close())
		}
	}
	return "", errors.New("the cluster has no node with an internal IP address")
}
