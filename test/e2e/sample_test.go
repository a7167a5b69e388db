//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

const (
	// Pods are tiny, so that every test's fit on two cores at once. Four requests a second fill one.
	podMilliCPU = 40
	requestWork = 10 * time.Millisecond
	// requestTimeout also bounds the requests in flight.
	requestTimeout = 5 * time.Second
	samplePort     = 8080
)

// sample is the Deployment and Service "web" in a namespace of their own, under a steady load.
type sample struct {
	*rig.Workload
	gap atomic.Int64 // between requests, in nanoseconds
	// answered and failed count requests as their sender sees them.
	answered, failed atomic.Int64
}

// deploySample returns once the pods are Ready. The load starts at 60% of what they request.
func deploySample(t *testing.T, replicas int32) *sample {
	t.Helper()
	deployment := sampleDeployment(t, replicas)
	cluster.Create(t, deployment)
	return startLoad(t, deployment, gapFor(0.6*float64(replicas)))
}

// sampleDeployment is yet to be created. Its namespace and Service exist.
func sampleDeployment(t *testing.T, replicas int32) *appsv1.Deployment {
	t.Helper()
	namespace := cluster.Namespace(t)
	deployment := rig.Deployment(namespace, "web", replicas)
	app := &deployment.Spec.Template.Spec.Containers[0]
	app.Image, app.ImagePullPolicy = loadImage(t, "test/sample"), corev1.PullNever
	app.Args = []string{"--work=" + requestWork.String()}
	app.Resources = corev1.ResourceRequirements{Requests: cpu(podMilliCPU), Limits: cpu(3 * podMilliCPU)}
	app.ReadinessProbe = &corev1.Probe{
		ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(samplePort)}},
		TimeoutSeconds: 5,
	}
	cluster.Create(t, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"},
		Spec:       corev1.ServiceSpec{Selector: deployment.Spec.Selector.MatchLabels, Ports: []corev1.ServicePort{{Port: samplePort}}},
	})
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Run(detached{t}, "kubectl", "-n", namespace, "describe", "hpa,scalingpolicies").Stdout)
		}
	})
	return deployment
}

// startLoad waits for a Deployment's pods, then sends a request after each gap until the test ends.
func startLoad(t *testing.T, deployment *appsv1.Deployment, gap time.Duration) *sample {
	t.Helper()
	s := &sample{Workload: cluster.Workload(deployment.Namespace, deployment.Name)}
	s.AwaitSettled(t)
	s.gap.Store(int64(gap))
	prometheus.Add(s.series("failed"), 0)
	var requests sync.WaitGroup
	requests.Go(func() { s.sendLoad(t.Context(), &requests) })
	t.Cleanup(requests.Wait)
	return s
}

func cpu(milli int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: *resource.NewMilliQuantity(milli, resource.DecimalSI)}
}

// setLoad sends requests that cost as much CPU as this many pods request. It must be above zero.
func (s *sample) setLoad(pods float64) { s.gap.Store(int64(gapFor(pods))) }

func gapFor(pods float64) time.Duration {
	return time.Duration(float64(requestWork) / (pods * podMilliCPU / 1000))
}

// sendLoad goes through the API server's Service proxy, which works on any cluster and picks a pod for each request.
func (s *sample) sendLoad(ctx context.Context, requests *sync.WaitGroup) {
	// Counting from when a request was due keeps the rate up on a busy machine.
	for due := time.Now(); ; due = due.Add(time.Duration(s.gap.Load())) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(due)):
		}
		requests.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			_, err := cluster.Clientset.CoreV1().Services(s.Namespace).ProxyGet("http", s.Name, fmt.Sprint(samplePort), "/", nil).DoRaw(ctx)
			s.count(err)
		})
	}
}

// count also exports the result, as a proxy in front of the service would.
func (s *sample) count(err error) {
	counter, result := &s.answered, "answered"
	if err != nil {
		counter, result = &s.failed, "failed"
	}
	counter.Add(1)
	prometheus.Add(s.series(result), 1)
}

func (s *sample) series(result string) string {
	return fmt.Sprintf(`requests_total{namespace=%q,result=%q}`, s.Namespace, result)
}

// awaitPolicy waits for the policy "web" to be Live with a value, and for its status to pass any further checks.
func (s *sample) awaitPolicy(t *testing.T, checks ...func(v1alpha1.ScalingPolicyStatus) error) {
	t.Helper()
	rig.Eventually(t, func() error {
		policy := rig.Policy(s.Namespace, s.Name)
		if err := cluster.Refresh(t.Context(), policy); err != nil {
			return err
		}
		if policy.Status.Mode != v1alpha1.Live {
			return fmt.Errorf("the policy's mode is %q", policy.Status.Mode)
		}
		for _, check := range checks {
			if err := check(policy.Status); err != nil {
				return err
			}
		}
		_, err := cluster.Value(t.Context(), s.Namespace, s.Name)
		return err
	})
}
