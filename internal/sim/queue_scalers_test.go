package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

// queueSettings have a target of 100 messages a pod, and so a guard of the 600 that a pod takes in a minute.
func queueSettings(t *testing.T, minReplicas int) settings.Settings {
	t.Helper()
	live, err := sim.QueueSettings(v1alpha1.Bandit, new(consumer(1)), sim.QueueHPA(100, minReplicas, 50), 0.01)
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func replicasOf(service sim.Service, rates []float64, scaler sim.Scaler) (counts []int) {
	service.Replay(sim.Load{Start: origin, Rates: rates}, scaler, func(moment sim.Moment) { counts = append(counts, moment.Replicas) })
	return counts
}

// awake gives the first step with a pod, and the first after it with none; -1 for never.
func awake(counts []int) (from, until int) {
	from = slices.IndexFunc(counts, func(count int) bool { return count > 0 })
	if from < 0 || !slices.Contains(counts[from:], 0) {
		return from, -1
	}
	return from, from + slices.Index(counts[from:], 0)
}

func TestWhenEachScalerWakesAndSleeps(t *testing.T) {
	underKEDA := func(keda *sim.KEDA) sim.Scaler {
		scaler := sim.NewBaseline(queueSettings(t, 0))
		scaler.KEDA = keda
		return scaler
	}
	adopted := func(value int) *sim.Adopted { return sim.NewAdopted(queueSettings(t, 0), constant(value)) }
	down := func(amiss sim.Disturbance) func(time.Duration) sim.Disturbance { return between(0, 99, amiss) }
	// Three messages come in step 9. KEDA polls in the odd steps.
	rates := make([]float64, 60)
	rates[9] = 0.2
	for name, test := range map[string]struct {
		scaler      sim.Scaler
		disturb     func(time.Duration) sim.Disturbance
		from, until int
	}{
		"an HPA sleeps after its window":              {sim.NewBaseline(queueSettings(t, 0)), nil, 10, 30},
		"an HPA with a minimum leaves a zero alone":   {sim.NewBaseline(queueSettings(t, 1)), nil, -1, -1},
		"an HPA with no metric stays at zero":         {sim.NewBaseline(queueSettings(t, 0)), down(sim.Disturbance{NoQueueMetric: true}), -1, -1},
		"KEDA cools down from the last active poll":   {underKEDA(sim.DefaultKEDA()), nil, 11, 33},
		"KEDA ignores a backlog under its activation": {underKEDA(&sim.KEDA{Activation: 3}), nil, -1, -1},
		"KEDA stays up while its trigger fails":       {underKEDA(sim.DefaultKEDA()), between(14, 50, sim.Disturbance{NoQueueMetric: true}), 11, 51},
		"the guard wakes over a value of zero":        {adopted(0), nil, 10, 11},
		"the guard wakes when the adapter is down":    {adopted(1), down(sim.Disturbance{AdapterDown: true}), 10, -1},
		"the guard wakes under KEDA":                  {adopted(1).Under(sim.DefaultKEDA()), down(sim.Disturbance{AdapterDown: true}), 11, -1},
		"a value wakes KEDA ahead of the work":        {adopted(1).Under(sim.DefaultKEDA()), nil, 3, -1},
		"KEDA's cool-down delays a value of zero":     {adopted(0).Under(sim.DefaultKEDA()), nil, 11, 33},
	} {
		service := consumer(0)
		service.Disturb = test.disturb
		if from, until := awake(replicasOf(service, rates, test.scaler)); from != test.from || until != test.until {
			t.Errorf("%s: it has pods from step %d until %d, want %d until %d", name, from, until, test.from, test.until)
		}
	}
}

func TestKEDAStaysUpWhileMessagesFlow(t *testing.T) {
	scaler := sim.NewBaseline(queueSettings(t, 0))
	scaler.KEDA = sim.DefaultKEDA()
	if counts := replicasOf(consumer(1), steady(2, 100), scaler); slices.Min(counts) != 1 {
		t.Errorf("the counts are %v, want 1 throughout", counts)
	}
}

// A target of T messages a pod settles where pods x rate = arrivals and backlog = pods x T, so each message waits T / rate.
func TestTheQueueGuardSettlesAtTheDeadline(t *testing.T) {
	var last sim.Moment
	consumer(1).Replay(sim.Load{Start: origin, Rates: steady(200, 400)}, sim.NewAdopted(queueSettings(t, 1), constant(1)), func(moment sim.Moment) { last = moment })
	within(t, "the pods", float64(last.Replicas), 20, 2)
	within(t, "the wait", last.Backlog/200, 60, 10)
}
