package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/test/rig"
)

// operator runs the CLI in one namespace, whose workload and HPA are called web.
type operator struct {
	*testing.T
	cluster   *rig.Cluster
	namespace string
}

func newOperator(t *testing.T, cluster *rig.Cluster) operator {
	return operator{t, cluster, cluster.Namespace(t)}
}

func (o operator) foresail(args ...string) rig.Result {
	o.Helper()
	return o.cluster.Foresail(o.T, append(args, "-n", o.namespace)...)
}

func (o operator) run(program string, args ...string) string {
	o.Helper()
	return o.cluster.Run(o.T, program, append(args, "-n", o.namespace)...).OK(o.T)
}

// apply does without the OpenAPI schema, which takes a busy server longer to build than kubectl waits.
func (o operator) apply(path string, flags ...string) {
	o.Helper()
	o.run("kubectl", append([]string{"apply", "--validate=false", "--openapi-patch=false", "-f", path}, flags...)...)
}

// awaitOutput is for commands that report on a policy, whose value can lapse for a moment on a busy machine.
func (o operator) awaitOutput(args []string, code int, phrases ...string) (printed string) {
	o.Helper()
	rig.Eventually(o.T, func() error {
		result := o.foresail(args...)
		printed = result.Stdout
		return checkOutput(result, code, phrases)
	})
	return printed
}

func (o operator) deploy(replicas int32, load float64) *rig.Workload {
	o.cluster.Workload(o.namespace, "web").SetLoad(load)
	return o.cluster.Deploy(o.T, rig.Deployment(o.namespace, "web", replicas))
}

func (o operator) hpa() *autoscalingv2.HorizontalPodAutoscaler {
	o.Helper()
	autoscaler := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "web"}}
	rig.Must(o.T, o.cluster.Refresh(o.Context(), autoscaler))
	return autoscaler
}

func (o operator) wantRestored(original *autoscalingv2.HorizontalPodAutoscaler) {
	o.Helper()
	got := o.hpa()
	if diff := cmp.Diff(original.Spec, got.Spec); diff != "" || got.Annotations[v1alpha1.AdoptionAnnotation] != "" {
		o.Fatalf("the HPA has annotations %v, and is not as it was (-want +got):\n%s", got.Annotations, diff)
	}
}

func (o operator) awaitPolicy(check func(*v1alpha1.ScalingPolicyStatus) bool) {
	o.Helper()
	rig.Eventually(o.T, func() error {
		policy := rig.Policy(o.namespace, "web")
		if err := o.cluster.Refresh(o.Context(), policy); err != nil || check(&policy.Status) {
			return err
		}
		return fmt.Errorf("the status is %+v", policy.Status)
	})
}

func (o operator) awaitMode(mode v1alpha1.Mode) {
	o.Helper()
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.Mode == mode && status.DesiredReplicas != nil
	})
}

