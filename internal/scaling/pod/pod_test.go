package pod

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	app   = "{name: app, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}"
	proxy = "{name: proxy, resources: {requests: {cpu: 250m}, limits: {cpu: 4}}}"
)

func templateOf(t *testing.T, spec string) *corev1.PodTemplateSpec {
	t.Helper()
	var template corev1.PodTemplateSpec
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &template.Spec); err != nil {
		t.Fatal(err)
	}
	return &template
}

func TestCapacityOfATemplate(t *testing.T) {
	const native = "initContainers: [{name: migrate}, {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 500m}}}], "
	for name, c := range map[string]struct {
		spec, only, worker string
		want               Capacity
		fault              string
	}{
		"a sidecar":         {spec: "containers: [" + proxy + "," + app + "]", want: Capacity{1.25, 2}},
		"a known worker":    {spec: "containers: [" + proxy + "," + app + "]", worker: "proxy", want: Capacity{1.25, 4}},
		"one container":     {spec: "containers: [" + proxy + "," + app + "]", only: "proxy", want: Capacity{0.25, 4}},
		"a native sidecar":  {spec: native + "containers: [" + app + "]", want: Capacity{1.5, 2}},
		"a limit alone":     {spec: "containers: [{name: app, resources: {limits: {cpu: 3}}}]", want: Capacity{3, 3}},
		"pod-level":         {spec: "resources: {requests: {cpu: 2}, limits: {cpu: 3}}, containers: [{name: app}]", want: Capacity{2, 3}},
		"no request":        {spec: "containers: [{name: log}," + app + "]", want: Capacity{1, 2}, fault: `container "log" has no CPU request`},
		"a request of 0":    {spec: "containers: [{name: log, resources: {requests: {cpu: 0}, limits: {cpu: 5}}}," + app + "]", want: Capacity{1, 2}},
		"0 in all":          {spec: "containers: [{name: app, resources: {requests: {cpu: 0}}}]", fault: `container "app" has a CPU request of 0`},
		"no such container": {spec: "containers: [" + app + "]", only: "web", fault: `the pods have no container named "web"`},
	} {
		got, err := CapacityOf(templateOf(t, c.spec), c.only, c.worker)
		if got != c.want || (err != nil) != (c.fault != "") || (err != nil && err.Error() != c.fault) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAPodIsFullAtItsRequestUnlessTheTargetOrTheLimitSaysOtherwise(t *testing.T) {
	for _, c := range []struct{ limit, target, want float64 }{{0, 0.6, 2}, {8, 0.9, 2}, {0, 1.8, 4}, {3, 1.8, 3}, {1.5, 0.6, 1.5}} {
		if got := (Capacity{Request: 2, Limit: c.limit}).Full(c.target); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestStartupIsAHighPercentileOfTheNewestPods(t *testing.T) {
	now := time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	readyFor := func(span, startup time.Duration, change func(*corev1.Pod)) Start {
		p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(now.Add(-span - startup)), CreationTimestamp: metav1.NewTime(now.Add(-span - startup))}}
		p.Status.Phase = corev1.PodRunning
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-span))}}
		change(p)
		return StartOf(p)
	}
	healthy := func(*corev1.Pod) {}
	starting := func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }
	restarted := func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}} }
	release := func(age, slowest time.Duration) (pods []Start) {
		for i := range startupSamples {
			pods = append(pods, readyFor(age, slowest-time.Duration(i)*time.Second, healthy))
		}
		return pods
	}
	var startup Startup
	for _, step := range []struct {
		name string
		pods []Start
		want time.Duration
	}{
		{"none Ready", []Start{readyFor(time.Hour, time.Minute, starting)}, 0},
		{"a restart and an old blip", []Start{readyFor(0, time.Minute, restarted), readyFor(0, time.Hour, healthy)}, 0},
		{"81 to 100 s", release(time.Hour, 100*time.Second), 98 * time.Second},
		{"the pods have gone", nil, 98 * time.Second},
		{"the same pods lose and regain readiness", release(55*time.Minute, 400*time.Second), 98 * time.Second},
		{"a faster release", release(time.Minute, 30*time.Second), 28 * time.Second},
	} {
		if got := startup.Measure(slices.Values(step.pods)); got != step.want {
			t.Errorf("%s: got %s; want %s", step.name, got, step.want)
		}
	}
}
