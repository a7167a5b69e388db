package replay_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

func TestATargetDealsEveryRecordedRunAndCutsItAtTheTimeout(t *testing.T) {
	lasting := func(ms float64) tune.Invocation { return tune.Invocation{Outcome: tune.Succeeded, DurationMs: ms} }
	recording := replay.Recording{Function: "f", BySize: map[int][]tune.Invocation{
		128:  {lasting(100), lasting(200), lasting(5000)},
		4096: {lasting(1)},
	}}
	target, err := replay.New(recording, tune.Range{MaxMemoryMB: 3008}, 1)
	if err != nil || !slices.Equal(target.Subject().Sizes, []int{128}) {
		t.Fatalf("%+v, %v", target, err)
	}
	drawn := map[tune.Outcome]float64{}
	for range 6 {
		run, err := target.Invoke(t.Context(), tune.Setting{MemoryMB: 128, TimeoutSeconds: 1}, 0)
		if err != nil {
			t.Fatal(err)
		}
		drawn[run.Outcome] += run.DurationMs
	}
	if diff := cmp.Diff(map[tune.Outcome]float64{tune.Succeeded: 600, tune.TimedOut: 2000}, drawn); diff != "" {
		t.Error(diff)
	}
}
