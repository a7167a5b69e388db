package queue

import (
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/fleet"
)

const (
	// aimShare of maxWait is the wait that is planned for. The rest absorbs errors and lost pods.
	aimShare = 0.75
	// New pods get drainTime, and drainShare of their start-up, to catch up. With less, many would start for little work.
	drainTime, drainShare = 30 * time.Second, 0.3
	// deadlines is how many points of the future are checked.
	deadlines = 6
)

// schedule is the work ahead of a fleet.
type schedule struct {
	now              time.Time
	arrived          *arrivals
	backlog, podRate float64
	pods             *fleet.Pods
	startup, maxWait time.Duration
}

// fewestPods is the least count that takes every message in time, if they arrive at this rate from now on: the Optimal Available rule of
// Yao, Demers and Shenker, "A Scheduling Model for Reduced CPU Energy", with pods that take time to start.
func (s schedule) fewestPods(rate float64) (fewest float64) {
	aim := scaled(s.maxWait, aimShare)
	first := s.startup + scaled(s.startup, drainShare) + drainTime
	last, current := max(first, aim), float64(s.pods.Replicas())
	for i := range deadlines {
		ahead := first + (last-first)*time.Duration(i*i)/((deadlines-1)*(deadlines-1))
		// In pod-seconds, the work that is due by then, and what the present fleet will have done.
		due := (s.backlog + rate*(ahead-aim).Seconds()) / s.podRate
		if ahead < aim {
			due = (s.backlog - s.arrived.between(s.now.Add(ahead-aim), s.now)) / s.podRate
		}
		done := s.pods.ReadyTime(s.now, ahead).Seconds()
		switch {
		case due > done:
			fewest = max(fewest, current+(due-done)/(ahead-s.startup).Seconds())
		case due > 0:
			fewest = max(fewest, current-(done-due)/ahead.Seconds())
		}
	}
	return fewest
}

func scaled(span time.Duration, factor float64) time.Duration {
	return time.Duration(float64(span) * factor)
}
