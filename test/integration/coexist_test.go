package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

const coexistenceExamples = manifestsDir + "examples/coexistence/"

// The other provider is a stand-in that runs the examples' own queries on a real Prometheus, which scrapes the real adapter.
func TestCoexistsWithAnotherProvider(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{NoCRDs: true})
	keda, adapterRule := readKEDAExample(t), readPrometheusAdapterRule(t)
	var scraper atomic.Pointer[rig.Prometheus]
	cluster.ServeExternalMetrics(t, func(namespace, metric string, selector labels.Set) ([]int, error) {
		if metric != adapterRule.Name.As || scraper.Load() == nil {
			return nil, fmt.Errorf("no metric %q", metric)
		}
		return queryInts(t, scraper.Load(), adapterRule.query(namespace, selector))
	})
	theirs := getAPIService(t, cluster)

	refusal := helmRelease(t, cluster, "--set=apiService.create=true")
	if refusal.Code == 0 || !strings.Contains(refusal.Stderr, "kube-system/other-provider already serves") {
		t.Fatalf("Helm did not refuse by name: %+v", refusal)
	}
	cluster.Run(t, "kubectl", "apply", "-f", manifestsDir+"install.yaml").OK(t)
	if result := cluster.Run(t, "kubectl", "create", "-f", manifestsDir+"apiservice.yaml"); !strings.Contains(result.Stderr, "AlreadyExists") {
		t.Fatalf("kubectl did not refuse: %+v", result)
	}
	for _, patch := range []string{`{"spec":{"caBundle":"eA=="}}`, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Node","name":"x","uid":"x"}]}}`} {
		rig.Eventually(t, func() error { return wantRefusal(tryPatchAsAdapter(t, cluster, patch), "another provider's") })
	}
	adapter := startAsInstalled(t, cluster, rig.AdapterOptions{NoAPIService: true, Prometheus: sharedPrometheus(t)})
	prometheus := scrapeAsTheServiceMonitorDoes(t, cluster, adapter)
	scraper.Store(prometheus)

	cluster.Run(t, "kubectl", "create", "namespace", "shop").OK(t)
	web := cluster.Deploy(t, rig.Deployment("shop", "web", 2))
	web.SetLoad(1)
	cluster.Create(t, rig.HPA("shop", "web", rig.CPUMetric(70)), rig.Policy("shop", "web"))
	awaitMode := func(mode v1alpha1.Mode) {
		cluster.Run(t, "kubectl", "-n", "shop", "wait", "scalingpolicy/web", "--for=jsonpath={.status.mode}="+string(mode), "--timeout=3m").OK(t)
	}
	awaitMode(v1alpha1.Shadow)
	queries := []string{keda.query, adapterRule.query("shop", labels.Set{"policy": "web"})}
	rig.Eventually(t, func() error {
		// Both replicas export 2, so a sum would give 4.
		return errors.Join(wantInts(t, prometheus, "foresail_desired_replicas", 2, 2), wantInts(t, prometheus, queries[0], 2), wantInts(t, prometheus, queries[1], 2))
	})
	rig.Must(t, wantInts(t, prometheus, adapterRule.query("default", labels.Set{"policy": "web"})))
	rig.Must(t, wantInts(t, prometheus, "count("+adapterRule.SeriesQuery+")", 2))

	cluster.Run(t, "kubectl", "-n", "shop", "apply", "-f", coexistenceExamples+"prometheus-adapter.yaml").OK(t)
	awaitMode(v1alpha1.Live)
	// With the guard off, only the relayed value can scale up.
	hpa := rig.HPA("shop", "web")
	cluster.Update(t, hpa, func() { hpa.Spec.Metrics = hpa.Spec.Metrics[:1] })
	web.SetLoad(4)
	rig.Eventually(t, web.Between(t.Context(), 5, 20))
	cluster.Create(t, rig.Policy("shop", "orphan")) // so that there is a problem to export
	queued := newSubject(t, cluster)                // and a queue's figures
	queued.withQueue(sharedPrometheus(t)).setArrivals(consumerRate)
	queued.start()
	checkMonitoringQueries(t, prometheus)

	// KEDA is not here to make its HPA, so this is the one that it would make.
	kedaHPA := rig.HPA("shop", keda.policy.Spec.HPA, rig.PolicyMetric("web"))
	kedaHPA.Spec.ScaleTargetRef.Name, kedaHPA.Spec.Metrics[0].External.Metric.Name = "web", "s0-prometheus"
	kedaHPA.Spec.Metrics[0].External.Metric.Selector.MatchLabels = map[string]string{"scaledobject.keda.sh/name": "web"}
	rig.Must(t, cluster.Client.Delete(t.Context(), hpa))
	cluster.Create(t, kedaHPA)
	policy := rig.Policy("shop", "web")
	cluster.Update(t, policy, func() { policy.Spec = keda.policy.Spec })
	cluster.Run(t, "kubectl", "-n", "shop", "wait", "scalingpolicy/web", "--for=condition=Ready", "--timeout=3m",
		fmt.Sprintf("--for=jsonpath={.status.observedGeneration}=%d", policy.Generation)).OK(t)
	awaitMode(v1alpha1.Live)

	// KEDA wakes a workload only for a trigger that has a value over 0, and the adapter cannot read a ScaledObject here.
	web.Scale(t, 0)
	rig.Eventually(t, func() error { return wantInts(t, prometheus, queries[0], 1) })

	// Replicas that cannot reach the API server are still scraped, but must stop exporting a value.
	for _, replica := range adapter.Replicas() {
		replica.CutOff()
	}
	rig.Eventually(t, func() error {
		return errors.Join(wantInts(t, prometheus, queries[0]), wantInts(t, prometheus, queries[1]), wantInts(t, prometheus, "count(foresail_leader)", 2))
	})

	cluster.Run(t, "kubectl", "delete", "-f", manifestsDir+"install.yaml", "-l", "app.kubernetes.io/component!=crd", "--wait=false").OK(t)
	if now := getAPIService(t, cluster); now.GetGeneration() != theirs.GetGeneration() || len(now.GetOwnerReferences()) > 0 || fmt.Sprint(now.Object["spec"]) != fmt.Sprint(theirs.Object["spec"]) {
		t.Errorf("the other provider's APIService was %v and is %v", theirs, now)
	}
}

