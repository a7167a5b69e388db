package engine

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/foresail-dev/foresail/internal/scaling/guard"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/reading"
	"github.com/foresail-dev/foresail/internal/scaling/service"
)

// explain turns a verdict into a decision whose reason an on-call engineer can follow.
func (e *Engine) explain(r *reading.Reading, estimate service.Estimate, planned *plan, decided guard.Verdict) policy.Decision {
	decision := policy.Decision{Replicas: &decided.Replicas, Guard: decided.Guard}
	clauses := make([]string, 0, 8)
	say := func(clause string) {
		if clause != "" {
			clauses = append(clauses, clause)
		}
	}
	say(decided.Why)
	if estimate.Measured {
		now, proposal, scale := &planned.situation, &planned.proposal, e.scale.factor
		decision.Figures = &policy.Figures{
			Unit: now.Unit, Load: significant(estimate.Load), Forecast: significant(proposal.Forecast / scale),
			PerPod: significant(now.PodLoad / scale * planned.terms.Curve.Limit(now.Budget)), BudgetLeft: significant(now.BudgetLeft),
			Proposed: proposal.Replicas,
		}
		say(describe(decision.Figures, now, e.settings.HasObjective()))
		say(proposal.Reason)
		say(describePhase(planned.terms.Phase))
		if e.settings.HasObjective() && r.Rates == reading.Missing && decided.Guard != policy.GuardMissing {
			say("the request rates are missing, so load is estimated from CPU")
		}
		if e.health.capped > 0 && decided.Replicas == e.settings.Rules.Max {
			say(e.cappedMessage())
		}
	}
	decision.Reason = strings.Join(clauses, "; ")
	return decision
}

func describe(figures *policy.Figures, now *policy.Situation, hasObjective bool) string {
	unit, aim := " cores", "the baseline's risk"
	if hasObjective {
		unit, aim = "/s", "the objective"
	}
	amount := func(value float64) string { return plainNumber(value) + unit }
	description := fmt.Sprintf("load %s, forecast %s in %.0fs; a pod keeps %s up to %s",
		amount(figures.Load), amount(figures.Forecast), (now.Startup + now.Lag).Seconds(), aim, amount(figures.PerPod))
	if !hasObjective {
		// Nothing measures bad requests, so there is no budget to report.
		return description
	}
	return description + "; " + describeBudget(figures.BudgetLeft)
}

func describeBudget(left float64) string {
	if left < 0 {
		return fmt.Sprintf("%.0f%% of the budget overspent", -100*left)
	}
	return fmt.Sprintf("%.0f%% of the budget left", 100*left)
}

// plainNumber has no exponent.
func plainNumber(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func describePhase(phase service.Phase) string {
	switch phase {
	case service.Probing:
		return "more requests are failing than load explains, so trying extra pods"
	case service.Independent:
		return "extra pods did not stop the failures, so they buy none"
	case service.Easing:
		return "the failures have stopped, so withdrawing the extra pods slowly"
	default:
		return ""
	}
}

func (e *Engine) missingReason() string {
	if e.settings.HasObjective() {
		return "no value: CPU and the request rates are both missing, late or invalid"
	}
	return "no value: CPU is missing, late or invalid"
}

// significant rounds to three digits, and anything under a thousandth, or not finite, to zero.
func significant(value float64) float64 {
	size := math.Abs(value)
	if !(size >= 1e-3) || math.IsInf(size, 0) {
		return 0
	}
	digits := 2 - int(math.Floor(math.Log10(size)))
	if digits <= 0 {
		return math.Round(value)
	}
	return math.Round(value*math.Pow10(digits)) / math.Pow10(digits)
}
