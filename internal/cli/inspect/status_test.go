package inspect_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/inspect"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestStatusMarksEstimatesAndShowsProblems(t *testing.T) {
	policies := decode[[]v1alpha1.ScalingPolicy](t, `
- metadata: {namespace: shop, name: web}
  status:
    {mode: Shadow, currentReplicas: 10, desiredReplicas: 7, decidedAt: "2026-01-05T09:00:00Z", conditions: [{type: Ready, status: "True"}],
     evidence: {since: "2026-01-02T09:00:00Z", budgetPercent: 0.2, foresail: {podHours: 540, badPercent: 0.25, estimated: true}, baseline: {podHours: 720, badPercent: 0.1}}}
- metadata: {namespace: shop, name: api, annotations: {foresail.dev/paused: "true"}}
  status:
    {mode: Live, currentReplicas: 4, desiredReplicas: 4, decidedAt: "2026-01-05T08:00:00Z", conditions: [{type: Ready, status: "True"}],
     evidence: {since: "2026-01-05T04:00:00Z", foresail: {podHours: 22}, baseline: {podHours: 20, estimated: true}}}
- metadata: {namespace: lab, name: new}
`)
	var text strings.Builder
	if err := inspect.Summarize(policies, time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	want := `NAMESPACE  NAME  MODE         READY  PODS  DESIRED  OVER  POD-HOURS  BASELINE  SAVING  BAD      BASELINE-BAD  BUDGET
shop       web   Shadow       yes    10    7        3d    ~540.0     720.0     ~25%    ~0.250%  0.100%        0.2%,exceeded
shop       api   Live,paused  no     4     4        5h    22.0       ~20.0     ~-10%   0.000%   ~0.000%       -
lab        new   -            no     -     -        -     -          -         -       -        -             -

Total: ~562.0 pod-hours against ~740.0, a saving of ~24%.
~ marks an estimate. In Shadow, Foresail's fleet is simulated and the baseline is the real HPA; when Live, the baseline is replayed.
BAD is the share of bad requests or, with no objective, of load at risk of overload.

shop/api: StaleStatus: its last decision was 60m ago; check that the adapter is running
lab/new: NoStatus: the adapter has not seen this policy; check that it is running
`
	if diff := cmp.Diff(want, text.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyUnloadableCheckpointsCountAsDamaged(t *testing.T) {
	damaged := inspect.Damaged(decode[[]v1alpha1.ScalingPolicy](t, `
- {metadata: {name: corrupt}, status: {conditions: [{type: State, status: "False", reason: CheckpointCorrupt}]}}
- {metadata: {name: unsaved}, status: {conditions: [{type: State, status: "False", reason: SaveFailed}]}}
- {metadata: {name: newer}, status: {conditions: [{type: State, status: "False", reason: CheckpointNewer}]}}
- {metadata: {name: unseen}}
`))
	if len(damaged) != 2 || damaged[0].Name != "corrupt" || damaged[1].Name != "newer" {
		t.Errorf("got %+v", damaged)
	}
}
