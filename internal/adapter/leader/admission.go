package leader

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// limits bound the policies that are run, so that their values fit the snapshot and no namespace takes all of it.
type limits struct{ perNamespace, total int }

// refusals says why each policy past a limit is not run. The oldest are run, so every leader
// chooses alike, and a new policy never takes the place of one that is running.
func (l limits) refusals(all iter.Seq[*v1alpha1.ScalingPolicy]) map[types.NamespacedName]*policy.Problem {
	policies := slices.Collect(all)
	if len(policies) <= min(l.perNamespace, l.total) {
		return nil
	}
	slices.SortFunc(policies, func(a, b *v1alpha1.ScalingPolicy) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	namespaceFull := policy.Problemf(v1alpha1.ReasonTooManyPolicies,
		"only the oldest %d policies of a namespace are run; delete some, or raise the adapter's --max-policies-per-namespace", l.perNamespace)
	clusterFull := policy.Problemf(v1alpha1.ReasonTooManyPolicies, "only the oldest %d policies of the cluster are run; delete some", l.total)
	refused, inNamespace, inCluster := map[types.NamespacedName]*policy.Problem{}, map[string]int{}, 0
	for _, one := range policies {
		key := types.NamespacedName{Namespace: one.Namespace, Name: one.Name}
		switch {
		case inNamespace[one.Namespace] == l.perNamespace:
			refused[key] = namespaceFull
		case inCluster == l.total:
			refused[key] = clusterFull
		default:
			inNamespace[one.Namespace]++
			inCluster++
		}
	}
	return refused
}
