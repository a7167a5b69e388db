package podsize

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/drone"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	tick = 5 * time.Minute
	day  = 24 * time.Hour
)

// world is three pods, under a replica policy that adds more past 70% of their request, and a VPA that applies each recommendation.
type world struct {
	Sizer
	in      Input
	elapsed time.Duration
	size    Size
	// load is the fleet's cores at the daily peak, and memory a pod's.
	load, memory float64
	// badShare gives that of the requests. It may be nil.
	badShare func(*world) float64
	killedAt time.Time
	noVPA    bool
	// sizes are all that the pods have had, and resized when they got each.
	sizes   []Size
	resized []time.Duration
}

func newWorld() *world {
	return &world{
		size: Size{1, GiB}, load: 0.42, memory: 200 * MiB,
		in: Input{
			Elapsed: tick, Goal: Goal{drone.Goal{PerformanceWeight: 0.5, CostWeight: 0.5}, DefaultPrices},
			Budget: 0.01, MinReplicas: 3, MaxReplicas: 50, Recovery: 2 * time.Minute, AddsPods: true,
		},
	}
}

func (w *world) now() time.Time { return time.Unix(1.8e9, 0).Add(w.elapsed) }

func (w *world) run(length time.Duration) policy.Sizing {
	for end := w.elapsed + length; w.elapsed < end; w.elapsed += tick {
		load := w.load * (0.75 + 0.25*math.Sin(2*math.Pi*float64(w.elapsed)/float64(day)))
		pods := max(3, math.Ceil(load/(0.7*w.size.CPU)))
		in := w.in
		in.Now, in.Replicas, in.Serving, in.Requests = w.now(), int(pods), pods, 100*tick.Seconds()
		if w.badShare != nil {
			in.Bad = w.badShare(w) * in.Requests
		}
		in.Containers = []policy.Container{{
			Name: "app", CPURequest: w.size.CPU, MemoryRequest: w.size.Memory, MemoryLimit: 2 * GiB, CPU: load / pods, Memory: w.memory, KilledAt: w.killedAt,
		}}
		w.Observe(&in)
		if advised := w.Recommendation().Containers; len(advised) > 0 && !w.noVPA && (Size{advised[0].CPU, advised[0].Memory}) != w.size {
			w.size = Size{advised[0].CPU, advised[0].Memory}
			w.sizes, w.resized = append(w.sizes, w.size), append(w.resized, w.elapsed)
		}
	}
	return *w.Recommendation()
}

func wantReason(t *testing.T, got policy.Sizing, reason string) {
	t.Helper()
	if got.Reason != reason {
		t.Errorf("got %+v, want %s", got, reason)
	}
}

func TestItStepsDownDailyAndSettles(t *testing.T) {
	w := newWorld()
	if early := w.run(46 * time.Hour); early.Reason != v1alpha1.ReasonTooLittleHistory || len(early.Containers) > 0 {
		t.Fatalf("after 46 hours: %+v", early)
	}
	wantReason(t, w.run(3*time.Hour), v1alpha1.ReasonStepOnTrial)
	last := w.run(20 * day)
	wantReason(t, last, v1alpha1.ReasonSizeKept)
	before, at := Size{1, GiB}, time.Duration(0)
	for i, size := range w.sizes {
		if size.CPU < stepShare*before.CPU || size.Memory < stepShare*before.Memory || size.Memory < 230*MiB || w.resized[i]-at < day {
			t.Errorf("from %v to %v after %s", before, size, w.resized[i]-at)
		}
		before, at = size, w.resized[i]
	}
	// Three pods of 200m carry the peak.
	if w.size.CPU < 0.12 || w.size.CPU > 0.22 || w.size.Memory > 245*MiB {
		t.Errorf("it settled at %v, by way of %v", w.size, w.sizes)
	}
	if want := HoursInMonth * 3 * (DefaultPrices.Of(Size{1, GiB}) - DefaultPrices.Of(Size{0.2, 230 * MiB})); math.Abs(last.MonthlySaving/want-1) > 0.05 {
		t.Errorf("the saving is %.2f, want about %.2f", last.MonthlySaving, want)
	}
}

func TestAStepThatNobodyAppliesGoesNoFurther(t *testing.T) {
	w := newWorld()
	w.noVPA = true
	got := w.run(6 * day)
	wantReason(t, got, v1alpha1.ReasonStepRecommended)
	if want := (policy.Requests{Name: "app", CPU: 0.75, Memory: 768 * MiB}); got.Containers[0] != want {
		t.Errorf("got %v, want %v", got.Containers, want)
	}
}

