package signals

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

var (
	now        = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)
	usualRules = CPURules{Warmup: time.Minute, MaxAge: 150 * time.Second}
)

func cpuOf(amount string) corev1.ResourceList {
	if amount == "" {
		return nil
	}
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// measuredPod is a pod and what metrics-server says of it.
type measuredPod struct {
	corev1.Pod
	metrics metricsv1beta1.PodMetrics
}

type change func(*measuredPod)

// using is a pod that requests one core, took 30 s to start, and has been Ready for an hour.
func using(cores string, changes ...change) *measuredPod {
	p := &measuredPod{}
	p.Namespace, p.Labels, p.Status.Phase = "shop", map[string]string{"app": "web"}, corev1.PodRunning
	p.metrics.Timestamp, p.metrics.Window.Duration = metav1.NewTime(now.Add(-5*time.Second)), 15*time.Second
	for _, apply := range append([]change{withContainer("app", "1", cores), readyFor(time.Hour, 30*time.Second)}, changes...) {
		apply(p)
	}
	return p
}

func withContainer(name, request, used string) change {
	return func(p *measuredPod) {
		p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: name, Resources: corev1.ResourceRequirements{Requests: cpuOf(request)}})
		p.metrics.Containers = append(p.metrics.Containers, metricsv1beta1.ContainerMetrics{Name: name, Usage: cpuOf(used)})
	}
}

func readyFor(span, startup time.Duration) change {
	return func(p *measuredPod) {
		p.CreationTimestamp = metav1.NewTime(now.Add(-span - startup))
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-span))}}
	}
}

func starting(p *measuredPod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }
func stopping(p *measuredPod) { p.DeletionTimestamp = new(metav1.NewTime(now)) }
func finished(p *measuredPod) { p.Status.Phase = corev1.PodSucceeded }
func late(p *measuredPod)     { p.metrics.Timestamp = metav1.NewTime(now.Add(-10 * time.Minute)) }

func fleetOf(pods ...*measuredPod) *Fleet {
	workload := &Workload{Namespace: "shop", Replicas: len(pods), Selector: labels.SelectorFromSet(labels.Set{"app": "web"})}
	index, list := podIndex{}, &metricsv1beta1.PodMetricsList{}
	index.want(workload)
	for i, p := range pods {
		p.Name = fmt.Sprint("web-", i)
		p.metrics.ObjectMeta = p.ObjectMeta
		index.add(p.Namespace, trimPod(&p.Pod))
		list.Items = append(list.Items, p.metrics)
	}
	fleet := index.fleetOf(workload)
	batch{fleets: []*Fleet{fleet}}.deliver(list, nil)
	return fleet
}

func TestWhichPodsCountAsLoad(t *testing.T) {
	warming := readyFor(40*time.Second, time.Second)
	for name, c := range map[string]struct {
		others         []*measuredPod
		cores          float64
		cpuPods, ready int
		warming        bool
	}{
		"a peer":                       {[]*measuredPod{using("700m")}, 1.2, 2, 2, false},
		"starting, stopping, finished": {[]*measuredPod{using("3", starting), using("3", stopping), using("3", finished)}, 0.5, 1, 1, false},
		"another namespace":            {[]*measuredPod{using("3", func(p *measuredPod) { p.Namespace = "bank" })}, 0.5, 1, 1, false},
		"another app":                  {[]*measuredPod{using("3", func(p *measuredPod) { p.Labels["app"] = "cart" })}, 0.5, 1, 1, false},
		"measured before Ready":        {[]*measuredPod{using("3", readyFor(10*time.Second, time.Second))}, 0.5, 1, 2, false},
		"a late reading":               {[]*measuredPod{using("3", late)}, 0.5, 1, 2, false},
		"a negative reading":           {[]*measuredPod{using("-1")}, 0.5, 1, 2, false},
		"a container with no reading":  {[]*measuredPod{using("3", func(p *measuredPod) { p.metrics.Containers = nil })}, 0.5, 1, 2, false},
		"half warming, and burning":    {[]*measuredPod{using("3", warming)}, 1, 2, 2, true},
		"half warming, and idle":       {[]*measuredPod{using("100m", warming)}, 0.6, 2, 2, true},
		"a few warming":                {[]*measuredPod{using("500m"), using("500m"), using("100m", warming)}, 2, 4, 4, false},
	} {
		fleet := fleetOf(append(c.others, using("500m"))...)
		got, problem := fleet.Observe(fleet.workload, usualRules, now)
		if problem != nil {
			t.Fatalf("%s: %v", name, problem)
		}
		if math.Abs(*got.CPU-c.cores) > 1e-9 || got.CPUPods != c.cpuPods || got.Ready != c.ready || got.Warming != c.warming || !got.CPUTime.Equal(now.Add(-5*time.Second)) {
			t.Errorf("%s: got %v cores in %+v", name, *got.CPU, got)
		}
	}
}

