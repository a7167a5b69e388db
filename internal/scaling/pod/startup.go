package pod

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// startupSamples is enough for a percentile, and few enough to follow a release within one rollout.
	startupSamples = 20
	// startupQuantile is high because a pod that is late costs more than one that is early.
	startupQuantile = 0.9
	// longestStartup allows for a new node and a large image. Beyond it, the pod more likely lost and regained readiness.
	longestStartup = 15 * time.Minute
)

// Start is when a pod was created and when it last became Ready.
type Start struct {
	Name string
	// created and readySince are in Unix seconds. readySince is 0 unless the pod is running and Ready.
	created, readySince int64
	restarted           bool
}

// StartOf reads a pod. One that is stopping is not Ready.
func StartOf(pod *corev1.Pod) Start {
	start := Start{Name: pod.Name, created: pod.CreationTimestamp.Unix()}
	running := pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
	for _, condition := range pod.Status.Conditions {
		if running && condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			start.readySince = max(condition.LastTransitionTime.Unix(), start.created)
		}
	}
	start.restarted = slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.RestartCount > 0 })
	return start
}

// Ready is true if the pod takes traffic.
func (s Start) Ready() bool { return s.readySince != 0 }

// ReadyAt is when a Ready pod last became so.
func (s Start) ReadyAt() time.Time { return time.Unix(s.readySince, 0) }

func (s Start) took() time.Duration { return time.Duration(s.readySince-s.created) * time.Second }

// Startup measures the time from creation to Ready of a workload's newest pods, and remembers those that have gone.
type Startup struct{ samples []Start }

// Measure takes in a workload's pods and returns a high percentile, or 0 if no pod has been seen to start.
func (s *Startup) Measure(pods iter.Seq[Start]) time.Duration {
	for one := range pods {
		s.add(one)
	}
	if len(s.samples) == 0 {
		return 0
	}
	times := make([]time.Duration, len(s.samples))
	for i, sample := range s.samples {
		times[i] = sample.took()
	}
	slices.Sort(times)
	// Timestamps are in whole seconds, and 0 would mean unknown.
	return max(time.Second, times[int(math.Ceil(startupQuantile*float64(len(times))))-1])
}

// add keeps a pod's first time to Ready, so a later blip in its readiness does not count.
func (s *Startup) add(one Start) {
	full := len(s.samples) == startupSamples
	if !one.Ready() || one.restarted || one.took() > longestStartup || (full && one.created < s.samples[0].created) {
		return
	}
	at, known := slices.BinarySearchFunc(s.samples, one, func(a, b Start) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.Name, b.Name))
	})
	if known {
		return
	}
	s.samples = slices.Insert(s.samples, at, one)
	if full {
		s.samples = slices.Delete(s.samples, 0, 1)
	}
}