func TestAStepThatDoesWorseIsTakenBackAndSeldomRepeated(t *testing.T) {
	for name, c := range map[string]struct {
		share  float64
		within time.Duration
	}{"an outage": {0.9, 30 * time.Minute}, "a slower service": {0.03, 4 * time.Hour}} {
		w := newWorld()
		w.badShare = func(w *world) float64 {
			if w.size.CPU < 0.5 {
				return c.share
			}
			return 0.002
		}
		w.run(24 * day)
		// The third step is to 425m.
		if back := w.resized[3] - w.resized[2]; w.sizes[2].CPU >= 0.5 || w.sizes[3] != w.sizes[1] || back > c.within {
			t.Errorf("%s: taken back after %s, by way of %v", name, back, w.sizes)
		}
		failed, failures := 2, 1
		for i := 3; i < len(w.sizes); i++ {
			if w.sizes[i].CPU >= 0.5 {
				continue
			}
			if since := w.resized[i] - w.resized[failed]; since < firstBackoff && w.sizes[i].CPU < rejectedMargin*w.sizes[failed].CPU {
				t.Errorf("%s: tried %v only %s after %v", name, w.sizes[i], since, w.sizes[failed])
			}
			failed, failures = i, failures+1
		}
		if failures > 3 {
			t.Errorf("%s: %d steps failed in 24 days", name, failures)
		}
		if w.size.Memory > 300*MiB {
			t.Errorf("%s: memory was blamed too, and is still %.0f MiB", name, w.size.Memory/MiB)
		}
	}
}

func TestASpikeThatAStepDidNotCauseDoesNotUndoIt(t *testing.T) {
	w := newWorld()
	w.run(55 * time.Hour)
	w.badShare = func(*world) float64 { return 0.9 }
	w.run(30 * time.Minute)
	w.badShare = nil
	wantReason(t, w.run(time.Hour), v1alpha1.ReasonStepOnTrial)
}

func TestMemoryRisesAtOnce(t *testing.T) {
	w := newWorld()
	w.run(12 * day)
	w.memory = 400 * MiB
	if w.run(2 * tick); w.size.Memory < 460*MiB {
		t.Errorf("a new peak of 400 MiB left %.0f", w.size.Memory/MiB)
	}
	w.killedAt = w.now()
	if got := w.run(2 * tick); w.size.Memory < 2.5*GiB || (got.Reason != v1alpha1.ReasonOOMKilled && got.Reason != v1alpha1.ReasonStepTakenBack) {
		t.Errorf("a kill at 2 GiB left %.0f MiB: %+v", w.size.Memory/MiB, got)
	}
}

func TestALeakStopsTheStepsAndIsNotFedForEver(t *testing.T) {
	w := newWorld()
	w.run(4 * day)
	for range 10 * 24 {
		w.memory += 6 * MiB
		w.run(time.Hour)
	}
	wantReason(t, *w.Recommendation(), v1alpha1.ReasonMemoryGrowing)
	if w.size.Memory != GiB || w.size.CPU < 0.2 {
		t.Errorf("the pods have %v, by way of %v", w.size, w.sizes)
	}
}

func TestWhatKeepsASizeUp(t *testing.T) {
	settled := func(edit func(*Input)) Size {
		w := newWorld()
		edit(&w.in)
		w.run(16 * day)
		return w.size
	}
	usual := settled(func(*Input) {})
	if got := settled(func(in *Input) { in.Paused = true }); got != (Size{1, GiB}) {
		t.Errorf("paused: %v", got)
	}
	if got := settled(func(in *Input) { in.AddsPods, in.Budget = false, 0 }); got.CPU < 0.2 || got.CPU > 0.22 {
		t.Errorf("with no objective, %v should just cover the peak of 140m", got)
	}
	careful := drone.Goal{PerformanceWeight: 0.98, CostWeight: 0.02}
	if got := settled(func(in *Input) { in.Goal.Goal = careful }); got.CPU < 1.2*usual.CPU {
		t.Errorf("with weight on performance: %v, against %v", got, usual)
	}
	careful.MaxCPU = 0.7
	if got := settled(func(in *Input) { in.Goal.Goal = careful }); 3*got.CPU > careful.MaxCPU {
		t.Errorf("under a cap of %v cores: %v", careful.MaxCPU, got)
	}
}

func TestACapThatCannotBeKeptIsReported(t *testing.T) {
	w := newWorld()
	w.in.Goal.Goal = drone.Goal{PerformanceWeight: 0.9, CostWeight: 0.1, MaxMemory: 500 * MiB}
	wantReason(t, w.run(20*day), v1alpha1.ReasonOverCap)
	if w.size.Memory < 230*MiB {
		t.Errorf("the cap took memory to %.0f MiB", w.size.Memory/MiB)
	}
}

func TestRestartsChangeNothing(t *testing.T) {
	steady, restarted := newWorld(), newWorld()
	for range 8 * 24 {
		saved := restarted.Save()
		restarted.Restore(&saved)
		if diff := cmp.Diff(steady.run(time.Hour), restarted.run(time.Hour)); diff != "" {
			t.Fatal(diff)
		}
	}
}
