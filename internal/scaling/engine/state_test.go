package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/scaling/state"
	"github.com/foresail-dev/foresail/internal/sim"
)

var (
	algorithms    = []v1alpha1.Algorithm{v1alpha1.Bandit, v1alpha1.QLearning, v1alpha1.DQN, v1alpha1.Drone}
	writeFixtures = flag.Bool("write-fixtures", false, "write the fixtures of a state format that has none yet")
)

func eachPolicy(t *testing.T, test func(t *testing.T, name string, settings settings.Settings)) {
	for _, algorithm := range algorithms {
		for mode, goal := range map[string]float64{"objective": budget, "cpu": 0} {
			name := fmt.Sprint(algorithm, "-", mode)
			t.Run(name, func(t *testing.T) { test(t, name, sim.LiveSettings(algorithm, 60, maxReplicas, goal)) })
		}
	}
}

func burstyLoad(length time.Duration) sim.Load {
	return sim.Generate(sim.Bursts(300, 900, 20*time.Minute, 4*time.Minute), length, 0.05, 1)
}

func save(tb testing.TB, decider *engine.Engine) []byte {
	tb.Helper()
	state, err := decider.Save()
	if err != nil {
		tb.Fatal(err)
	}
	return state
}

func trained(t *testing.T, settings settings.Settings, load sim.Load) *engine.Engine {
	t.Helper()
	decider := newEngine(t, settings)
	webService().Replay(load, sim.NewAdopted(settings, decider), nil)
	return decider
}

// restarting saves and restores its engine now and then.
type restarting struct {
	t        *testing.T
	settings settings.Settings
	current  *engine.Engine
	count    int
}

func (r *restarting) Decide(o policy.Observation) policy.Decision {
	r.count++
	if r.count%97 == 1 {
		state := save(r.t, r.current)
		r.current = newEngine(r.t, r.settings)
		if err := r.current.Restore(state); err != nil {
			r.t.Fatal(err)
		}
	}
	return r.current.Decide(o)
}

func TestRestartsChangeNoDecision(t *testing.T) {
	eachPolicy(t, func(t *testing.T, _ string, settings settings.Settings) {
		load := burstyLoad(3 * hour)
		steady := runPolicy(t, settings, webService(), load)
		restarted := replay(webService(), load, sim.NewAdopted(settings, &restarting{t: t, settings: settings, current: newEngine(t, settings)}))
		for i := range steady {
			if diff := cmp.Diff(steady[i].decision, restarted[i].decision); diff != "" {
				t.Fatalf("decision %d differs:\n%s", i, diff)
			}
		}
	})
}

func TestEveryStateFormatStillOpens(t *testing.T) {
	const learned = 4 * hour
	eachPolicy(t, func(t *testing.T, name string, settings settings.Settings) {
		load := burstyLoad(learned + hour)
		for format := 1; format <= state.Format; format++ {
			path := fmt.Sprintf("testdata/format-%d/%s.state", format, name)
			stored, err := os.ReadFile(path)
			if *writeFixtures && format == state.Format && errors.Is(err, os.ErrNotExist) {
				stored = save(t, trained(t, settings, sim.Load{Start: load.Start, Rates: load.Rates[:learned/sim.Step]}))
				err = os.WriteFile(path, stored, 0o644)
			}
			restored := newEngine(t, settings)
			if err := errors.Join(err, restored.Restore(stored)); err != nil {
				t.Fatal(err)
			}
			atLeast(t, "the hours of experience", restored.Experience().Hours(), 3.9)
			atLeast(t, "the pod-hours on record", restored.Evidence().Foresail.PodHours, 30)
			run := replay(webService(), sim.Load{Start: load.Start.Add(learned), Rates: load.Rates[learned/sim.Step:]}, sim.NewAdopted(settings, restored))
			if guard := run[3].decision.Guard; guard == policy.GuardLearning {
				t.Errorf("format %d starts by learning again", format)
			}
			if settings.Algorithm == v1alpha1.Bandit && !strings.Contains(run[15*time.Minute/sim.Step].decision.Reason, "surge") {
				t.Errorf("format %d has forgotten the period: %s", format, run[15*time.Minute/sim.Step].decision.Reason)
			}
		}
	})
}

