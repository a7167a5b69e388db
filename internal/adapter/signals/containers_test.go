package signals

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

func withMemory(used string) change {
	return func(p *measuredPod) { p.metrics.Containers[0].Usage[corev1.ResourceMemory] = resource.MustParse(used) }
}

func TestContainersAreDescribedForSizing(t *testing.T) {
	killed := func(p *measuredPod) {
		ended := &corev1.ContainerStateTerminated{Reason: "OOMKilled", FinishedAt: metav1.NewTime(now.Add(-time.Hour))}
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", LastTerminationState: corev1.ContainerState{Terminated: ended}}}
	}
	// Its node has no room for the core that its spec asks for.
	waiting := func(p *measuredPod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue})
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Resources: &corev1.ResourceRequirements{Requests: cpuOf("250m")}}}
	}
	fleet := fleetOf(using("250m", withMemory("100"), killed), using("750m", withMemory("200"), waiting), using("2", withMemory("300"), starting))
	got, problem := fleet.Containers(usualRules, now)
	want := []policy.Container{{Name: "app", CPURequest: 0.75, CPU: 0.5, StartupCPU: 2, Memory: 300, KilledAt: now.Add(-time.Hour)}}
	if diff := cmp.Diff(want, got); diff != "" || problem != nil {
		t.Error(diff, problem)
	}

	if got, problem := fleetOf(using("1", late)).Containers(usualRules, now); got != nil || problem != nil {
		t.Errorf("with no fresh reading: %v, %v", got, problem)
	}
	asAWhole := func(p *measuredPod) { p.Spec.Resources = &corev1.ResourceRequirements{Requests: cpuOf("1")} }
	if _, problem := fleetOf(using("1", asAWhole)).Containers(usualRules, now); problem == nil || problem.Reason != v1alpha1.ReasonNotResizable {
		t.Errorf("with pod-level resources: %v", problem)
	}
}
