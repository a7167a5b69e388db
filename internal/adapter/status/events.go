package status

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

type event struct{ kind, reason, message string }

// noteworthy are the healthy reasons that deserve an event.
var noteworthy = []string{v1alpha1.ReasonReset, v1alpha1.ReasonDiscarded, v1alpha1.ReasonSeeded, v1alpha1.ReasonLearned}

func eventsOf(before, after *v1alpha1.ScalingPolicyStatus) (events []event) {
	if before.Mode != after.Mode && before.Mode != "" && after.Mode != "" {
		events = append(events, event{corev1.EventTypeNormal, string(after.Mode), fmt.Sprintf("the policy went from %s to %s", before.Mode, after.Mode)})
	}
	for _, now := range after.Conditions {
		was := meta.FindStatusCondition(before.Conditions, now.Type)
		var next event
		switch {
		case was != nil && was.Status == now.Status && was.Reason == now.Reason:
		case now.Status == metav1.ConditionFalse:
			next = event{corev1.EventTypeWarning, now.Reason, now.Message}
		case slices.Contains(noteworthy, now.Reason):
			next = event{corev1.EventTypeNormal, now.Reason, now.Message}
		case was != nil && was.Status == metav1.ConditionFalse:
			next = event{corev1.EventTypeNormal, "Recovered", fmt.Sprintf("%s is no longer false for %s", now.Type, was.Reason)}
		}
		if next != (event{}) && !slices.ContainsFunc(events, func(e event) bool { return e.message == next.message }) {
			events = append(events, next)
		}
	}
	return events
}
