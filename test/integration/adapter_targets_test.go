package integration

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

const herdCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: herds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Herd, plural: herds}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources:
      scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .spec.pods}
`

// shadowOf points a Shadow subject at another kind. Its HPA's target is so high that it never scales up.
func (s *subject) shadowOf(apiVersion, kind string) {
	s.hpa = rig.HPA(s.ns, "web", rig.CPUMetric(500))
	s.hpa.Spec.MinReplicas = new(int32(4))
	s.hpa.Spec.ScaleTargetRef = autoscalingv2.CrossVersionObjectReference{APIVersion: apiVersion, Kind: kind, Name: "web"}
	s.cluster.Create(s.t, s.hpa, s.policy)
}

func (s *subject) awaitLoadIsFollowed() {
	s.web.SetLoad(5.5)
	s.awaitStatus("4 pods, and a value of at least 8", func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.DesiredReplicas != nil && *status.DesiredReplicas >= 8 && *status.CurrentReplicas == 4
	})
}

func TestEveryBuiltInKindIsRead(t *testing.T) {
	t.Parallel()
	four, template, labels := new(int32(4)), rig.PodTemplate("web"), map[string]string{rig.AppLabel: "web"}
	byExpression := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: rig.AppLabel, Operator: metav1.LabelSelectorOpExists}}}
	for kind, c := range map[string]struct {
		apiVersion string
		object     client.Object
	}{
		"StatefulSet": {"apps/v1", &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{
			Replicas: four, Template: *template.DeepCopy(), Selector: &metav1.LabelSelector{MatchLabels: labels}, PodManagementPolicy: appsv1.ParallelPodManagement}}},
		"ReplicaSet":            {"apps/v1", &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: new(*four), Template: *template.DeepCopy(), Selector: byExpression}}},
		"ReplicationController": {"v1", &corev1.ReplicationController{Spec: corev1.ReplicationControllerSpec{Replicas: new(*four), Template: template.DeepCopy()}}},
	} {
		t.Run(kind, func(t *testing.T) {
			s := sharedSubject(t)
			c.object.SetNamespace(s.ns)
			c.object.SetName("web")
			s.cluster.Create(t, c.object)
			s.shadowOf(c.apiVersion, kind)
			s.awaitLoadIsFollowed()
		})
	}
}

func TestCustomKindIsReadThroughItsScale(t *testing.T) {
	s := sharedSubject(t)
	s.cluster.Deploy(t, rig.Deployment(s.ns, "web", 4)) // makes the pods, as the herd has no controller
	s.shadowOf("example.com/v1", "Herd")
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonTargetNotFound, "Herd")

	rig.Must(t, s.cluster.Apply(t.Context(), herdCRD))
	applyHerd := func(pods string) {
		rig.Eventually(t, func() error {
			return s.cluster.Apply(t.Context(), fmt.Sprintf("{apiVersion: example.com/v1, kind: Herd, metadata: {name: web, namespace: %s}, spec: {size: 4, pods: %q}, status: {size: 4}}", s.ns, pods))
		})
	}
	applyHerd("")
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonTargetUnreadable, "selector")
	applyHerd("app=web")
	s.awaitLoadIsFollowed()
}
