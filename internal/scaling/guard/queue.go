package guard

import (
	"math"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/queue"
)

// underShare of the pods that have work are kept when some are idle. It is past the HPA's tolerance, which would keep them all.
const underShare = 0.88

// Deadline keeps the pods that the backlog needs, and those that have work: a busy pod costs nothing that would not be paid later.
type Deadline struct {
	Outlook *queue.Outlook
	// Forecast is the algorithm's.
	Forecast float64
	HPA      *hpa.Rules
	Current  int
}

// Apply applies the rule.
func (d Deadline) Apply(v *Verdict) {
	if !v.AsBaseline {
		busy := d.Current
		if d.Outlook.Busy < float64(d.Current) {
			busy = int(math.Round(underShare * d.Outlook.Busy))
		}
		v.raise(busy, "", "keeping the pods that have work")
	}
	if v.AsBaseline && !d.Outlook.Measured {
		return
	}
	if fewest := podsFor(min(d.Outlook.Fewest(d.Forecast), d.Outlook.Useful)); fewest > min(v.Replicas, d.Current) {
		v.raise(d.HPA.Reaching(d.Current, fewest), "", "fewer pods would not take the backlog in time")
	}
}

// NoGain stops a fleet from growing when more pods take no more messages.
type NoGain struct {
	Outlook *queue.Outlook
	Current int
}

// Apply applies the rule.
func (n NoGain) Apply(v *Verdict) {
	useful := podsFor(n.Outlook.Useful)
	if !n.Outlook.Limited {
		// Only a finding stops pods; a suspicion does not.
		useful = max(useful, n.Current)
	}
	if v.Replicas <= useful {
		return
	}
	v.Replicas, v.Guard, v.Why = useful, policy.GuardNoGain, "the pods take fewer messages than they did, so growing no further until it is clear that more pods help"
	if n.Outlook.Limited {
		v.Why = "more pods took no more messages, so the backlog buys none"
	}
}

// Sleep takes the count to zero, once nothing has arrived for a while and a cold start is worth the risk.
type Sleep struct {
	Outlook  *queue.Outlook
	Proposal policy.Proposal
	Startup  time.Duration
}

// Apply applies the rule.
func (s Sleep) Apply(v *Verdict) {
	o := s.Outlook
	// As in the ski-rental rule, a pod idles for as long as starting it again would take.
	if v.AsBaseline || s.Proposal.Ramping || o.Idle < max(s.Startup, policy.Interval) {
		return
	}
	// The risk is in pods, so under 1 it is cheaper than any fleet.
	if risk := o.Price * s.Proposal.Forecast / o.PodRate * o.Curve.BadShare(math.Inf(1)); risk < 1 {
		v.Replicas, v.Why = 0, "nothing waits and little is expected, so no pod is needed"
	}
}

// Wake keeps a pod while there is any work, or no way to tell.
type Wake struct {
	Work, Missing bool
}

// Apply applies the rule.
func (w Wake) Apply(v *Verdict) {
	switch {
	case w.Missing:
		v.raise(1, policy.GuardWake, "the queue cannot be read, so keeping a pod in case messages wait")
	case w.Work:
		v.raise(1, policy.GuardWake, "messages wait, so keeping a pod")
	}
}
