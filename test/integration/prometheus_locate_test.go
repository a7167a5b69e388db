package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/foresail-dev/foresail/internal/prometheus/locate"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/test/rig"
)

// storeService has a port for gRPC before the one for queries, as Thanos' and Mimir's do.
func storeService(name, portName string, labels map[string]string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "monitoring", Name: name, Labels: labels},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "grpc", Port: 10901}, {Name: portName, Port: 9090}}},
	}
}

func forwardTo(t *testing.T, address string) http.Handler {
	t.Helper()
	target, err := url.Parse(address)
	rig.Must(t, err)
	return httputil.NewSingleHostReverseProxy(target)
}

func wantErrorSaying(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	for _, word := range words {
		if !errors.Is(err, kind) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v; want %q that says %q", err, kind, word)
		}
	}
}

// TestPrometheusIsFoundInTheCluster is one story, in which the cluster gains one store after another.
func TestPrometheusIsFoundInTheCluster(t *testing.T) {
	t.Parallel()
	network := rig.NewPodNetwork(t)
	cluster := rig.NewCluster(t, rig.Options{NoControllers: true, APIServerArgs: network.APIServerArgs})
	cluster.Create(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "monitoring"}})
	find := func(config *rest.Config, options prom.Options) (*locate.Found, error) {
		options.Timeout = time.Minute
		return locate.Find(t.Context(), config, "default", options)
	}
	awaitChoice := func(config *rest.Config, options prom.Options, want string, others int) {
		t.Helper()
		rig.Eventually(t, func() error {
			found, err := find(config, options)
			if err != nil {
				return err
			}
			return expect(found.Service.String() == want && len(found.Others) == others, "chose %s over %v", found.Service, found.Others)
		})
	}

	cluster.Create(t, storeService("alertmanager", "http-web", map[string]string{"app": "kube-prometheus-stack-alertmanager"}))
	_, err := find(cluster.Config, prom.Options{})
	wantErrorSaying(t, err, locate.ErrNotFound, "every namespace", "kube-prometheus-stack", "Thanos", "VictoriaMetrics", "Mimir")

	stack := storeService("stack", "http-web", map[string]string{"app": "kube-prometheus-stack-prometheus"})
	cluster.Create(t, stack, storeService("down", "http", map[string]string{"app.kubernetes.io/name": "thanos-query"}))
	rig.Must(t, cluster.Apply(t.Context(), "{apiVersion: v1, kind: Endpoints, metadata: {name: down, namespace: monitoring}}"))
	_, err = find(cluster.Config, prom.Options{})
	wantErrorSaying(t, err, locate.ErrNotFound, "service/monitoring/stack:9090", "service/monitoring/down:9090", "endpoints")

	recent := rig.NewPrometheus(t, rig.PrometheusOptions{})
	const cpu = `container_cpu_usage_seconds_total{namespace="default",pod="web-7d9f8b6c5d-x2k4p",container="app"}`
	recent.BackfillCounter(t, cpu, 26*time.Hour, time.Minute, func(time.Time) float64 { return 0.3 })
	network.Expose(t, cluster, stack, "http-web", recent.URL)
	awaitChoice(cluster.Config, prom.Options{}, "service/monitoring/stack:9090", 0)
	checkCommandsReachTheStore(t, cluster)

	// A store with more history wins, once it is given the tenant that it asks for.
	long := rig.NewPrometheus(t, rig.PrometheusOptions{})
	long.BackfillCounter(t, cpu, 8*24*time.Hour, time.Minute, func(time.Time) float64 { return 0.3 })
	queries := http.StripPrefix("/prometheus", forwardTo(t, long.URL))
	frontend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Scope-OrgID") != "shop" {
			http.Error(w, "no org id", http.StatusUnauthorized)
			return
		}
		queries.ServeHTTP(w, r)
	}))
	defer frontend.Close()
	mimir := storeService("mimir", "http-metrics", map[string]string{"app.kubernetes.io/name": "mimir", "app.kubernetes.io/component": "query-frontend"})
	cluster.Create(t, mimir)
	network.Expose(t, cluster, mimir, "http-metrics", frontend.URL)
	tenant := filepath.Join(t.TempDir(), "tenant")
	rig.Must(t, os.WriteFile(tenant, []byte("shop\n"), 0o600))
	awaitChoice(cluster.Config, prom.Options{TenantFile: tenant}, "service/monitoring/mimir:9090/prometheus", 1)
	awaitChoice(cluster.Config, prom.Options{}, "service/monitoring/stack:9090", 0)

	if _, err := find(cluster.Config, prom.Options{BearerTokenFile: tenant}); err == nil || !strings.Contains(err.Error(), "need --prometheus URL") {
		t.Errorf("with a token that the API server would drop: %v", err)
	}

	// A user with rights in one namespace needs only to list its Services, and to get their proxy.
	user := rest.CopyConfig(cluster.Config)
	user.Impersonate.UserName = "developer"
	_, err = find(user, prom.Options{})
	wantErrorSaying(t, err, locate.ErrNotFound, "forbidden")
	grantToDeveloper(t, cluster, "list", "services")
	rig.Eventually(t, func() error {
		_, err := find(user, prom.Options{})
		return expect(strings.Contains(fmt.Sprint(err), "services/proxy"), "without the right to the proxy: %v", err)
	})
	grantToDeveloper(t, cluster, "get", "services/proxy")
	awaitChoice(user, prom.Options{}, "service/monitoring/stack:9090", 0)
}

func checkCommandsReachTheStore(t *testing.T, cluster *rig.Cluster) {
	t.Helper()
	cluster.Create(t, rig.Deployment("default", "web", 1), rig.HPA("default", "web", rig.CPUMetric(60)))
	replayed := cluster.Foresail(t, "backtest", "hpa/web", "--since=1d", "--prometheus-timeout=1m", "-o=json")
	if !json.Valid([]byte(replayed.OK(t))) || !strings.Contains(replayed.Stderr, "using service/monitoring/stack:9090 (kube-prometheus-stack)") {
		t.Errorf("with no --prometheus: %+v", replayed)
	}
	for address, want := range map[string]string{
		"service/monitoring/stack:9090": "it answers from here",
		"service/monitoring/typo:9090":  `"typo" not found`,
		"service/stack":                 "service/NAMESPACE/NAME:PORT",
	} {
		if result := cluster.Foresail(t, "doctor", "--prometheus", address); !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("doctor with %s does not say %q: %+v", address, want, result)
		}
	}
}

func grantToDeveloper(t *testing.T, cluster *rig.Cluster, verb, resource string) {
	t.Helper()
	rig.Must(t, cluster.Apply(t.Context(), fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[1]s, namespace: monitoring}
rules: [{apiGroups: [""], resources: [%[2]s], verbs: [%[1]s]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[1]s, namespace: monitoring}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: developer}]
`, verb, resource)))
}