func TestRequestsAreCountedAsTheHPACountsThem(t *testing.T) {
	asSidecar := func(p *measuredPod) {
		p.Spec.InitContainers, p.Spec.Containers = []corev1.Container{{Name: "migrate"}, p.Spec.Containers[1]}, p.Spec.Containers[:1]
		p.Spec.InitContainers[1].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	}
	limited := func(p *measuredPod) { p.Spec.Containers[0].Resources.Limits = cpuOf("2") }
	podLevel := func(p *measuredPod) {
		p.Spec.Resources = &corev1.ResourceRequirements{Requests: cpuOf("3"), Limits: cpuOf("4")}
	}
	proxy, bare := withContainer("proxy", "500m", "250m"), withContainer("proxy", "", "250m")
	for name, c := range map[string]struct {
		pod                   *measuredPod
		rules                 CPURules
		cores, request, limit float64
	}{
		"the whole pod":     {using("500m", proxy, limited), CPURules{}, 0.75, 1.5, 2.25},
		"one container":     {using("500m", bare, limited), CPURules{Container: "app"}, 0.5, 1, 2},
		"a native sidecar":  {using("500m", proxy, asSidecar), CPURules{}, 0.75, 1.5, 0},
		"a request of 0":    {using("500m", withContainer("proxy", "0", "250m")), CPURules{}, 0.75, 1, 0},
		"pod-level":         {using("500m", bare, podLevel), CPURules{}, 0.75, 3, 4},
		"a target in cores": {using("500m", bare), CPURules{RequestOptional: true}, 0.75, 0, 0},
	} {
		fleet := fleetOf(c.pod)
		c.rules.MaxAge = time.Minute
		got, problem := fleet.Observe(fleet.workload, c.rules, now)
		if problem != nil || *got.CPU != c.cores || got.CPURequest != c.request || got.CPULimit != c.limit {
			t.Errorf("%s: got %+v, %v", name, got, problem)
		}
	}
}

func TestMemoryRequestAndWindow(t *testing.T) {
	const mebibyte = 1 << 20
	memoryOf := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(amount)}
	}
	requests := func(p *measuredPod) {
		p.Spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("300Mi")
		p.Spec.Containers[1].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("50Mi")
		p.Spec.InitContainers = []corev1.Container{{Name: "migrate", Resources: corev1.ResourceRequirements{Requests: memoryOf("2Gi")}}}
	}
	podLevel := func(p *measuredPod) { p.Spec.Resources = &corev1.ResourceRequirements{Requests: memoryOf("1Gi")} }
	proxy := withContainer("proxy", "500m", "250m")
	for name, c := range map[string]struct {
		pod       *measuredPod
		container string
		mebibytes float64
	}{
		"none":          {using("1"), "", 0},
		"the whole pod": {using("1", proxy, requests), "", 350},
		"one container": {using("1", proxy, requests, podLevel), "app", 300},
		"pod-level":     {using("1", proxy, requests, podLevel), "", 1024},
	} {
		fleet := fleetOf(c.pod)
		got, problem := fleet.Observe(fleet.workload, CPURules{Container: c.container, MaxAge: time.Minute}, now)
		if problem != nil || got.MemoryRequest != c.mebibytes*mebibyte || got.CPUWindowSeconds != 15 {
			t.Errorf("%s: got %+v, %v", name, got, problem)
		}
	}
}

