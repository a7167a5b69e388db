package sim_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/foresail-dev/foresail/internal/sim"
)

// consumer's pods take 10 messages a second on one core, and a message is late after a minute.
func consumer(pods int) sim.Service {
	return sim.Service{PodRate: 10, InitialPods: pods, Queue: &sim.Queue{MaxWait: time.Minute, StartsAtZero: pods == 0}}
}

func within(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

func TestAConsumerMayBeFullyBusy(t *testing.T) {
	run := play(consumer(4), steady(40, 40), nil)
	near(t, "the late messages", run.Bad, 0)
	near(t, "the backlog", run.moments[39].Backlog, 0)
	near(t, "the cores", run.moments[39].CPU, 4)
	near(t, "the longest wait", run.Waits.Quantile(1).Seconds(), 0)
}

// With 15 arriving and 10 taken each second, the message that arrives at time t waits t/2.
func TestWaitsInASteadyOverloadFollowTheClosedForm(t *testing.T) {
	run := play(consumer(1), steady(15, 40), nil)
	near(t, "the backlog after 600 s", run.moments[39].Backlog, 5*600)
	// Those that came after 120 s are late, and those that came before 540 s are known to be by the end.
	near(t, "the late messages", run.Bad, 15*(540-120))
	// Those that came in the first 400 s have been taken.
	within(t, "the median wait", run.Waits.Quantile(0.5).Seconds(), 100, 0.1)
	within(t, "the 90th percentile", run.Waits.Quantile(0.9).Seconds(), 180, 0.1)
	within(t, "the longest wait", run.Waits.Quantile(1).Seconds(), 200, 1e-6)
}

// oneByOne takes whole messages in order, on a clock of a hundredth of a second. It returns their waits.
func oneByOne(rates, capacities []float64) (waits []float64) {
	const tick, ticksInStep = 0.01, 1500
	var waiting []float64
	var arriving, effort float64
	for i := range len(rates) * ticksInStep {
		now := float64(i) * tick
		for arriving += rates[i/ticksInStep] * tick; arriving >= 1; arriving-- {
			waiting = append(waiting, now)
		}
		for effort += capacities[i/ticksInStep] * tick; effort >= 1 && len(waiting) > 0; effort-- {
			waits, waiting = append(waits, now-waiting[0]), waiting[1:]
		}
		effort = min(effort, 1)
	}
	return waits
}

func TestTheFluidQueueAgreesWithWholeMessages(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		rates, changes := make([]float64, 200), map[int]int{150: 50}
		for step := range 150 {
			rates[step] = float64(random.IntN(2) * random.IntN(120))
			if random.IntN(5) == 0 {
				changes[step] = random.IntN(8)
			}
		}
		service := consumer(2)
		service.Queue.MaxWait = 50 * time.Second
		run := play(service, rates, changes)
		var capacities []float64
		for _, moment := range run.moments {
			capacities = append(capacities, 10*float64(moment.Ready))
		}
		waits := oneByOne(rates, capacities)
		slices.Sort(waits)
		inTime, _ := slices.BinarySearch(waits, 50)
		if inTime == 0 || inTime == len(waits) {
			t.Fatalf("seed %d: %d of %d messages are in time, which tests little", seed, inTime, len(waits))
		}
		within(t, "the messages taken", float64(len(waits)), run.Requests, 1)
		within(t, "the late share", run.BadShare(), 1-float64(inTime)/float64(len(waits)), 0.002)
		for _, share := range []float64{0.25, 0.5, 0.9, 0.99} {
			want := waits[int(share*float64(len(waits)))]
			within(t, "a quantile of the waits", run.Waits.Quantile(share).Seconds(), want, 0.2+0.02*want)
		}
	}
}

func TestAStalledConsumerIdlesWhileMessagesGoLate(t *testing.T) {
	service := consumer(4)
	service.IdleCPU, service.Disturb = 0.1, between(10, 99, sim.Disturbance{Stalled: true})
	run := play(service, steady(20, 30), nil)
	near(t, "the backlog", run.moments[29].Backlog, 20*300)
	near(t, "the late messages, though none was taken", run.Bad, 20*240)
	near(t, "the cores", run.moments[29].CPU, 0.4)
}