func (o operator) save(text string) string {
	path := filepath.Join(o.TempDir(), "web.yaml")
	rig.Must(o.T, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// wantOutput checks a command's exit code, and that it printed each phrase.
func (o operator) wantOutput(result rig.Result, code int, phrases ...string) {
	o.Helper()
	rig.Must(o.T, checkOutput(result, code, phrases))
}

func checkOutput(result rig.Result, code int, phrases []string) error {
	printed := result.Stdout + result.Stderr
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, phrase := range phrases {
		if result.Code != code || !strings.Contains(squeeze(printed), squeeze(phrase)) {
			return fmt.Errorf("want exit code %d and %q; got %d:\n%s", code, phrase, result.Code, printed)
		}
	}
	return nil
}

func cliJSON[T any](o operator, args ...string) (printed T) {
	o.Helper()
	rig.Must(o.T, json.Unmarshal([]byte(o.foresail(append(args, "-o", "json")...).OK(o.T)), &printed))
	return printed
}

func memoryAt(percent int32) autoscalingv2.MetricSpec {
	metric := rig.CPUMetric(percent)
	metric.Resource.Name = corev1.ResourceMemory
	return metric
}

func TestAdoptAndReleaseKeepWhatTheUserSet(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	for name, shape := range map[string]func(*autoscalingv2.HorizontalPodAutoscalerSpec){
		"no behavior": func(*autoscalingv2.HorizontalPodAutoscalerSpec) {},
		"own window":  func(spec *autoscalingv2.HorizontalPodAutoscalerSpec) { spec.Behavior = rig.FastBehavior(45) },
		"empty behavior": func(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
			spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{}
		},
		"memory too": func(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
			spec.Metrics = append(spec.Metrics, memoryAt(80))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, sharedCluster(t))
			o.deploy(2, 1.2)
			original := rig.HPA(o.namespace, "web", rig.CPUMetric(60))
			shape(&original.Spec)
			o.cluster.Create(t, original)

			printed := o.foresail("adopt", "hpa/web").OK(t)
			o.wantRestored(original)
			o.wantOutput(o.foresail("adopt", "hpa/web", "--apply"), 0, "adopted")
			adopted := o.hpa()
			o.apply(o.save(printed))
			o.wantOutput(o.foresail("adopt", "hpa/web", "--apply"), 0, "unchanged")
			if diff := cmp.Diff(adopted.Spec, o.hpa().Spec); diff != "" {
				t.Fatalf("applying what was printed, or adopting twice, changed the HPA:\n%s", diff)
			}
			o.awaitMode(v1alpha1.Live)

			o.cluster.Update(t, adopted, func() { adopted.Spec.MaxReplicas = 77 })
			o.wantOutput(o.foresail("release", "hpa/web", "--dry-run"), 0, "-        name: desired-replicas", "dry run")
			o.wantOutput(o.foresail("release", "hpa/web"), 0, "released")
			original.Spec.MaxReplicas = 77
			o.wantRestored(original)
		})
	}
}

func TestAdoptLeavesTheHPAAloneUntilThereIsAValue(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o := newOperator(t, sharedCluster(t))
	original := rig.HPA(o.namespace, "web", rig.CPUMetric(60))
	o.cluster.Create(t, original)
	o.wantOutput(o.foresail("adopt", "hpa/web", "--apply", "--timeout=3s"), 1, "the HPA is unchanged", "not serving a value")
	o.wantRestored(original)
	o.wantOutput(o.foresail("adopt", "hpa/api"), 1, `"api" not found`)
}

func TestAdoptSetsTheGuardByTheRunningPods(t *testing.T) {
	t.Parallel()
	o := newOperator(t, sharedCluster(t))
	// The limit is in no template: admission adds it, as it does a sidecar.
	o.cluster.Create(t, &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: "cpu"},
		Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Default: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		}},
	})
	o.deploy(1, 0.7)
	o.cluster.Create(t, rig.HPA(o.namespace, "web", rig.CPUMetric(76)))
	if change := cliJSON[adopt.Result](o, "adopt", "hpa/web").HPAs[0]; change.Guard != "88%" || len(change.Notes) > 0 {
		t.Errorf("with no limit the guard would be 95%%; got %+v", change)
	}
}

func TestAdoptWorksForANamespaceAdmin(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o := newOperator(t, sharedCluster(t))
	o.deploy(2, 1.2)
	name := metav1.ObjectMeta{Namespace: o.namespace, Name: "tenant"}
	original := rig.HPA(o.namespace, "web", rig.CPUMetric(60))
	o.cluster.Create(t, original, &corev1.ServiceAccount{ObjectMeta: name},
		&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{"autoscaling", "foresail.dev"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "create", "patch"},
		}}},
		&rbacv1.RoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: o.namespace, Name: name.Name}},
		})
	as := "--as=system:serviceaccount:" + o.namespace + ":tenant"
	o.wantOutput(o.foresail("adopt", "hpa/web", "--apply", as), 0, "adopted", "limits are unknown")
	o.awaitMode(v1alpha1.Live)
	o.awaitOutput([]string{"doctor", as}, 0, "SKIP  adapter", "policy "+o.namespace+"/web")
	o.wantOutput(o.foresail("release", "hpa/web", as), 0, "released")
	o.wantRestored(original)
}