func TestTheLimitIsTheWorkersPlusWhatSidecarsUse(t *testing.T) {
	limits := func(app, sidecar string) change {
		return func(p *measuredPod) {
			p.Spec.Containers[0].Resources.Limits, p.Spec.Containers[1].Resources.Limits = cpuOf(app), cpuOf(sidecar)
		}
	}
	annotated := func(p *measuredPod) {
		p.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": "app"}
	}
	podLevel := func(p *measuredPod) { p.Spec.Resources = &corev1.ResourceRequirements{Limits: cpuOf("1100m")} }
	for name, c := range map[string]struct {
		pod  *measuredPod
		want float64
	}{
		"an idle sidecar":                  {using("1", withContainer("proxy", "100m", "20m"), limits("1", "2")), 1.02},
		"a sidecar at its limit, at night": {using("10m", withContainer("logs", "50m", "50m"), limits("1", "50m")), 1.05},
		"a worker that requests less":      {using("3", withContainer("proxy", "2", "100m"), limits("3", "8")), 3.1},
		"a worker that is named":           {using("1", withContainer("proxy", "2", "100m"), limits("1", "8"), annotated), 1.1},
		"a lower limit on the pod":         {using("500m", withContainer("proxy", "100m", "300m"), limits("1", "1"), podLevel), 1.1},
		"an unlimited worker":              {using("1", withContainer("proxy", "100m", "20m"), limits("0", "2")), 0},
	} {
		// A pod with no reading must not thin out the sidecars' share.
		unread := *c.pod
		unread.metrics.Containers = nil
		fleet := fleetOf(c.pod, &unread)
		got, problem := fleet.Observe(fleet.workload, usualRules, now)
		if problem != nil || math.Abs(got.CPULimit-c.want) > 1e-9 {
			t.Errorf("%s: the limit is %v, want %v; %v", name, got.CPULimit, c.want, problem)
		}
	}
}

func TestMissingCPUIsNotZero(t *testing.T) {
	down := fleetOf(using("1"))
	down.err = &url.Error{Op: "Get", URL: "https://api/pods?labelSelector=app+in+(neighbour)", Err: errors.New("connection refused")}
	for reason, c := range map[string]struct {
		fleet     *Fleet
		container string
	}{
		v1alpha1.ReasonNoReadings:         {fleetOf(using("1", starting)), ""},
		v1alpha1.ReasonStaleReadings:      {fleetOf(using("1", late)), ""},
		v1alpha1.ReasonNoCPURequest:       {fleetOf(using("1", withContainer("proxy", "", "1"))), ""},
		v1alpha1.ReasonContainerNotFound:  {fleetOf(using("1")), "server"},
		v1alpha1.ReasonMetricsUnavailable: {down, ""},
	} {
		rules := usualRules
		rules.Container = c.container
		got, problem := c.fleet.Observe(c.fleet.workload, rules, now)
		if got.CPU != nil || problem == nil || problem.Reason != reason || strings.Contains(problem.Message, "neighbour") {
			t.Errorf("%s: got %+v, %+v", reason, got, problem)
		}
	}
}

