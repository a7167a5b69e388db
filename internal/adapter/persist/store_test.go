package persist

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// stored is an API server that holds the fixture.
func stored(t *testing.T) (client.Client, *v1alpha1.PolicyCheckpoint) {
	text, err := os.ReadFile("testdata/format-1.yaml")
	must(t, err)
	sealed, kinds := &v1alpha1.PolicyCheckpoint{}, runtime.NewScheme()
	must(t, errors.Join(yaml.UnmarshalStrict(text, sealed), v1alpha1.AddToScheme(kinds)))
	api := fake.NewClientBuilder().WithScheme(kinds).Build()
	must(t, api.Create(t.Context(), sealed))
	return api, sealed
}

func slotOf(api client.Client, uid types.UID, leads error) *Slot {
	policy := &v1alpha1.ScalingPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: uid}}
	return NewSlot(api, policy, func(context.Context) error { return leads })
}

func stateIn(t *testing.T, slot *Slot) string {
	t.Helper()
	record, err := slot.Load(t.Context())
	if must(t, err); record == nil {
		return ""
	}
	return string(record.State)
}

func save(t *testing.T, slot *Slot, state string) error {
	return slot.Save(t.Context(), Record{Algorithm: v1alpha1.Bandit, State: []byte(state)}, time.Now())
}

func TestLoadsFormat1(t *testing.T) {
	api, _ := stored(t)
	got, err := slotOf(api, "policy-1", nil).Load(t.Context())
	must(t, err)
	want := &Record{v1alpha1.Bandit, v1alpha1.CheckpointOrigin{
		PolicyUID: "policy-1", WorkloadUID: "workload-1", Reset: "3", SeededFrom: "trained", WantsHistory: true, BadMatched: "ab12",
	}, []byte("learned")}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRecreatedPolicyInheritsNothingAndTakesOverTheName(t *testing.T) {
	api, sealed := stored(t)
	slot := slotOf(api, "policy-2", nil)
	if state := stateIn(t, slot); state != "" {
		t.Errorf("inherited %q", state)
	}
	must(t, api.Delete(t.Context(), sealed)) // the garbage collector catches up
	must(t, save(t, slot, "new"))
	must(t, api.Get(t.Context(), client.ObjectKeyFromObject(sealed), sealed))
	if state := stateIn(t, slot); state != "new" || metav1.GetControllerOf(sealed).UID != "policy-2" {
		t.Errorf("holds %q, owned by %v", state, sealed.OwnerReferences)
	}
}

func TestDeposedLeaderCannotOverwriteItsSuccessor(t *testing.T) {
	api, _ := stored(t)
	deposed := errors.New("deposed")
	old, successor := slotOf(api, "policy-1", deposed), slotOf(api, "policy-1", nil)
	stateIn(t, old)
	must(t, save(t, successor, "later"))
	for range 2 {
		if err := save(t, old, "earlier"); !errors.Is(err, deposed) {
			t.Errorf("its save gave %v", err)
		}
	}
	if state := stateIn(t, successor); state != "later" {
		t.Errorf("holds %q", state)
	}
}

func TestDamageThatComesAfterLoadingIsLeftIntact(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(*v1alpha1.PolicyCheckpointSpec)
		want   error
	}{
		"a changed byte": {func(spec *v1alpha1.PolicyCheckpointSpec) { spec.State[0]++ }, state.ErrCorrupt},
		"a later format": {func(spec *v1alpha1.PolicyCheckpointSpec) { spec.Format = 99 }, state.ErrNewer},
		"a user's seed":  {func(spec *v1alpha1.PolicyCheckpointSpec) { spec.Origin = nil }, state.ErrCorrupt},
	} {
		api, sealed := stored(t)
		slot := slotOf(api, "policy-1", nil)
		stateIn(t, slot)
		c.damage(&sealed.Spec)
		must(t, api.Update(t.Context(), sealed))
		for range 2 {
			if err := save(t, slot, "new"); !errors.Is(err, c.want) {
				t.Errorf("%s: saving gave %v", name, err)
			}
		}
		if record, err := slot.Load(t.Context()); record == nil || !errors.Is(err, c.want) {
			t.Errorf("%s: loading gave %v, %v", name, record, err)
		}
	}
}

func TestStateOverTheLimitIsRefused(t *testing.T) {
	api, _ := stored(t)
	slot := slotOf(api, "policy-1", nil)
	if err := save(t, slot, string(make([]byte, MaxBytes+1))); err == nil || stateIn(t, slot) != "learned" {
		t.Errorf("saving gave %v", err)
	}
}
