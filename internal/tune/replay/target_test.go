package replay_test

import (
	"slices"
	"strings"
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

func recordingOf(rows int, sizes ...int) replay.Recording {
	recording := replay.Recording{Function: "f", BySize: map[int][]tune.Invocation{}}
	for _, size := range sizes {
		for row := range rows {
			recording.BySize[size] = append(recording.BySize[size], tune.Invocation{Outcome: tune.Succeeded, DurationMs: 300 + 7*float64(row)})
		}
	}
	return recording
}

func search(t *testing.T, recording replay.Recording, strategy tune.Strategy) *tune.Result {
	t.Helper()
	target, err := replay.New(recording, tune.Range{}, 1)
	if err != nil {
		t.Fatal(err)
	}
	result, err := tune.Run(t.Context(), target, tune.Options{Strategy: strategy, MaxInvocations: 100, Goal: tune.Goal{Prices: tune.Prices{GBSecond: 1}}})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestARowThatIsDealtAgainIsNoNewEvidence(t *testing.T) {
	for _, strategy := range []tune.Strategy{tune.Bayes, tune.Grid, tune.QLearning, tune.DQN} {
		result := search(t, recordingOf(3, 256, 1024), strategy)
		if result.MemoryMB != 256 || result.Expected.Warm.Count != 3 || result.Stopped == tune.StoppedSure ||
			!strings.Contains(strings.Join(result.Warnings, " "), "only 3 invocations at that size; record more") {
			t.Errorf("%s: %d MB on %+v, stopped at %q, with warnings %q", strategy, result.MemoryMB, result.Expected.Warm, result.Stopped, result.Warnings)
		}
		if !strategy.Learns() && (result.Invocations != 6 || result.Stopped != tune.StoppedAtRecordingEnd) {
			t.Errorf("%s: stopped at %q after %d invocations", strategy, result.Stopped, result.Invocations)
		}
	}
}

func TestOneSizeComparesNothing(t *testing.T) {
	if _, err := replay.New(recordingOf(4, 768), tune.Range{}, 1); err == nil || !strings.Contains(err.Error(), "too little") {
		t.Errorf("with 4 rows: %v", err)
	}
	if got := search(t, recordingOf(40, 768), tune.Bayes).Warnings; len(got) != 1 || !strings.Contains(got[0], "no sizes were compared") {
		t.Errorf("with 40 rows: %q", got)
	}
}