func TestWhatLimitsAConsumersRate(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*sim.Service)
		want   float64
	}{
		"nothing":        {func(*sim.Service) {}, 80},
		"partitions":     {func(s *sim.Service) { s.Queue.Partitions = 3 }, 30},
		"dearer work":    {func(s *sim.Service) { s.Disturb = at(4, sim.Disturbance{ExtraWork: 1}) }, 40},
		"redelivery":     {func(s *sim.Service) { s.Disturb = at(4, sim.Disturbance{Failing: 0.25}) }, 60},
		"a CPU limit":    {func(s *sim.Service) { s.CPULimit = 0.5 }, 40},
		"cold pods":      {func(s *sim.Service) { s.Warmup = sim.Warmup{ExtraWork: 1, Length: time.Minute} }, 60},
		"start-up":       {func(s *sim.Service) { s.Startup = time.Minute }, 40},
		"a node to wait": {func(s *sim.Service) { s.Nodes = sim.Nodes{Pods: 6, Wait: time.Minute} }, 60},
	} {
		service := consumer(4)
		test.change(&service)
		near(t, "the rate with "+name, play(service, steady(1000, 5), map[int]int{4: 8}).moments[4].Served, test.want)
	}
}

func TestColdStartsAreTheWakesThatCameLate(t *testing.T) {
	service := consumer(0)
	service.Startup = 30 * time.Second
	rates := make([]float64, 40)
	rates[5], rates[6], rates[25] = 1, 1, 1
	run := play(service, rates, map[int]int{7: 1, 12: 0, 20: 1, 30: 0})
	if run.Wakes != 2 || run.ColdStarts != 1 {
		t.Errorf("there were %d wakes and %d cold starts, want 2 and 1", run.Wakes, run.ColdStarts)
	}
	// A stopping pod is paid for in its last step.
	near(t, "the pod-hours", run.PodHours, (6+11)*sim.Step.Hours())
	near(t, "the time at zero", run.AtZero.Seconds(), (40-17)*15)
	near(t, "the longest wait", run.Waits.Quantile(1).Seconds(), 60)
	if asleep := run.seen[15]; asleep.Replicas != 0 || asleep.CPU != nil || asleep.Halted || *asleep.Backlog != 0 {
		t.Errorf("at zero the scaler saw %+v", asleep)
	}
}

func TestAQueuesSignals(t *testing.T) {
	seenWith := func(amiss sim.Disturbance) (rate, backlog *float64) {
		service := consumer(1)
		service.Signals.Rates = sim.Sampling{Every: 30 * time.Second, Window: time.Minute}
		service.Disturb = at(20, amiss)
		o := play(service, steady(12, 21), nil).seen[20]
		if o.BadRate != nil || (o.Backlog != nil && o.RatesTime.Sub(origin) != 270*time.Second) {
			t.Errorf("the scaler saw %+v", o)
		}
		return o.RequestRate, o.Backlog
	}
	const missing = -1
	for name, test := range map[string]struct {
		amiss         sim.Disturbance
		rate, backlog float64
	}{
		"nothing amiss":   {sim.Disturbance{}, 12, 2 * 270},
		"no Prometheus":   {sim.Disturbance{NoRates: true}, missing, missing},
		"no arrivals":     {sim.Disturbance{NoArrivals: true}, missing, 540},
		"no backlog":      {sim.Disturbance{NoBacklog: true}, 12, missing},
		"a false rate":    {sim.Disturbance{FalseRate: new(1e6)}, 1e6, 540},
		"a false backlog": {sim.Disturbance{FalseBacklog: new(0.0)}, 12, 0},
	} {
		rate, backlog := seenWith(test.amiss)
		near(t, "the rate with "+name, ptr.Deref(rate, missing), test.rate)
		near(t, "the backlog with "+name, ptr.Deref(backlog, missing), test.backlog)
	}
}

func TestAHaltHoldsZeroAgainstTheScaler(t *testing.T) {
	service := consumer(3)
	service.Disturb = between(5, 10, sim.Disturbance{Halted: true})
	run := play(service, steady(1, 12), map[int]int{7: 5})
	run.wantPods(t, 7, [2]int{0, 0}, [2]int{0, 0}, [2]int{0, 0}, [2]int{1, 1})
	if !run.seen[7].Halted || run.seen[11].Halted {
		t.Errorf("the scaler saw %+v, then %+v", run.seen[7], run.seen[11])
	}
}
