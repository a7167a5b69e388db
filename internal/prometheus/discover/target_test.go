package discover

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProposedTargetWasKeptAndAtMostDoublesTheBadRequests(t *testing.T) {
	for had := leastBudget / 2; had <= mostBad; had *= 1.013 {
		for _, usual := range []float64{had, 0.7 * had, 0} {
			var proposal Proposal
			if err := proposal.setTarget("", tally{share: had, usual: usual}); err != nil {
				t.Fatal(err)
			}
			if budget := budgetOf(proposal.Objective.Target); budget*slack < had || budget > 2*had*slack {
				t.Fatalf("with %g bad, and usually %g, the target is %s", had, usual, proposal.Objective.Target)
			}
		}
	}
}

func TestProposedTargets(t *testing.T) {
	const week = 7 * 24 * time.Hour
	for name, c := range map[string]struct {
		had             tally
		target, warning string
	}{
		"steady":  {tally{0.001, 0.001, week}, "99.8%", ""},
		"uneven":  {tally{0.0033, 0.003, week}, "99.4%", ""},
		"outage":  {tally{0.009, 0.0005, week}, "99%", "choose 99.9%"},
		"perfect": {tally{0, 0, week}, "99.999%", "next to no bad requests"},
		"young":   {tally{0.01, 0.01, time.Hour}, "98%", "less than a day"},
	} {
		var proposal Proposal
		err := proposal.setTarget("", c.had)
		said := strings.Join(proposal.Warnings, " ")
		if err != nil || proposal.Objective.Target != c.target || !strings.Contains(said, c.warning) || (c.warning == "") != (said == "") {
			t.Errorf("%s: got %+v, %v", name, proposal, err)
		}
	}
}

func TestAlternatives(t *testing.T) {
	for target, want := range map[string][]string{
		"99.8%": {"99.9%", "99%"}, "99.5%": {"99.8%", "98%"}, "99.999%": {"99.995%"}, "99.9999%": {"99.999%"}, "40%": {"70%"},
	} {
		var got []string
		for _, budget := range Alternatives(budgetOf(target)) {
			got = append(got, TargetOf(budget))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", target, got, want)
		}
	}
}
