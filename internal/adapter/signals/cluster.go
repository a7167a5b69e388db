package signals

import (
	"context"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned/typed/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/adapter/mirror"
)

// Cluster reads workloads, pods and their CPU. It is safe for concurrent use.
type Cluster struct {
	api     client.Client
	metrics metricsclient.PodMetricsesGetter

	pods                      *mirror.Mirror[trimmedPod]
	deployments, statefulSets *mirror.Mirror[Workload]
	// replicaSets starts on first use: a cluster has many, and an HPA seldom targets one.
	replicaSets func() *mirror.Mirror[Workload]
}

// Watch follows the cluster until ctx ends.
func Watch(ctx context.Context, api client.WithWatch, metrics metricsclient.PodMetricsesGetter) *Cluster {
	return &Cluster{
		api: api, metrics: metrics,
		pods: mirror.Start(ctx, api, mirror.Kind[*corev1.Pod, trimmedPod]{
			Object: &corev1.Pod{}, List: &corev1.PodList{}, Trim: trimPod}),
		deployments: mirror.Start(ctx, api, mirror.Kind[*appsv1.Deployment, Workload]{
			Object: &appsv1.Deployment{}, List: &appsv1.DeploymentList{}, Trim: trimDeployment}),
		statefulSets: mirror.Start(ctx, api, mirror.Kind[*appsv1.StatefulSet, Workload]{
			Object: &appsv1.StatefulSet{}, List: &appsv1.StatefulSetList{}, Trim: trimStatefulSet}),
		replicaSets: sync.OnceValue(func() *mirror.Mirror[Workload] {
			return mirror.Start(ctx, api, mirror.Kind[*appsv1.ReplicaSet, Workload]{
				Object: &appsv1.ReplicaSet{}, List: &appsv1.ReplicaSetList{}, Trim: trimReplicaSet})
		}),
	}
}

// Synced is true once the cluster can be read.
func (c *Cluster) Synced() bool {
	return c.pods.Synced() && c.deployments.Synced() && c.statefulSets.Synced()
}
