package settings

import (
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// A deadline under one sync cannot be scaled for, and a policy remembers arrivals for no more than longestWait.
const shortestWait, longestWait = policy.Interval, 6 * time.Hour

// Queue is what is particular to a queue's objective.
type Queue struct {
	MaxWait time.Duration
	// Baseline is the old HPA's target in messages a pod; 0 if it scaled on CPU.
	Baseline float64
	// Guard is the adopted HPA's target in messages a pod; 0 if it has none. In Shadow it is 0, since adoption raises it out of the way.
	Guard float64
}

// queueOf is nil for an objective on requests.
func queueOf(spec *v1alpha1.ScalingPolicySpec) (queue *Queue, err error) {
	objective := spec.Objective
	switch {
	case (objective.Backlog == "") != (objective.MaxWait == nil):
		err = errors.New("spec.objective.backlog and spec.objective.maxWait go together")
	case objective.Backlog == "":
	case objective.MaxWait.Duration < shortestWait || objective.MaxWait.Duration > longestWait:
		err = fmt.Errorf("spec.objective.maxWait is %s; want 15s to 6h", objective.MaxWait.Duration)
	case spec.Algorithm == v1alpha1.Drone:
		err = errors.New("the drone algorithm has no model of a backlog, so it cannot keep a queue's objective; use bandit, qlearning or dqn")
	case spec.Baseline != nil && spec.Baseline.BacklogPerPod != nil && spec.Baseline.BacklogPerPod.Sign() <= 0:
		err = fmt.Errorf("spec.baseline.backlogPerPod is %s; want more than 0", spec.Baseline.BacklogPerPod)
	default:
		queue = &Queue{MaxWait: objective.MaxWait.Duration}
	}
	return queue, err
}

// readQueueMetric settles the baseline and the guard of a queue, and lets the count reach zero where the HPA allows it.
// It follows readCPU, whose baseline stands if the old HPA had no metric on the queue.
func (s *Settings) readQueueMetric(scaling *v1alpha1.ScalingPolicy, spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	var current float64
	if found := hpa.QueueMetrics(spec, scaling); len(found) == 1 {
		current = hpa.PerPodTarget(&spec.Metrics[found[0]])
	}
	s.Queue.Baseline = current
	if s.Mode == v1alpha1.Live {
		s.Queue.Guard = current
	} else {
		s.Rules = hpa.AdoptQueue(spec, scaling, hpa.AssumedPod(s.Baseline)).Rules
	}
	if stated := scaling.Spec.Baseline; stated != nil && stated.BacklogPerPod != nil {
		s.Queue.Baseline = stated.BacklogPerPod.AsApproximateFloat64()
	}
	s.Rules = s.Rules.ToZero()
	if s.Queue.Baseline > 0 {
		s.BaselineRules = s.BaselineRules.ToZero()
		s.Notices = slices.DeleteFunc(s.Notices, func(notice policy.Problem) bool { return notice.Reason == "BaselineAssumed" })
	}
}