func TestRolloutsAreToldFromScaling(t *testing.T) {
	deployment := func(wanted, existing, updated int32, paused bool) bool {
		return trimDeployment(&appsv1.Deployment{
			Spec:   appsv1.DeploymentSpec{Replicas: &wanted, Paused: paused},
			Status: appsv1.DeploymentStatus{Replicas: existing, UpdatedReplicas: updated},
		}).rollout
	}
	statefulSet := func(revision string, updated, partition int32) bool {
		set := &appsv1.StatefulSet{Status: appsv1.StatefulSetStatus{CurrentRevision: "a", UpdateRevision: revision, UpdatedReplicas: updated}}
		set.Spec.Replicas, set.Spec.UpdateStrategy.RollingUpdate = new(int32(5)), &appsv1.RollingUpdateStatefulSetStrategy{Partition: &partition}
		return trimStatefulSet(set).rollout
	}
	revised := func(p *measuredPod) { p.Labels["rollouts-pod-template-hash"] = "b" }
	for name, c := range map[string]struct{ got, want bool }{
		"a surge":                  {deployment(4, 5, 1, false), true},
		"a scale-up":               {deployment(8, 4, 4, false), false},
		"a paused rollout":         {deployment(4, 5, 1, true), false},
		"a StatefulSet's update":   {statefulSet("b", 2, 0), true},
		"a StatefulSet's scale-up": {statefulSet("a", 2, 0), false},
		"a partition reached":      {statefulSet("b", 2, 3), false},
		"two revisions of a kind":  {fleetOf(using("1"), using("1", revised)).mixesRevisions(), true},
		"one revision of a kind":   {fleetOf(using("1", revised), using("1", revised)).mixesRevisions(), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: rollout is %v", name, c.got)
		}
	}
}

func TestOnlyNamespacesWithFewWorkloadsShareARequest(t *testing.T) {
	var fleets []*Fleet
	for namespace, count := range map[string]int{"large": 20, "also-large": 20, "small": 2, "also-small": 3} {
		for i := range count {
			fleets = append(fleets, &Fleet{workload: &Workload{Namespace: namespace}, pods: []*trimmedPod{{}}, narrowest: label{"app", fmt.Sprint("app-", i)}})
		}
	}
	got := map[string]int{}
	for _, one := range batchesOf(fleets) {
		got[one.namespace()] += len(one.fleets)
	}
	if want := map[string]int{"large": 20, "also-large": 20, metav1.NamespaceAll: 5}; !maps.Equal(got, want) {
		t.Errorf("the requests cover %v; want %v", got, want)
	}
}

func TestThousandWorkloadsTakeTenRequests(t *testing.T) {
	index := podIndex{}
	var workloads []*Workload
	for i := range 1000 {
		p := using("1")
		p.Namespace, p.Labels = fmt.Sprint("team-", i/100), map[string]string{"app": fmt.Sprint("app-", i), "a-chart": "common"}
		workloads = append(workloads, &Workload{Namespace: p.Namespace, Selector: labels.SelectorFromSet(p.Labels)})
		index.want(workloads[i])
	}
	var fleets []*Fleet
	for i, workload := range workloads {
		p := using("1")
		p.Labels = map[string]string{"app": fmt.Sprint("app-", i), "a-chart": "common"}
		index.add(workload.Namespace, trimPod(&p.Pod))
	}
	for _, workload := range workloads {
		fleets = append(fleets, index.fleetOf(workload))
	}
	batches := batchesOf(fleets)
	if len(batches) != 10 {
		t.Fatalf("%d requests", len(batches))
	}
	for _, one := range batches {
		selector, err := labels.Parse(one.selector)
		if err != nil || one.namespace() == metav1.NamespaceAll || len(one.fleets) != 100 {
			t.Fatalf("%d fleets in %q by %s: %v", len(one.fleets), one.namespace(), one.selector, err)
		}
		for _, fleet := range one.fleets {
			if len(fleet.pods) != 1 || !selector.Matches(fleet.pods[0].labels) {
				t.Fatalf("%s misses the pods of %s", one.selector, fleet.workload.Selector)
			}
		}
	}
}
