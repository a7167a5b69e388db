package adapter

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	kubefake "k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/klog/v2"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsfake "k8s.io/metrics/pkg/client/clientset/versioned/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

func TestMain(m *testing.M) {
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(io.Discard, nil)))
	os.Exit(m.Run())
}

// fakeCluster is a fake API server on synctest's clock, so that these tests run the real periods in no time.
// test/integration has the real one.
type fakeCluster struct {
	*testing.T
	client.WithWatch
	kube *kubefake.Clientset

	mutex sync.Mutex
	// cores is each pod's use, by workload.
	cores map[string]float64
	// onGet, if set, can fail or delay a read.
	onGet func(context.Context, client.ObjectKey, client.Object) error
	// onSave, if set, can fail or delay a write of a checkpoint.
	onSave func(context.Context) error
	saves  map[string][]time.Time
	// flags are those of the replicas started from now on.
	flags []string
}

func inFakeCluster(t *testing.T, test func(*fakeCluster)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := &fakeCluster{T: t, kube: kubefake.NewSimpleClientset(), cores: map[string]float64{}, saves: map[string][]time.Time{}}
		kinds, err := newScheme()
		c.must(err)
		tracker := clienttesting.NewObjectTracker(kinds, serializer.NewCodecFactory(kinds).UniversalDecoder())
		c.WithWatch = fake.NewClientBuilder().WithScheme(kinds).WithObjectTracker(tracker).WithStatusSubresource(&v1alpha1.ScalingPolicy{}).Build()
		test(c)
	})
}

func (c *fakeCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *fakeCluster) locked(do func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	do()
}

func (*fakeCluster) IsWatchListSemanticsUnSupported() bool { return true }

// Watch sends metadata to those that ask for it, which the fake does not.
func (c *fakeCluster) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	events, err := c.WithWatch.Watch(ctx, list, options...)
	if _, partial := list.(*metav1.PartialObjectMetadataList); err != nil || !partial {
		return events, err
	}
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) {
		event.Object = meta.AsPartialObjectMetadata(event.Object.(client.Object))
		return event, true
	}), nil
}

func (c *fakeCluster) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	var intercept func(context.Context, client.ObjectKey, client.Object) error
	c.locked(func() { intercept = c.onGet })
	if intercept != nil {
		if err := intercept(ctx, key, into); err != nil {
			return err
		}
	}
	return c.WithWatch.Get(ctx, key, into, options...)
}

func (c *fakeCluster) noteSave(ctx context.Context, object client.Object) error {
	var intercept func(context.Context) error
	if _, saved := object.(*v1alpha1.PolicyCheckpoint); saved {
		c.locked(func() {
			c.saves[object.GetName()] = append(c.saves[object.GetName()], time.Now())
			intercept = c.onSave
		})
	}
	if intercept == nil {
		return nil
	}
	return intercept(ctx)
}

func (c *fakeCluster) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if err := c.noteSave(ctx, object); err != nil {
		return err
	}
	return c.WithWatch.Create(ctx, object, options...)
}

func (c *fakeCluster) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if err := c.noteSave(ctx, object); err != nil {
		return err
	}
	return c.WithWatch.Update(ctx, object, options...)
}

const testPods = 4

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "shop", Name: name, UID: types.UID(name + time.Now().String()), CreationTimestamp: metav1.Now(), Labels: map[string]string{"app": name},
	}
}

func cpuOf(cores float64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(int64(cores*1000), resource.DecimalSI)}
}

