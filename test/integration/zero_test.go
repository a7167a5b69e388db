package integration

import (
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// The rig's control plane has the HPAScaleToZero gate on. The HPA has no guard, so only the policy's value moves the count.
func TestAPlainHPAGoesToZeroAndBack(t *testing.T) {
	s := sharedSubject(t)
	queue, leader := s.withQueue(sharedPrometheus(t)), sharedAdapter(t).Leader(t)
	s.hpa.Spec.MinReplicas = new(int32(0))
	s.start().awaitProblem(v1alpha1.ConditionConfigured, v1alpha1.ReasonNoWakeGuard, "nothing would wake")
	awaitZero := func() {
		t.Helper()
		rig.Eventually(t, func() error { return errors.Join(s.web.Between(t.Context(), 0, 0)(), s.web.Settled(t.Context())) })
	}
	awaitZero()
	s.awaitValue(0, 0)
	s.awaitStatus("counts of 0, and the last pods' start-up time", func(status *v1alpha1.ScalingPolicyStatus) bool {
		isZero := func(count *int32) bool { return count != nil && *count == 0 }
		return isZero(status.CurrentReplicas) && isZero(status.DesiredReplicas) && isZero(status.BaselineReplicas) && status.StartupSeconds != nil
	})
	s.awaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonServing, "")
	rig.Eventually(t, func() error {
		value, series := s.gauge(leader, "foresail_desired_replicas")
		ready, _ := s.gauge(leader, "foresail_policy_ready")
		return expect(value == 0 && series == 1 && ready == 1, "the relay's gauge is %v in %d series, and ready is %v", value, series, ready)
	})

	queue.publish(1)
	rig.Eventually(t, queue.drained)
	awaitZero()

	// With no reading of the backlog, work could be waiting.
	queue.hideBacklog(true)
	s.awaitProblem(v1alpha1.ConditionObjectiveSignal, v1alpha1.ReasonQueryFailed, "spec.objective.backlog")
	rig.Eventually(t, s.web.Between(t.Context(), 1, 50))
	rig.Consistently(t, s.cluster.Scaled(2*time.Minute), s.web.Between(t.Context(), 1, 50))
	queue.hideBacklog(false)
	awaitZero()
}

func TestAPolicyOnCPUNeverGivesZeroThoughItsHPAAllowsIt(t *testing.T) {
	s := sharedSubject(t)
	s.hpa.Spec.MinReplicas, s.hpa.Spec.Metrics = new(int32(0)), s.hpa.Spec.Metrics[:1]
	s.policy.Spec.Baseline.ScaleDownSeconds = new(int32(0))
	s.web.SetLoad(0)
	s.start()
	rig.Eventually(t, s.web.Between(t.Context(), 1, 1))
	rig.Consistently(t, s.cluster.Scaled(time.Minute), s.web.Between(t.Context(), 1, 1))
}
