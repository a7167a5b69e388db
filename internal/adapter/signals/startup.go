package signals

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// startupSamples is enough for a percentile, and few enough to follow a release within one rollout.
	startupSamples = 20
	// startupQuantile is high because a pod that is late costs more than one that is early.
	startupQuantile = 0.9
	// longestStartup allows for a new node and a large image. Beyond it, the pod more likely lost and regained readiness.
	longestStartup = 15 * time.Minute
)

// Startup measures the time from creation to Ready of a workload's newest pods, and remembers those that have gone.
type Startup struct{ samples []startupSample }

type startupSample struct {
	pod     string
	created int64
	took    time.Duration
}

// Measure takes in a fleet and returns a high percentile, or 0 if no pod has been seen to start.
func (s *Startup) Measure(fleet *Fleet) time.Duration {
	for _, one := range fleet.pods {
		s.add(one)
	}
	if len(s.samples) == 0 {
		return 0
	}
	times := make([]time.Duration, len(s.samples))
	for i, sample := range s.samples {
		times[i] = sample.took
	}
	slices.Sort(times)
	// Timestamps are in whole seconds, and 0 would mean unknown.
	return max(time.Second, times[int(math.Ceil(startupQuantile*float64(len(times))))-1])
}

// add keeps a pod's first time to Ready, so a later blip in its readiness does not count.
func (s *Startup) add(one *pod) {
	took := time.Duration(one.readySince-one.created) * time.Second
	full := len(s.samples) == startupSamples
	if !one.ready() || one.restarted || took > longestStartup || (full && one.created < s.samples[0].created) {
		return
	}
	sample := startupSample{one.name, one.created, took}
	at, known := slices.BinarySearchFunc(s.samples, sample, func(a, b startupSample) int {
		return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.pod, b.pod))
	})
	if known {
		return
	}
	if s.samples = slices.Insert(s.samples, at, sample); full {
		s.samples = slices.Delete(s.samples, 0, 1)
	}
}
