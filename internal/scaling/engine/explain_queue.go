package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/scaling/guard"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/queue"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
)

// A queue guard under lowGuardShare of the advised one sets the count before the policy would.
const lowGuardShare = 0.6

// explainQueue turns a queue's verdict into a decision whose reason an on-call engineer can follow.
func (e *Engine) explainQueue(r *reading.Reading, outlook *queue.Outlook, proposal policy.Proposal, decided guard.Verdict) policy.Decision {
	decision := policy.Decision{Replicas: &decided.Replicas, Guard: decided.Guard, Reason: decided.Why}
	if r.Rates == reading.Missing {
		return decision
	}
	figures := &policy.Figures{
		Unit: policy.MessagesPerSecond, Load: significant(outlook.Rate), Forecast: significant(proposal.Forecast),
		BudgetLeft: significant(e.comparison.ledger.Left(e.settings.Budget)), Proposed: proposal.Replicas,
		Queue: &policy.QueueFigures{Backlog: math.Round(outlook.Backlog), WaitSeconds: outlook.Wait().Seconds()},
	}
	pod := "no backlog has yet shown how many a pod can take"
	if outlook.Measured {
		figures.PerPod = significant(outlook.PodRate)
		pod = fmt.Sprintf("a pod takes %s/s", plainNumber(figures.PerPod))
	}
	clauses := []string{
		decided.Why,
		fmt.Sprintf("about %.0f messages wait, the oldest for %.0fs of the %.0fs allowed", figures.Queue.Backlog, figures.Queue.WaitSeconds, e.settings.Queue.MaxWait.Seconds()),
		fmt.Sprintf("%s/s arrive, forecast %s/s in %.0fs", plainNumber(figures.Load), plainNumber(figures.Forecast), (r.Startup + r.Lag).Seconds()),
		pod, describeBudget(figures.BudgetLeft), proposal.Reason,
	}
	if e.health.capped > 0 && decided.Replicas == e.settings.Rules.Max {
		clauses = append(clauses, e.cappedMessage())
	}
	decision.Figures, decision.Reason = figures, strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
	return decision
}

func (e *Engine) queueNotices() (notices []policy.Problem) {
	found, config := e.queue.Findings(e.queueGoal()), e.settings.Queue
	switch {
	case found.Stalled:
		notices = append(notices, *policy.Problemf("ConsumerStalled",
			"messages wait but the pods take next to none, so the backlog buys no more pods; look at the consumer and what it depends on"))
	case found.Limited:
		notices = append(notices, *policy.Problemf("PodsDoNotHelp",
			"more pods took no more messages, so the backlog buys none; look for too few partitions, or a limit in what the consumer depends on"))
	}
	if advised := hpa.QueueGuardFor(0, found.PodRate, config.MaxWait); found.Measured && config.Guard > 0 && config.Guard < lowGuardShare*advised {
		notices = append(notices, *policy.Problemf("QueueGuardTooLow",
			"the HPA takes its largest proposal, so its target of %s messages a pod, not Foresail, will set the replicas; raise it to about %s",
			plainNumber(config.Guard), plainNumber(significant(advised))))
	}
	return notices
}
