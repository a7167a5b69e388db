package backtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/sim"
)

const (
	// nominalRate is the requests a second that fill a pod whose real capacity is unknown.
	nominalRate = 50
	// usualPeakPods is how many pods such a service is taken to need at its peak, unless the HPA's bounds suggest otherwise.
	usualPeakPods = 30
	// peakShare of the time the load is under what counts as its peak.
	peakShare = 0.99
	// longGap is too long for a straight line to stand for the load.
	longGap = 15 * time.Minute
)

// Trace is load from a file.
type Trace struct {
	Trace *trace.Trace
	// Path is the file's name, for the result.
	Path string
	// PodRate is the requests a second that fill one pod. Without it, only the trace's shape is used. A queue needs it.
	PodRate float64
	// Since keeps only the end of the trace; 0 keeps it all.
	Since time.Duration
}

func (t Trace) scenario(_ context.Context, set *setup) (*scenario, error) {
	file := t.Trace
	if err := checkPodRate(t.PodRate, set); err != nil {
		return nil, err
	}
	switch {
	case t.PodRate == 0 && set.isQueue():
		return nil, errors.New("a trace does not show a pod's rate, on which a queue's waits depend; give the messages a second that a fully busy pod takes with --pod-rate")
	case t.PodRate > 0 && file.UnitAssumed && file.Step != time.Second:
		return nil, fmt.Errorf("%s does not say whether its values are counts or rates, which --pod-rate needs to know; give --trace-values count or per-second", t.Path)
	}
	scene := &scenario{origin: t.Path, unit: set.noun() + "/s", shown: file.Rates(sim.Step), load: sim.Load{Start: file.Start()}}
	scene.trace = TraceSummary{Samples: file.Samples, Total: file.Total, Unit: string(file.Unit), StepSeconds: file.Step.Seconds()}
	scene.unknown = make([]bool, len(scene.shown))
	for _, gap := range file.Gaps() {
		first, end := (gap.From.Sub(file.Start())+sim.Step-1)/sim.Step, gap.To.Sub(file.Start())/sim.Step
		for step := first; gap.To.Sub(gap.From) > longGap && step < end; step++ {
			scene.unknown[step] = true
		}
	}
	if dropped := len(scene.shown) - max(1, int(t.Since/sim.Step)); t.Since > 0 && dropped > 0 {
		scene.load.Start, scene.shown, scene.unknown = scene.timeOf(dropped), scene.shown[dropped:], scene.unknown[dropped:]
	}
	if slices.Max(scene.shown) == 0 {
		return nil, errors.New(t.Path + " shows no traffic in that time, so there is nothing to scale for")
	}
	scene.assume("The trace has %s rows of %.80q, %s apart, read as %s (from %s; --trace-values).",
		grouped(float64(file.Samples), 0), file.Name, formatDuration(file.Step), strings.ReplaceAll(file.Unit.Describe(), "requests", set.noun()), file.UnitSource)
	scene.warnings = slices.Clone(file.Notes)
	scene.size(set, t.PodRate)
	if file.Step > sim.Step {
		scene.addArrivalNoise()
		scene.assume("Within a row, %s arrive at random at a steady rate. Any burst shorter than %s is lost.", set.noun(), formatDuration(file.Step))
	}
	return scene, nil
}

func checkPodRate(podRate float64, set *setup) error {
	if !(podRate >= 0 && podRate < 1e12) {
		return fmt.Errorf("--pod-rate is %g; want %s a second", podRate, set.noun())
	}
	return nil
}

// size gives the shown load a service. With no podRate, it scales the load to one that suits the HPA's bounds.
func (s *scenario) size(set *setup, podRate float64) {
	set.settle(0)
	scale := 1.0
	if podRate > 0 {
		s.assume("A pod is full at %s %s (--pod-rate).", figure(podRate), s.unit)
	} else {
		peak := quantile(s.shown, peakShare)
		if peak == 0 {
			peak = slices.Max(s.shown)
		}
		rules := &set.settings.Rules
		pods := math.Ceil(float64(rules.Min+2*rules.Max) / 3)
		if rules.Max >= defaultMaxReplicas && 2*rules.Min < usualPeakPods {
			pods = usualPeakPods
		}
		podRate = nominalRate
		scale = pods * set.usualFullness() * podRate / peak
		s.assume("A pod is taken to be full at %s %s, so that the HPA needs %.0f pods for a peak of %s/s. Give --pod-rate for your own size.", figure(podRate/scale), s.unit, pods, figure(peak))
	}
	if set.isQueue() {
		// An HPA's target counts messages, so it is the pod that is scaled, not the load.
		s.service, s.load.Rates = set.consumer(podRate/scale), slices.Clone(s.shown)
		return
	}
	s.curve = assumedCurve
	s.service = set.pod.service(podRate, s.curve)
	s.load.Rates = make([]float64, len(s.shown))
	for i, rate := range s.shown {
		s.load.Rates[i] = rate * scale
	}
}

// addArrivalNoise keeps a row's rate from holding perfectly still, which would flatter a forecast.
func (s *scenario) addArrivalNoise() {
	source := rand.NewPCG(1, 1)
	for i, rate := range s.load.Rates {
		// Past this many arrivals the noise is nothing, and drawing it loses precision.
		if arrivals := rate * sim.Step.Seconds(); arrivals > 0 && arrivals < 1e9 {
			s.load.Rates[i] = distuv.Poisson{Lambda: arrivals, Src: source}.Rand() / sim.Step.Seconds()
		}
	}
}

// Example is a generated week: daily traffic, a quieter weekend, a job every six hours and one flash crowd.
type Example struct{}

func (Example) scenario(_ context.Context, set *setup) (*scenario, error) {
	const day = 24 * time.Hour
	daily, job := sim.Daily(150, 800), sim.Bursts(0, 180, 6*time.Hour, 20*time.Minute)
	shape := sim.FlashCrowd(func(elapsed time.Duration) float64 {
		weekend := min(max(float64(elapsed-5*day)/float64(4*time.Hour), 0), 1)
		return daily(elapsed)*(1-0.35*weekend) + job(elapsed)
	}, 3*day+10*time.Hour, 500)
	load := sim.Generate(shape, 7*day, 0.05, 1)
	scene := &scenario{origin: "a generated example", unit: set.noun() + "/s", shown: load.Rates, load: sim.Load{Start: load.Start}, unknown: make([]bool, len(load.Rates))}
	scene.trace = TraceSummary{Samples: len(load.Rates), Unit: string(trace.Count), StepSeconds: sim.Step.Seconds()}
	for _, rate := range load.Rates {
		scene.trace.Total += math.Round(rate * sim.Step.Seconds())
	}
	scene.warn("This load is generated, and says nothing of your service. Give hpa/NAME --prometheus URL, or --trace FILE.")
	scene.size(set, 0)
	return scene, nil
}
