package guard

import (
	"fmt"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

// Schedules meets each scheduled floor, early enough for the pods to be ready when it begins.
type Schedules struct {
	Floors  []settings.Schedule
	HPA     *hpa.Rules
	Wall    time.Time
	Startup time.Duration
	Current int
}

// Apply applies the rule.
func (s Schedules) Apply(v *Verdict) {
	for _, schedule := range s.Floors {
		floor := schedule.Floor
		if floor <= v.Replicas || !schedule.Applies(s.Wall, s.lead(floor)) {
			continue
		}
		v.raise(s.HPA.Reaching(s.Current, floor), policy.GuardSchedule, fmt.Sprintf("schedule %q asks for at least %d", schedule.Name, schedule.Floor))
	}
}

// lead is the time to reach a floor. It is counted from minReplicas, so that it does not shrink as the fleet grows.
func (s Schedules) lead(floor int) time.Duration {
	lead := s.Startup + 2*policy.Interval + s.HPA.Up.Window
	for count := s.HPA.Min; count < s.HPA.Clamp(floor) && lead < reading.LongestStartup; count = s.HPA.Step(count) {
		lead += policy.Interval
	}
	return lead
}

// Bounds keeps the count within minReplicas and maxReplicas.
type Bounds struct{ Min, Max int }

// Apply applies the rule.
func (b Bounds) Apply(v *Verdict) {
	v.raise(b.Min, policy.GuardBounds, "held to minReplicas")
	if v.Replicas > b.Max {
		v.Replicas, v.Guard, v.Why = b.Max, policy.GuardBounds, "held to maxReplicas"
	}
}