func TestReleaseNeedsNeitherTheAdapterNorItsCRDs(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	adapter := cluster.NewAdapter(t, rig.AdapterOptions{})
	operators := []operator{newOperator(t, cluster), newOperator(t, cluster), newOperator(t, cluster)}
	original := rig.HPA("", "web", rig.CPUMetric(60))
	for _, o := range operators {
		o.deploy(2, 1.2)
		cluster.Create(t, rig.HPA(o.namespace, "web", rig.CPUMetric(60)))
		o.foresail("adopt", "hpa/web", "--apply").OK(t)
	}
	o := operators[0]
	o.wantOutput(cluster.Foresail(t, "pause", "-A"), 0, operators[1].namespace+" paused", operators[2].namespace+" paused")
	o.wantOutput(cluster.Foresail(t, "resume", "-A"), 0, operators[1].namespace+" resumed")
	o.wantOutput(cluster.Foresail(t, "reset", "-A"), 0, operators[2].namespace+" reset")
	o.wantOutput(cluster.Foresail(t, "status", "-A"), 0, operators[1].namespace, operators[2].namespace)

	adapter.Stop()
	o.wantOutput(o.foresail("doctor"), 2, "FAIL  APIService", "no namespace can be deleted")
	o.wantOutput(o.foresail("explain", "web"), 0, "no-value")
	o.wantOutput(o.foresail("release", "hpa/web"), 0, "released")
	o.wantOutput(o.foresail("doctor", "--uninstall"), 2, "FAIL  hpa "+operators[1].namespace+"/web")

	o.run("kubectl", "delete", "crd", "scalingpolicies.foresail.dev")
	cluster.Foresail(t, "release", "-A").OK(t)
	for _, o := range operators {
		o.wantRestored(original)
	}
	o.wantOutput(o.foresail("doctor", "--uninstall"), 0, "none of 3 reads")
	o.wantOutput(o.foresail("status"), 1, "install Foresail")
}

func TestAdoptBesideAnotherProvider(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	o := newOperator(t, cluster)
	web := o.deploy(2, 1.2)
	original := rig.HPA(o.namespace, "web", rig.CPUMetric(60))
	cluster.Create(t, original)
	o.wantOutput(o.foresail("adopt", "hpa/web", "--apply"), 1, "no APIService")

	const relay = "foresail-desired-replicas"
	cluster.ServeExternalMetrics(t, func(_, metric string, selector labels.Set) ([]int, error) {
		if metric != relay || selector["policy"] != "web" {
			return nil, errors.New("no such series")
		}
		return []int{5}, nil
	})
	if err := cluster.Refresh(t.Context(), rig.Policy(o.namespace, "web")); !apierrors.IsNotFound(err) {
		t.Fatalf("a refused adoption left a policy: %v", err)
	}
	o.foresail("adopt", "hpa/web", "--apply", "--relay", relay).OK(t)
	rig.Eventually(t, web.Between(t.Context(), 5, 5))
	o.wantOutput(o.foresail("doctor", "--uninstall"), 2, "still reads")
	cluster.Foresail(t, "release", "-A").OK(t)
	o.wantRestored(original)
}

func TestAdoptRewritesAFileInItsOwnEncoding(t *testing.T) {
	t.Parallel()
	o := operator{T: t}
	original := "\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll(plainHPA, "\n", "\r\n"), ""), "\x00") + "\x00"
	path := o.save(original)
	o.wantOutput(rig.Foresail(t, "adopt", "-f", path, "--in-place"), 0, "hpa/web adopted")
	o.wantOutput(rig.Foresail(t, "adopt", "-f", path), 0, "name: desired-replicas", "already reads")
	o.wantOutput(rig.Foresail(t, "release", "-f", path, "--in-place"), 0, "hpa/web released")
	if got, err := os.ReadFile(path); err != nil || string(got) != original {
		t.Errorf("got %q, %v", got, err)
	}
	o.wantOutput(rig.Foresail(t, "adopt", "-f", exampleChart+"/templates/hpa.yaml"), 1, "unrendered Helm template", "docs/gitops.md")
	o.wantOutput(rig.Foresail(t, "adopt", "deployment/web"), 1, "write hpa/NAME")
	o.wantOutput(rig.Foresail(t, "release"), 1, "name an HPA")
}
