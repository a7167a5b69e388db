package size

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/podsize"
)

// oversized is four pods of a core and a GiB, which use a fifth of each. With under cliff cores, their requests fail.
func oversized(hours int, cliff float64) *Workload {
	usage := slices.Repeat(podsize.Usage{{CPU: 0.2, Memory: 200 * podsize.MiB}}, hours)
	replay := &Replay{
		Allowed: func(float64) float64 { return 0.01 },
		Run: func(_ context.Context, requests []podsize.Size, minReplicas int) (Outcome, error) {
			outcome := Outcome{Pods: float64(max(2, minReplicas))}
			if requests != nil && requests[0].CPU < cliff {
				outcome.BadShare = 0.5
			}
			return outcome, nil
		},
	}
	return &Workload{
		HPA: "shop/web", Target: hpa.CPUTarget{Percent: 60}, MinReplicas: 4, RecordedPods: 4,
		Pod:    &podsize.Pod{Containers: []podsize.Container{{Name: "app", Request: podsize.Size{CPU: 1, Memory: podsize.GiB}, Usage: usage}}},
		Replay: func(context.Context) (*Replay, error) { return replay, nil },
	}
}

func recommended(t *testing.T, workload *Workload) *Result {
	t.Helper()
	result, err := Recommend(t.Context(), workload, podsize.DefaultPrices)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheCheapestSizeThatKeepsTheGoalIsFound(t *testing.T) {
	for _, cliff := range []float64{0.12, 0.25, 0.4, 0.77, 1} {
		result := recommended(t, oversized(168, cliff))
		app := result.Containers[0]
		if app.CPURequest < cliff || app.CPURequest > hpaResolution*cliff+0.005 {
			t.Errorf("with a cliff at %v cores, the request is %v", cliff, app.CPURequest)
		}
		if app.MemoryRequest != 230*podsize.MiB {
			t.Errorf("memory is %d MiB; want the peak of 200 and 15%%", app.MemoryRequest/podsize.MiB)
		}
		want := 4 * podsize.HoursInMonth * (0.04*(1-app.CPURequest) + 0.005*(1024-230)/1024)
		if math.Abs(result.MonthlySaving-want) > 1e-6 {
			t.Errorf("the saving is %v; want %v", result.MonthlySaving, want)
		}
	}
}

func TestTheTargetKeepsItsCoresAndWarnsIfOutOfReach(t *testing.T) {
	for cliff, warns := range map[float64]bool{0.3: true, 0.8: false} {
		result := recommended(t, oversized(168, cliff))
		if cores := float64(result.CPUTarget.Rescaled) / 100 * result.Containers[0].CPURequest; math.Abs(cores-0.6) > 0.01 {
			t.Errorf("the target now means %v cores; want 0.6", cores)
		}
		if got := strings.Contains(strings.Join(result.Warnings, ""), "cannot reach"); got != warns {
			t.Errorf("with a cliff at %v cores, the warnings are %q", cliff, result.Warnings)
		}
	}
}

func TestMinReplicasIsPricedAgainstOne(t *testing.T) {
	floor := recommended(t, oversized(168, 0.3)).MinReplicas
	if want := 2 * podsize.HoursInMonth * 0.045; floor.Count != 4 || math.Abs(floor.MonthlyCost-want) > 1e-6 {
		t.Errorf("got %+v; want two spare pods at %v", floor, want)
	}
}

func TestWithNoReplayCPUCoversThePeak(t *testing.T) {
	workload := oversized(168, 0)
	workload.Replay = nil
	if got := recommended(t, workload).Containers[0].CPURequest; got != 0.29 {
		t.Errorf("the request is %v; want 0.29, which the peak of 0.2 fills to 70%%", got)
	}
}

func TestTooLittleHistoryIsNotReplayed(t *testing.T) {
	workload := oversized(47, 0.3)
	workload.Replay = func(context.Context) (*Replay, error) { return nil, errors.New("replayed") }
	if result := recommended(t, workload); result.Reason != v1alpha1.ReasonTooLittleHistory || len(result.Containers) > 0 {
		t.Errorf("got %+v", result)
	}
}
