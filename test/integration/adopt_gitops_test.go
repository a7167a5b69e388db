package integration

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/test/rig"
)

const (
	exampleChart = "../../manifests/examples/gitops/chart"
	plainHPA     = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 50
`
)

func TestAdoptThroughTheHelmSnippet(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o := newOperator(t, sharedCluster(t))
	o.deploy(2, 1.2)
	commit := func(mode string) {
		o.run("helm", "upgrade", "--install", "web", exampleChart, "--disable-openapi-validation", "--values", o.save("foresail: {mode: "+mode+"}"))
	}
	commit("off")
	original := o.hpa()
	o.wantOutput(o.foresail("adopt", "hpa/web", "--apply"), 3, "Helm (web) manages it", "+        name: desired-replicas", "+kind: ScalingPolicy")
	o.wantRestored(original)

	commit("shadow")
	o.awaitMode(v1alpha1.Shadow)
	o.wantRestored(original)
	commit("live")
	o.awaitMode(v1alpha1.Live)
	o.wantOutput(o.foresail("release", "hpa/web"), 3, "Helm (web) manages it", "-        name: desired-replicas")

	commit("shadow")
	o.wantRestored(original)
	commit("live")
	o.wantOutput(o.foresail("release", "hpa/web", "--force"), 0, "released", "until the change is committed")
	o.wantRestored(original)
	commit("off")
	if err := o.cluster.Refresh(t.Context(), rig.Policy(o.namespace, "web")); !apierrors.IsNotFound(err) {
		t.Errorf("off left the policy: %v", err)
	}
}

func TestAdoptAndTheHelmSnippetAgree(t *testing.T) {
	t.Parallel()
	o := operator{T: t, cluster: &rig.Cluster{}, namespace: "shop"}
	read := func(text string) manifest.Pair {
		pair, err := manifest.ReadPair(o.save(text))
		rig.Must(t, err)
		pair.HPA.Annotations = nil
		return pair
	}
	for _, autoscaling := range []string{
		"{targetCPUUtilizationPercentage: 60}",
		"{targetCPUUtilizationPercentage: 90}",
		"{behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}",
		"{behavior: {scaleDown: {stabilizationWindowSeconds: 45}}}",
		"{behavior: {scaleUp: {selectPolicy: Min}, scaleDown: {selectPolicy: Min}}}",
		"{otherMetrics: [{type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: 1k}}}]}",
	} {
		values := o.save("autoscaling: " + autoscaling)
		off := o.run("helm", "template", "web", exampleChart, "--values", values)
		live := o.run("helm", "template", "web", exampleChart, "--values", values, "--set", "foresail.mode=live")
		const limitAtRequest = "\n---\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: [{resources: {limits: {cpu: 1}}}]}}}"
		adopted := rig.Foresail(t, "adopt", "-f", o.save(off+limitAtRequest)).OK(t)
		released := rig.Foresail(t, "release", "-f", o.save(live)).OK(t)
		if diff := cmp.Diff(read(adopted), read(live)) + cmp.Diff(read(off).HPA, read(released).HPA); diff != "" {
			t.Errorf("with %s:\n%s", autoscaling, diff)
		}
	}
	o.wantOutput(o.cluster.Run(t, "helm", "template", exampleChart, "--set", "foresail.mode=on"), 1, "want off, shadow or live")
	o.wantOutput(o.cluster.Run(t, "helm", "template", exampleChart, "--set", "foresail.mode=live,foresail.guard=50"), 1, "no lower than")
}

func TestAdoptionIsUndoneByRevertingTheCommit(t *testing.T) {
	t.Parallel()
	v1 := strings.Replace(plainHPA, "/v2", "/v1", 1) + "  targetCPUUtilizationPercentage: 60\n"
	for name, test := range map[string]struct {
		original   string
		serverSide bool
	}{
		"client-side":    {plainHPA, false},
		"server-side":    {plainHPA, true},
		"v1 client-side": {v1, false},
		"v1 server-side": {v1, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, sharedCluster(t))
			commit := func(text string) { o.apply(o.save(text), "--server-side="+strconv.FormatBool(test.serverSide)) }
			commit(test.original)
			original := o.hpa()
			converted := o.foresail("adopt", "--convert", "-f", o.save(test.original)).OK(t)
			commit(converted)
			o.wantRestored(original)
			commit(o.foresail("adopt", "-f", o.save(converted)).OK(t))
			if hpa.MetricFor(&o.hpa().Spec, rig.Policy(o.namespace, "web")) == nil {
				t.Fatal("the commit did not adopt the HPA")
			}
			commit(converted)
			o.wantRestored(original)
		})
	}
}

// This is why adopt advises converting first: through v1, the new metric is an annotation that the manifest never had.
func TestAdoptionOutlivesARevertToV1UntilReleased(t *testing.T) {
	t.Parallel()
	o := newOperator(t, sharedCluster(t))
	v1 := o.save(strings.Replace(plainHPA, "/v2", "/v1", 1) + "  targetCPUUtilizationPercentage: 60\n")
	o.apply(v1)
	original := o.hpa()
	adopted := o.foresail("adopt", "-f", v1)
	o.wantOutput(adopted, 0, "--convert")
	o.apply(o.save(adopted.Stdout))
	o.apply(v1)
	o.wantOutput(o.foresail("release", "hpa/web"), 0, "released")
	o.wantRestored(original)
}

func TestAdoptReadsWhatKubectlPrints(t *testing.T) {
	t.Parallel()
	o := newOperator(t, sharedCluster(t))
	original := rig.HPA(o.namespace, "web", memoryAt(80), rig.CPUMetric(60))
	original.Spec.Behavior = rig.FastBehavior(45)
	o.cluster.Create(t, original)
	for _, get := range [][]string{
		{"get", "hpa", "-o", "yaml"},
		{"get", "hpa", "web", "-o", "json", "--show-managed-fields"},
		{"get", "horizontalpodautoscalers.v1.autoscaling", "web", "-o", "yaml"},
		{"get", "--raw", "/apis/autoscaling/v2/namespaces/" + o.namespace + "/horizontalpodautoscalers"},
	} {
		adopted := o.save(o.foresail("adopt", "-f", o.save(o.run("kubectl", get...))).OK(t))
		o.apply(adopted, "--dry-run=server")
		pair, err := manifest.ReadPair(o.save(o.foresail("release", "-f", adopted).OK(t)))
		rig.Must(t, err)
		if diff := cmp.Diff(original.Spec, pair.HPA.Spec); diff != "" {
			t.Errorf("kubectl %v:\n%s", get, diff)
		}
	}
}
