package integration

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// These are the causes in ForesailBudgetSpent's runbook. More pods cure none, yet the users' requests failed.
func TestBudgetGaugeCountsEveryCause(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*subject){
		"a dependency": func(*subject) {},
		"maxReplicas": func(s *subject) {
			s.cluster.Update(s.t, s.hpa, func() { s.hpa.Spec.MaxReplicas = 4 })
			s.web.SetLoad(6)
			s.awaitHealthNotice("maxReplicas of 4 is too low")
		},
		"Pending pods": func(s *subject) {
			s.web.Script(func(pods *rig.Behavior) { pods.Pending, pods.Load = true, 6 })
			s.awaitHealthNotice("not becoming ready")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, prometheus := sharedSubject(t).withObjective(), sharedPrometheus(t)
			prometheus.SetRate(s.series(200), 200)
			leader := sharedAdapter(t).Leader(t)
			s.start().awaitLoad(leader, 200)
			arrange(s)

			// Half of all requests fail, which is 50 budgets.
			prometheus.SetRate(s.series(200), 100)
			prometheus.SetRate(s.series(503), 100)
			rig.Eventually(t, func() error {
				left, _ := s.gauge(leader, "foresail_budget_left_ratio")
				return expect(left < -10, "the gauge shows %.2f of the budget left", left)
			})
			operator{t, s.cluster, s.ns}.awaitOutput([]string{"doctor"}, 2, "BudgetBurningFast")
		})
	}
}

func (s *subject) awaitHealthNotice(text string) {
	s.t.Helper()
	s.awaitStatus("a notice that says "+text, func(status *v1alpha1.ScalingPolicyStatus) bool {
		healthy := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionHealthy)
		return healthy != nil && strings.Contains(healthy.Message, text)
	})
}
