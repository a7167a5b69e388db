package leader

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

func TestTheNewestPoliciesPastALimitAreRefused(t *testing.T) {
	// Policies are oldest first.
	for name, c := range map[string]struct{ policies, refused string }{
		"within both":                  {"a/z a/y b/x", ""},
		"a full namespace":             {"a/z a/y a/x a/w b/v", "a/w a/x"},
		"a full cluster":               {"c/z b/y a/x b/w a/v d/u", "a/v d/u"},
		"the refused take up no place": {"a/z a/y a/x a/w a/v b/u b/t", "a/v a/w a/x"},
	} {
		var policies []*v1alpha1.ScalingPolicy
		for i, key := range strings.Fields(c.policies) {
			namespace, name, _ := strings.Cut(key, "/")
			created := metav1.NewTime(time.Unix(int64(i), 0))
			policies = append(policies, &v1alpha1.ScalingPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: created}})
		}
		slices.Reverse(policies)
		var refused []string
		for key := range (limits{perNamespace: 2, total: 4}).refusals(slices.Values(policies)) {
			refused = append(refused, key.String())
		}
		slices.Sort(refused)
		if got := strings.Join(refused, " "); got != c.refused {
			t.Errorf("%s: refused %q; want %q", name, got, c.refused)
		}
	}
}
