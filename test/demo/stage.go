package main

import (
	"context"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/hack/programs"
	"github.com/foresail-dev/foresail/test/rig"
)

const (
	namespace = metav1.NamespaceDefault
	// cpuTarget and scaleDownSeconds are the plain HPA's, and so Foresail's baseline.
	cpuTarget        = 60
	scaleDownSeconds = 300
	// startingPods is what the plain HPA settles on between bursts.
	startingPods = 3
	// maxPods keeps both fleets, saturated, within one core.
	maxPods = 16
	// podRequest is what a pod uses at its most, 25 requests a second, HTTP included.
	podRequest = "32m"
	podStart   = minute
)

// sampleFlags make small pods, so that two fleets fit on a laptop.
var sampleFlags = []string{"--work=1ms", "--cpu-limit=0.025", "--patience=250ms"}

// stage is everything that the demo runs.
type stage struct {
	cluster         *rig.Cluster
	plain, foresail *service
}

func (s *stage) start(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintln(out, "Building the adapter and the sample service")
	if _, err := programs.Build(ctx, "cmd/adapter"); err != nil {
		return err
	}
	sample, err := programs.Build(ctx, "test/sample")
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Starting etcd, kube-apiserver, kube-controller-manager and the adapter on loopback")
	if s.cluster, err = rig.StartCluster(ctx, rig.Options{TimeScale: speed}); err != nil {
		return err
	}
	if _, err := s.cluster.StartAdapter(ctx, rig.AdapterOptions{}); err != nil {
		return err
	}
	fmt.Fprintln(out, "Deploying the service twice")
	if s.plain, err = s.deploy(ctx, "plain", sample); err != nil {
		return err
	}
	if s.foresail, err = s.deploy(ctx, "foresail", sample); err != nil {
		return err
	}
	for _, service := range []*service{s.plain, s.foresail} {
		if err := rig.Poll(ctx, func() error { return service.workload.Settled(ctx) }); err != nil {
			return err
		}
	}
	return s.autoscale(ctx)
}

func (s *stage) stop() {
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

func (s *stage) deploy(ctx context.Context, name, sample string) (*service, error) {
	workload := s.cluster.Workload(namespace, name)
	workload.Script(func(pods *rig.Behavior) {
		pods.Command, pods.StartDelay = append([]string{sample}, sampleFlags...), podStart
	})
	deployment := rig.Deployment(namespace, name, startingPods)
	deployment.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse(podRequest)
	return newService(workload, s.cluster.Node), s.cluster.Client.Create(ctx, deployment)
}

// autoscale gives one copy a plain HPA, and the other what `foresail adopt` would make of it.
func (s *stage) autoscale(ctx context.Context) error {
	plain, adopted := rig.HPA(namespace, s.plain.workload.Name, rig.CPUMetric(cpuTarget)), rig.LiveHPA(namespace, s.foresail.workload.Name)
	plain.Spec.Behavior = rig.FastBehavior(scaleDownSeconds / speed)
	plain.Spec.MaxReplicas, adopted.Spec.MaxReplicas = maxPods, maxPods

	policy := rig.Policy(namespace, adopted.Name)
	policy.Spec.Baseline = &v1alpha1.Baseline{CPUUtilization: new(int32(cpuTarget)), ScaleDownSeconds: new(int32(scaleDownSeconds))}
	for _, object := range []client.Object{plain, adopted, policy} {
		if err := s.cluster.Client.Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
