package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

func TestTheNewestRunningPodStandsForAWorkload(t *testing.T) {
	pod := func(name string, created int64, phase corev1.PodPhase) corev1.Pod {
		return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(created, 0)}, Status: corev1.PodStatus{Phase: phase}}
	}
	stopping := pod("stopping", 4, corev1.PodRunning)
	stopping.DeletionTimestamp = new(metav1.Unix(5, 0))
	pending := pod("pending", 3, corev1.PodPending)
	for want, pods := range map[string][]corev1.Pod{
		"newer":    {pod("older", 1, corev1.PodRunning), pod("newer", 2, corev1.PodRunning), pending, stopping},
		"template": {pending, stopping},
	} {
		workload := cluster.Workload{Template: &corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Name: "template"}}, Pods: pods}
		if got := workload.Pod().Name; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
