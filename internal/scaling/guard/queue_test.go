package guard

import (
	"math"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/queue"
)

// coldStart is a curve on which this share of the messages is late, however many come.
type coldStart float64

func (c coldStart) BadShare(float64) float64 { return float64(c) }

func TestNoGainRemovesPodsOnlyOnceTheyAreKnownNotToHelp(t *testing.T) {
	limited := queue.Findings{Limited: true}
	for name, test := range map[string]struct {
		outlook queue.Outlook
		want    int
	}{
		"no doubt":             {queue.Outlook{Useful: math.Inf(1)}, 30},
		"a probe":              {queue.Outlook{Useful: 21}, 21},
		"a suspicion":          {queue.Outlook{Useful: 6}, 10},
		"a finding":            {queue.Outlook{Useful: 6, Findings: limited}, 6},
		"a limit out of reach": {queue.Outlook{Useful: 40, Findings: limited}, 30},
	} {
		v := Verdict{Replicas: 30}
		NoGain{Outlook: &test.outlook, Current: 10}.Apply(&v)
		if v.Replicas != test.want || (v.Guard == policy.GuardNoGain) != (test.want < 30) {
			t.Errorf("%s: got %+v; want %d", name, v, test.want)
		}
	}
}

func TestSleepWaitsOutAStartUpAndWeighsAColdStart(t *testing.T) {
	for name, test := range map[string]struct {
		idle     time.Duration
		late     coldStart
		proposal policy.Proposal
		want     int
	}{
		"idle, with nothing expected":     {time.Minute, 0.5, policy.Proposal{}, 0},
		"idle for less than a start-up":   {59 * time.Second, 0.5, policy.Proposal{}, 3},
		"a trickle is expected":           {time.Hour, 0.5, policy.Proposal{Forecast: 0.1}, 0},
		"work is expected":                {time.Hour, 0.5, policy.Proposal{Forecast: 1}, 3},
		"a cold start meets the deadline": {time.Hour, 0, policy.Proposal{Forecast: 1}, 0},
		"pods are starting for a surge":   {time.Hour, 0, policy.Proposal{Ramping: true}, 3},
	} {
		outlook := &queue.Outlook{Idle: test.idle, Curve: test.late, Price: 100, Findings: queue.Findings{PodRate: 10}}
		if got := fromThree(Sleep{Outlook: outlook, Proposal: test.proposal, Startup: time.Minute}.Apply); got != test.want {
			t.Errorf("%s: got %d; want %d", name, got, test.want)
		}
	}
}

func TestWakeKeepsAPodForWorkOrForDoubt(t *testing.T) {
	for rule, want := range map[Wake]int{{}: 0, {Work: true}: 1, {Missing: true}: 1} {
		var v Verdict
		rule.Apply(&v)
		if v.Replicas != want {
			t.Errorf("%+v: got %d; want %d", rule, v.Replicas, want)
		}
	}
}
