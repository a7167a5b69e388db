package status

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
)

func resultWith(padding int, reasons ...string) *Result {
	var decision policy.Decision
	for _, reason := range reasons {
		decision.Notices = append(decision.Notices, policy.Problem{Reason: reason, Message: "about " + strings.ToLower(reason) + strings.Repeat("!", padding)})
	}
	report := NewReport(&v1alpha1.ScalingPolicy{}, &v1alpha1.ScalingPolicyStatus{})
	report.DescribeDecision(&decision, &settings.Settings{})
	return report.Finish()
}

func TestEachNoticeGivesOneEvent(t *testing.T) {
	const capped, fellBack, overspent = "MaxReplicasTooLow", v1alpha1.ReasonFellBack, v1alpha1.ReasonBudgetOverspent
	for name, c := range map[string]struct{ before, after, events []string }{
		"all at once":       {nil, []string{capped, fellBack, overspent}, []string{capped, fellBack, overspent}},
		"behind another":    {[]string{capped}, []string{capped, overspent}, []string{overspent}},
		"ahead of another":  {[]string{overspent}, []string{capped, overspent}, []string{capped}},
		"no change":         {[]string{capped, fellBack}, []string{capped, fellBack}, nil},
		"the first ends":    {[]string{capped, fellBack}, []string{fellBack}, []string{"Recovered"}},
		"a later one ends":  {[]string{capped, fellBack}, []string{capped}, []string{"Recovered"}},
		"all end":           {[]string{capped, fellBack}, nil, []string{"Recovered"}},
		"one reason, twice": {nil, []string{fellBack, fellBack}, []string{fellBack}},
	} {
		for _, padding := range []int{0, longestMessage} {
			before, after := resultWith(padding, c.before...), resultWith(padding, c.after...)
			var got []string
			for _, one := range eventsOf(before.Status, after) {
				got = append(got, one.reason)
			}
			if urgent := urgencyOf(before.Status, after.Status, time.Hour) == transition; !slices.Equal(got, c.events) || urgent != (c.events != nil) {
				t.Errorf("%s: the events are %v, and urgent is %v", name, got, urgent)
			}
			for _, reason := range c.after {
				if message := after.Status.Conditions[0].Message; !strings.Contains(message, strings.ToLower(reason)) {
					t.Errorf("%s: %s is missing from %q", name, reason, message)
				}
			}
		}
	}
}