// scrapeAsTheServiceMonitorDoes uses HTTPS, a service account's token and the CA in the adapter's Secret.
func scrapeAsTheServiceMonitorDoes(t *testing.T, cluster *rig.Cluster, adapter *rig.Adapter) *rig.Prometheus {
	t.Helper()
	cluster.Run(t, "kubectl", "create", "serviceaccount", "prometheus").OK(t)
	cluster.Run(t, "kubectl", "create", "clusterrolebinding", "prometheus", "--clusterrole=system:monitoring", "--serviceaccount=default:prometheus").OK(t)
	var secret corev1.Secret
	rig.Must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: rig.AdapterNamespace, Name: "foresail-tls"}, &secret))
	caFile := t.TempDir() + "/ca.crt"
	rig.Must(t, os.WriteFile(caFile, secret.Data["ca.crt"], 0o600))
	replicas := adapter.Replicas()
	return rig.NewPrometheus(t, rig.PrometheusOptions{Jobs: fmt.Sprintf(
		"- {job_name: foresail, scrape_interval: 3s, scheme: https, authorization: {credentials: %q}, tls_config: {ca_file: %q, server_name: %s}, static_configs: [{targets: [%q, %q]}]}",
		accountConfig(t, cluster, "default", "prometheus").BearerToken, caFile, adapterHost, replicas[0].Address, replicas[1].Address)})
}

