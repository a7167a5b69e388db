package backtest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/sim"
)

// defaultWaitShare of maxWait is how long the default HPA lets messages wait when the load is steady.
const defaultWaitShare = 0.25

// isQueue is true if the objective is a queue's.
func (s *setup) isQueue() bool { return s.objective != nil && s.objective.MaxWait != nil }

// noun names what the load is made of.
func (s *setup) noun() string {
	if s.isQueue() {
		return "messages"
	}
	return "requests"
}

// scalesOnQueue is true if the current HPA's count follows a queue's length.
func (s *setup) scalesOnQueue() bool { return s.isQueue() && s.settings.Queue.Baseline > 0 }

// checkQueue refuses what a queue's replay would have to guess at, or ignore.
func (s *setup) checkQueue(scaling *v1alpha1.ScalingPolicy) error {
	options, hasCPU := s.options, s.settings.HasCPUMetric()
	switch candidates := len(hpa.QueueMetrics(&s.autoscaler.Spec, scaling)); {
	case !s.isQueue() && options.BacklogPerPod > 0:
		return errors.New("--backlog-per-pod is for a queue; give --max-wait, or a policy with a queue's objective")
	case !s.isQueue():
	case !hasCPU && (options.CPUTarget > 0 || options.Guard > 0):
		return errors.New("--cpu-target and --guard need an HPA with a CPU metric; a queue's target is --backlog-per-pod")
	case !s.scalesOnQueue() && candidates > 1:
		return fmt.Errorf("%d of the HPA's metrics could be the queue's length; give that one's target with --backlog-per-pod", candidates)
	case !s.scalesOnQueue() && !hasCPU:
		return errors.New("the HPA has no CPU metric, and no target in messages a pod (an averageValue); give --backlog-per-pod to replay one")
	}
	return nil
}

// replaysAsQueue is true of the HPA's metric on the queue's length, if it has only one.
func (s *setup) replaysAsQueue(scaling *v1alpha1.ScalingPolicy, metric int) bool {
	return s.isQueue() && slices.Equal(hpa.QueueMetrics(&s.autoscaler.Spec, scaling), []int{metric})
}

// defaultQueueMetric holds the place of a target that depends on a pod's rate, which settleQueue sets.
func defaultQueueMetric() autoscalingv2.MetricSpec { return sim.QueueHPA(1, 1, 1).Spec.Metrics[0] }

// settleQueue takes the messages a second of a fully busy pod, and chooses the queue guard as adoption would.
func (s *setup) settleQueue(podRate float64) {
	queue := s.settings.Queue
	if s.subject.HPA == nil && s.options.BacklogPerPod == 0 {
		queue.Baseline = roundTarget(max(1, defaultWaitShare*podRate*queue.MaxWait.Seconds()))
	}
	if !s.adopted && queue.Baseline > 0 {
		queue.Guard = hpa.QueueGuardFor(queue.Baseline, podRate, queue.MaxWait)
	}
}

// consumer simulates pods that each take podRate messages a second.
func (s *setup) consumer(podRate float64) sim.Service {
	s.settleQueue(podRate)
	return sim.Service{
		PodRate: podRate, Startup: s.pod.startup, Queue: &sim.Queue{MaxWait: s.settings.Queue.MaxWait},
		CPURequest: s.pod.request, IdleCPU: s.pod.idle, FullCPU: s.pod.full, CPUNoise: cpuNoise,
	}
}

// queueTargets are those tried in hindsight, in messages a pod. They rise in equal ratios, to twice what a pod takes in maxWait.
func queueTargets(podRate float64, maxWait time.Duration) []float64 {
	// The lowest is 1, unless pods are so slow that this would leave little to choose from.
	const leastRange = 20
	highest := 2 * podRate * maxWait.Seconds()
	lowest := min(1, highest/leastRange)
	targets := make([]float64, targetsTried)
	for i := range targets {
		targets[i] = roundTarget(lowest * math.Pow(highest/lowest, float64(i)/(targetsTried-1)))
	}
	return slices.Compact(targets)
}

// roundTarget keeps two digits, as a person would.
func roundTarget(target float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(target, 'g', 2, 64), 64)
	return rounded
}
