//go:build amd64

package engine_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/settings"
	"github.com/foresail-dev/foresail/internal/sim"
)

var repin = flag.Bool("repin", false, "rewrite testdata/pinned, after a change that is meant to change decisions")

// TestPinnedDecisions shows that a refactoring changed no decision. Other architectures round differently.
func TestPinnedDecisions(t *testing.T) {
	eachPolicy(t, func(t *testing.T, name string, settings settings.Settings) {
		got := summarize(t, "from format 1", decisionsFromFixture(t, name, settings)) +
			summarize(t, "troubled", decisionsInTrouble(t, settings)) +
			summarize(t, "shadow", decisionsInShadow(t, settings))
		path := "testdata/pinned/" + name + ".txt"
		if *repin {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("the decisions changed; if that is meant, run with -repin:\n%s", diff)
		}
	})
}

func decisionsFromFixture(t *testing.T, name string, settings settings.Settings) []policy.Decision {
	const learned = 4 * hour
	state, err := os.ReadFile("testdata/format-1/" + name + ".state")
	if err != nil {
		t.Fatal(err)
	}
	restored := newEngine(t, settings)
	if err := restored.Restore(state); err != nil {
		t.Fatal(err)
	}
	load := burstyLoad(learned + 2*hour)
	later := sim.Load{Start: load.Start.Add(learned), Rates: load.Rates[learned/sim.Step:]}
	return decisionsOf(replay(webService(), later, sim.NewAdopted(settings, restored)))
}

// decisionsInTrouble meets a flash crowd, an upstream outage, and a different fault in each of five hours.
func decisionsInTrouble(t *testing.T, settings settings.Settings) []policy.Decision {
	faults := []sim.Disturbance{{Failing: 0.3}, {NoRates: true}, {NoCPU: true}, {Pending: true}, {ExtraWork: 0.6}}
	service := webService()
	service.Disturb = func(elapsed time.Duration) sim.Disturbance {
		index := int(elapsed/hour) - 2
		if index < 0 || index >= len(faults) || elapsed%hour > 20*time.Minute {
			return sim.Disturbance{}
		}
		return faults[index]
	}
	shape := silenced(sim.FlashCrowd(sim.Daily(300, 1000), 5*hour, 1500), 90*time.Minute, 94*time.Minute)
	return decisionsOf(runPolicy(t, settings, service, sim.Generate(shape, 8*hour, 0.05, 1)))
}

func decisionsInShadow(t *testing.T, settings settings.Settings) (decisions []policy.Decision) {
	settings.Mode = v1alpha1.Shadow
	shadow := newEngine(t, settings)
	webService().Replay(burstyLoad(3*hour), watched{sim.NewBaseline(settings), func(o policy.Observation) {
		decisions = append(decisions, shadow.Decide(o))
	}}, nil)
	return decisions
}

func decisionsOf(run record) (decisions []policy.Decision) {
	for _, moment := range run {
		decisions = append(decisions, moment.decision)
	}
	return decisions
}

// summarize gives a line for each hour: the sum of its values, and a digest of its whole decisions.
func summarize(t *testing.T, run string, decisions []policy.Decision) (lines string) {
	const perHour = int(hour / sim.Step)
	for from := 0; from < len(decisions); from += perHour {
		sum, digest := 0, sha256.New()
		for _, decision := range decisions[from:min(from+perHour, len(decisions))] {
			sum += max(0, valueOf(decision))
			if err := json.NewEncoder(digest).Encode(decision); err != nil {
				t.Fatal(err)
			}
		}
		lines += fmt.Sprintf("%s, hour %d: sum %d, digest %x\n", run, from/perHour, sum, digest.Sum(nil)[:8])
	}
	return lines
}
