package controller

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/snapshot"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

const (
	// longestMessage is the most that an event can carry.
	longestMessage = 1024
	// longestProblem is shorter, because the snapshot may have to hold one for every policy.
	longestProblem = 240
)

// report builds one step's outcome. It shows only the conditions that the step got far enough to check.
type report struct {
	outcome
	last *v1alpha1.ScalingPolicyStatus
}

func newReport(scaling *v1alpha1.ScalingPolicy, last *v1alpha1.ScalingPolicyStatus) *report {
	now := time.Now()
	return &report{last: last, outcome: outcome{
		Entry: snapshot.Entry{UID: scaling.UID, Decided: now, HPA: scaling.Spec.HPA},
		status: &v1alpha1.ScalingPolicyStatus{
			ObservedGeneration: scaling.Generation, Algorithm: cmp.Or(scaling.Spec.Algorithm, v1alpha1.Bandit),
			DecidedAt: new(metav1.NewTime(now)), LastReset: last.LastReset, Evidence: last.Evidence,
		},
	}}
}

func (r *report) set(condition metav1.Condition) {
	condition.Message, condition.ObservedGeneration = shorten(condition.Message, longestMessage), r.status.ObservedGeneration
	if last := meta.FindStatusCondition(r.last.Conditions, condition.Type); last != nil && last.Status == condition.Status {
		condition.LastTransitionTime = last.LastTransitionTime
	}
	meta.SetStatusCondition(&r.status.Conditions, condition)
}

// check sets a condition to true with the given reason, or to false with the problem.
func (r *report) check(kind, reason string, problem *policy.Problem) {
	r.set(conditionOf(kind, reason, problem))
}

func conditionOf(kind, reason string, problem *policy.Problem) metav1.Condition {
	if problem != nil {
		return metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: problem.Reason, Message: problem.Message}
	}
	return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason}
}

// problemOf names the first notice and quotes them all.
func problemOf(notices []policy.Problem) *policy.Problem {
	if len(notices) == 0 {
		return nil
	}
	messages := make([]string, len(notices))
	for i, notice := range notices {
		messages[i] = notice.Message
	}
	return &policy.Problem{Reason: notices[0].Reason, Message: strings.Join(messages, ". Also, ")}
}

func (r *report) describeSetup(settings *settings.Settings) {
	r.status.Mode = settings.Mode
	// The engine lists them as it reads the spec, and the later ones matter more.
	notices := slices.Clone(settings.Notices)
	slices.Reverse(notices)
	r.check(v1alpha1.ConditionConfigured, v1alpha1.ReasonValid, problemOf(notices))
}

func (r *report) describeDecision(decision *policy.Decision, settings *settings.Settings) {
	r.status.Reason, r.status.Guard, r.figures = decision.Reason, string(decision.Guard), decision.Figures
	if decision.Baseline > 0 {
		r.status.BaselineReplicas = new(int32(decision.Baseline))
	}
	// Configured already shows those about the set-up.
	notices := slices.DeleteFunc(slices.Clone(decision.Notices), func(notice policy.Problem) bool { return slices.Contains(settings.Notices, notice) })
	r.check(v1alpha1.ConditionHealthy, v1alpha1.ReasonNoProblems, problemOf(notices))
}

func (r *report) describeEvidence(evidence *v1alpha1.Evidence, clock clock) {
	if r.status.Evidence = evidence.DeepCopy(); evidence == nil {
		return
	}
	r.status.Evidence.Since = metav1.NewTime(clock.wallTime(evidence.Since.Time))
	for _, fleet := range []*v1alpha1.FleetRecord{&r.status.Evidence.Foresail, &r.status.Evidence.Baseline} {
		fleet.PodHours, fleet.BadPercent = legible(fleet.PodHours), legible(fleet.BadPercent)
	}
	if budget := r.status.Evidence.BudgetPercent; budget != nil {
		*budget = legible(*budget)
	}
}

// legible drops the digits that are only rounding error.
func legible(figure float64) float64 { return math.Round(figure*1e6) / 1e6 }

func (r *report) succeed(own, served int) {
	r.status.DesiredReplicas, r.Replicas = new(int32(own)), served
	r.check(v1alpha1.ConditionReady, v1alpha1.ReasonServing, nil)
}

func (r *report) fail(problem *policy.Problem) {
	r.status.Reason, r.Problem = problem.Message, shorten(problem.Message, longestProblem)
	r.check(v1alpha1.ConditionReady, "", problem)
}

// finish puts Ready first, where people look.
func (r *report) finish() *outcome {
	r.status.Reason = shorten(r.status.Reason, longestMessage)
	rank := func(condition metav1.Condition) string {
		return strings.TrimPrefix(condition.Type, v1alpha1.ConditionReady)
	}
	slices.SortFunc(r.status.Conditions, func(a, b metav1.Condition) int { return cmp.Compare(rank(a), rank(b)) })
	return new(r.outcome)
}

func shorten(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
