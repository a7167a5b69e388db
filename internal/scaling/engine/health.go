package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/service"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

const (
	// pendingGrace is added to twice the start-up time before pods count as stuck.
	pendingGrace = 2 * time.Minute
	// The load must need more than maxReplicas for cappedGrace; the notice then stays for cappedMemory, so it does not flap.
	cappedGrace, cappedMemory = 2 * time.Minute, 30 * time.Minute
)

// health watches for things that no choice of count can fix.
type health struct {
	// Waiting is how long pods have been starting with none becoming ready.
	Waiting time.Duration
	Ready   int
	Pending bool
	// Excused is how long the signals will still show the time that pods were overdue.
	Excused time.Duration
	// Capped is how long the load has needed more than maxReplicas, and Remind how long the notice has left.
	Capped, Remind time.Duration
}

func (h *health) watch(m *moment, settings *settings.Settings) {
	if h.Waiting += m.Elapsed; m.observed.Ready >= m.observed.Replicas || m.observed.Ready > h.Ready {
		h.Waiting = 0
	}
	h.Ready, h.Pending = m.observed.Ready, h.Waiting > 2*m.Startup+pendingGrace
	if h.Excused = max(0, h.Excused-m.Elapsed); h.Waiting > m.Startup+policy.Interval {
		h.Excused = usualAge + rateWindow + policy.Interval
	}
	h.Remind = max(0, h.Remind-m.Elapsed)
	if m.steered.replicas < settings.Rules.Max {
		h.Capped = 0
	}
}

// watchCap follows situate, since it needs the curve.
func (h *health) watchCap(m *moment, settings *settings.Settings) {
	short := m.terms.Curve.BadShare(m.loadInPods()/float64(settings.Rules.Max)) > 2*m.terms.Budget
	if h.Capped += m.Elapsed; !short {
		h.Capped = 0
	}
	if h.Capped >= cappedGrace {
		h.Remind = cappedMemory
	}
}

func (e *Engine) notices() []policy.Problem {
	notices := slices.Clone(e.settings.Notices)
	add := func(reason, message string) {
		notices = append(notices, policy.Problem{Reason: reason, Message: message})
	}
	if e.Health.Remind > 0 {
		add("MaxReplicasTooLow", e.cappedMessage())
	}
	if e.Health.Pending {
		add("PodsNotReady", "new pods are not becoming ready, so more replicas would not help; look for Pending or crashing pods")
	}
	if e.Objective != nil && (e.Objective.Incident.Phase == service.Independent || e.Objective.Curve.Floor > e.settings.Budget) {
		add("FailuresNotFromLoad", "requests are failing and more pods did not help, so these failures buy no pods")
	}
	for _, schedule := range e.settings.Schedules {
		if schedule.Floor > e.settings.Rules.Max {
			add("ScheduleOverMaxReplicas", fmt.Sprintf("schedule %q asks for %d replicas, but maxReplicas is %d", schedule.Name, schedule.Floor, e.settings.Rules.Max))
			break
		}
	}
	return notices
}

func (e *Engine) cappedMessage() string {
	aim := "the baseline's risk of overload"
	if e.settings.HasObjective() {
		aim = "the objective"
	}
	return fmt.Sprintf("maxReplicas of %d is too low to keep %s", e.settings.Rules.Max, aim)
}