func TestTwoWeeksFitACheckpoint(t *testing.T) {
	// base64 and the object round the state take the rest of 64 KiB.
	const largest = 46 << 10
	load := sim.Generate(sim.Daily(5, 1000), 15*24*hour, 0.4, 1)
	for _, algorithm := range algorithms {
		settings := sim.LiveSettings(algorithm, 60, maxReplicas, budget)
		decider := newEngine(t, settings)
		webService().Replay(load, watched{sim.NewBaseline(settings), func(o policy.Observation) {
			// Only the history's finest tier needs every reading.
			if age := load.Start.Add(15 * 24 * hour).Sub(o.Time); age < 5*hour || (o.Time.Second() == 0 && (age < 73*hour || o.Time.Minute()%5 == 0)) {
				decider.Decide(o)
			}
		}}, nil)
		atMost(t, fmt.Sprint("the state of ", algorithm), float64(len(save(t, decider))), largest)
	}
}

func TestStateThatDoesNotFitIsRefused(t *testing.T) {
	state := save(t, trained(t, banditSettings(budget), burstyLoad(hour)))
	otherContainer := banditSettings(budget)
	otherContainer.Container = "proxy"
	for name, settings := range map[string]settings.Settings{
		"no objective":      banditSettings(0),
		"another container": otherContainer,
	} {
		decider := newEngine(t, settings)
		if err := decider.Restore(state); !errors.Is(err, engine.ErrStateMismatch) || decider.Experience() != 0 {
			t.Errorf("%s: got %v, and %s of experience", name, err, decider.Experience())
		}
	}
	for _, damaged := range [][]byte{nil, []byte("rubbish"), state[:len(state)/2]} {
		if err := newEngine(t, banditSettings(budget)).Restore(damaged); err == nil || errors.Is(err, engine.ErrStateMismatch) {
			t.Errorf("%d damaged bytes gave %v", len(damaged), err)
		}
	}
}

func TestReconfigureKeepsOnlyWhatFits(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*settings.Settings)
		keeps  bool
	}{
		"bounds":    {func(s *settings.Settings) { s.Rules.Max = 50 }, true},
		"target":    {func(s *settings.Settings) { s.Budget = 0.002 }, true},
		"algorithm": {func(s *settings.Settings) { s.Algorithm = v1alpha1.QLearning }, false},
		"queries":   {func(s *settings.Settings) { s.Queries++ }, false},
		"objective": {func(s *settings.Settings) { s.Budget = 0 }, false},
	} {
		settings := banditSettings(budget)
		decider := trained(t, settings, burstyLoad(hour))
		test.change(&settings)
		if err := decider.Reconfigure(settings); err != nil || (decider.Experience() > 0) != test.keeps {
			t.Errorf("changing the %s gave %v, and left %s of experience", name, err, decider.Experience())
		}
	}
}

func TestSeedFitsPodsOfAnotherSize(t *testing.T) {
	settings := banditSettings(0)
	seed := save(t, trained(t, settings, steadyLoad(4*hour)))
	for _, request := range []float64{0.04, 8} {
		service, seeded := webService(), newEngine(t, settings)
		service.CPURequest = request
		if err := seeded.Seed(seed); err != nil {
			t.Fatal(err)
		}
		run := replay(service, steadyLoad(25*time.Minute), sim.NewAdopted(settings, seeded))
		atMost(t, "the largest fleet", run.mostPods(), 45)
		atLeast(t, "the smallest fleet", run.leastPods(), 26)
		last := run[len(run)-1].decision
		atMost(t, "the forecast's error", relativeError(last.Figures.Forecast, 20*0.96*request), 0.15)
		if last.Guard == policy.GuardLearning {
			t.Error("a seeded policy is still acting as its baseline")
		}
	}
}

func TestAChangeKeepsTheSameLiveAndAfterARestart(t *testing.T) {
	for name, change := range map[string]func(*settings.Settings){
		"algorithm": func(s *settings.Settings) { s.Algorithm = v1alpha1.Bandit },
		"queries":   func(s *settings.Settings) { s.Queries++ },
		"drone":     func(s *settings.Settings) { s.Drone.Mode = v1alpha1.DronePublic },
	} {
		settings := sim.LiveSettings(v1alpha1.Drone, 60, maxReplicas, budget)
		live := trained(t, settings, burstyLoad(hour))
		before := save(t, live)
		change(&settings)
		if err := live.Reconfigure(settings); err != nil {
			t.Fatal(err)
		}
		got, err := state.Decode(save(t, live))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(throughEngine(t, settings, before), got); diff != "" {
			t.Errorf("changing the %s:\n%s", name, diff)
		}
		if kept := got.Memory.Objective.Cost.Cost > 0; kept == (name == "queries") {
			t.Errorf("changing the %s: the cost of a request is kept: %t", name, kept)
		}
	}
}