// deploy makes a Live policy whose four pods run at its baseline's target. Nothing scales them.
func (c *fakeCluster) deploy(name string) {
	objects := []client.Object{
		&appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(testPods)), Selector: &metav1.LabelSelector{MatchLabels: named(name).Labels}}},
		&autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: named(name), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: name}, MaxReplicas: 50,
			Metrics: []autoscalingv2.MetricSpec{{External: &autoscalingv2.ExternalMetricSource{
				Metric: autoscalingv2.MetricIdentifier{Name: v1alpha1.MetricName, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"policy": name}}},
				Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: new(resource.MustParse("1"))},
			}}},
		}},
		&v1alpha1.ScalingPolicy{ObjectMeta: named(name)},
	}
	hourAgo := metav1.NewTime(time.Now().Add(-time.Hour))
	for i := range testPods {
		pod := &corev1.Pod{ObjectMeta: named(name)}
		pod.Name, pod.CreationTimestamp = fmt.Sprint(name, i), hourAgo
		pod.Spec.Containers = []corev1.Container{{Name: "app", Resources: corev1.ResourceRequirements{Requests: cpuOf(1)}}}
		pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: hourAgo}}
		objects = append(objects, pod)
	}
	c.setCores(name, 0.7)
	for _, object := range objects {
		c.must(c.Create(c.Context(), object))
	}
}

func (c *fakeCluster) setCores(name string, cores float64) {
	c.locked(func() { c.cores[name] = cores })
}

func (c *fakeCluster) listUsage(clienttesting.Action) (bool, runtime.Object, error) {
	list := &metricsv1beta1.PodMetricsList{}
	c.locked(func() {
		for name, cores := range c.cores {
			for i := range testPods {
				usage := metricsv1beta1.PodMetrics{ObjectMeta: named(name), Timestamp: metav1.Now()}
				usage.Name, usage.Containers = fmt.Sprint(name, i), []metricsv1beta1.ContainerMetrics{{Name: "app", Usage: cpuOf(cores)}}
				list.Items = append(list.Items, usage)
			}
		}
	})
	return true, list, nil
}

type replica struct {
	*Adapter
	// stop is SIGTERM. The replica serves until the test ends.
	stop func()
}

func (c *fakeCluster) start(adjust ...func(*clients)) replica {
	var options Options
	flags := pflag.NewFlagSet("", pflag.PanicOnError)
	options.AddFlags(flags)
	c.must(flags.Parse(c.flags))
	options.Identity = randomIdentity()
	usage := &metricsfake.Clientset{}
	usage.AddReactor("list", "pods", c.listUsage)
	connected := clients{api: c, kube: c.kube, podMetrics: usage.MetricsV1beta1()}
	for _, apply := range adjust {
		apply(&connected)
	}
	started := newAdapter(connected, options)
	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	running.Go(func() { c.must(started.Run(ctx, c.Context())) })
	c.Cleanup(running.Wait)
	return replica{started, func() { cancel(); running.Wait() }}
}

// value is 0 if there is none.
func (r replica) value(name string) int {
	value, _ := r.DesiredReplicas("shop", name)
	return value.Replicas
}

func (c *fakeCluster) policy(name string) *v1alpha1.ScalingPolicy {
	c.Helper()
	var found v1alpha1.ScalingPolicy
	c.must(c.WithWatch.Get(c.Context(), client.ObjectKey{Namespace: "shop", Name: name}, &found))
	return &found
}

func (c *fakeCluster) edit(name string, change func(*v1alpha1.ScalingPolicy)) {
	c.Helper()
	edited := c.policy(name)
	change(edited)
	edited.Generation++
	c.must(c.Update(c.Context(), edited))
}

// events counts those with a reason, over all policies.
func (c *fakeCluster) events(reason string) (count int) {
	for _, action := range c.kube.Actions() {
		if created, ok := action.(clienttesting.CreateActionImpl); ok {
			if event, ok := created.Object.(*corev1.Event); ok && event.Reason == reason {
				count++
			}
		}
	}
	return count
}

func (c *fakeCluster) wantReason(name, kind, want string) {
	c.Helper()
	if got := meta.FindStatusCondition(c.policy(name).Status.Conditions, kind); got == nil || got.Reason != want {
		c.Errorf("%s has the %s condition %+v; want the reason %s", name, kind, got, want)
	}
}