// checkMonitoringQueries runs the dashboard's queries, and looks for each metric that it or an alert names.
func checkMonitoringQueries(t *testing.T, prometheus *rig.Prometheus) {
	t.Helper()
	dashboardFile, alertsFile := readManifest(t, chartDir+"/files/dashboard.json"), readManifest(t, chartDir+"/files/alerts.yaml")
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	rig.Must(t, json.Unmarshal([]byte(dashboardFile), &dashboard))
	variables := strings.NewReplacer("$namespace", ".*", "$policy", ".*", "$__rate_interval", "1m", "$core_price", "0.04", "$memory_price", "0.004")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			_, err := prometheus.Query(t.Context(), variables.Replace(target.Expr))
			rig.Must(t, err)
		}
	}
	names := regexp.MustCompile(`foresail_[a-z_]+`).FindAllString(dashboardFile+alertsFile, -1)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rig.Eventually(t, func() error { return wantInts(t, prometheus, "group("+name+")", 1) })
	}
}

func readManifest(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(content)
}

type kedaExample struct {
	policy v1alpha1.ScalingPolicy
	query  string
}

func readKEDAExample(t *testing.T) (example kedaExample) {
	t.Helper()
	policy, scaled, _ := strings.Cut(readManifest(t, coexistenceExamples+"keda.yaml"), "\n---\n")
	var scaledObject struct {
		Spec struct {
			Triggers []struct {
				Metadata struct{ Query, Threshold, IgnoreNullValues string }
			}
		}
	}
	rig.Must(t, errors.Join(yaml.UnmarshalStrict([]byte(policy), &example.policy), yaml.Unmarshal([]byte(scaled), &scaledObject)))
	trigger := scaledObject.Spec.Triggers[0].Metadata
	if trigger.Threshold != "1" || trigger.IgnoreNullValues != "false" {
		t.Fatalf("the trigger %+v would scale the value, or read a missing one as 0", trigger)
	}
	example.query = trigger.Query
	return example
}

type prometheusAdapterRule struct {
	SeriesQuery, MetricsQuery string
	Name                      struct{ As string }
	Resources                 struct {
		Overrides map[string]struct{ Resource string }
	}
}

func readPrometheusAdapterRule(t *testing.T) prometheusAdapterRule {
	t.Helper()
	var values struct {
		Rules struct{ External []prometheusAdapterRule }
	}
	rig.Must(t, yaml.Unmarshal([]byte(readManifest(t, coexistenceExamples+"prometheus-adapter-values.yaml")), &values))
	return values.Rules.External[0]
}

// query fills in the template as prometheus-adapter does: the HPA's selector, and its namespace under the label that the rule maps.
func (r prometheusAdapterRule) query(namespace string, selector labels.Set) string {
	var matchers []string
	for label, value := range selector {
		matchers = append(matchers, fmt.Sprintf("%s=%q", label, value))
	}
	for label, override := range r.Resources.Overrides {
		if override.Resource == "namespace" {
			matchers = append(matchers, fmt.Sprintf("%s=%q", label, namespace))
		}
	}
	series, _, _ := strings.Cut(r.SeriesQuery, "{")
	var query strings.Builder
	fields := struct{ Series, LabelMatchers string }{series, strings.Join(matchers, ",")}
	if err := template.Must(template.New("").Delims("<<", ">>").Parse(r.MetricsQuery)).Execute(&query, fields); err != nil {
		panic(err)
	}
	return query.String()
}

func queryInts(t *testing.T, prometheus *rig.Prometheus, query string) (values []int, err error) {
	vector, err := prometheus.Query(t.Context(), query)
	for _, sample := range vector {
		values = append(values, int(sample.Value))
	}
	return values, err
}

func wantInts(t *testing.T, prometheus *rig.Prometheus, query string, want ...int) error {
	got, err := queryInts(t, prometheus, query)
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%s gave %v, want %v", query, got, want)
	}
	return err
}
