package main

import (
	"fmt"
	"io"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// decidedPercent is the decisions made, of the one that each policy is due at every interval.
func (r *result) decidedPercent() float64 {
	return 100 * r.leader.perSecond.decisions * policy.Interval.Seconds() / float64(r.policies)
}

func printStages(out io.Writer, results []*result) {
	fmt.Fprint(out, `
| Process | Resident MiB | Peak MiB | Cores | Read p50, ms | Read p99, ms | Failed reads | Writes a second | Decided | Follower MiB |
| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |
`)
	common := func(name string, u *usage) {
		fmt.Fprintf(out, "| %s | %.0f | %.0f | %.3f | %.2f | %.2f | %d of %d |",
			name, u.residentMiB, u.peakMiB, u.cores(), u.readMillis(0.5), u.readMillis(0.99), u.failedReads, len(u.reads))
	}
	for _, r := range results {
		if r.compare {
			common("Bare adapter", &r.bare)
			fmt.Fprintln(out, " | | |")
		}
		name := fmt.Sprint(r.policies, " policies")
		if r.unrelated > 0 {
			name += fmt.Sprint(", ", r.unrelated, " unrelated pods")
		}
		common(name, &r.leader)
		fmt.Fprintf(out, " %.1f | %.1f%% | %.0f |\n", r.leader.perSecond.writes, r.decidedPercent(), r.followerMiB)
	}
	if base := results[0]; base.compare {
		fmt.Fprintf(out, "\nAfter kill -9 of the leader, the other replica had decided all %d policies in %.0f s.\n", base.policies, base.failOver.Seconds())
	}
}

// printTargets reports whether every target was met.
func printTargets(out io.Writer, base, pods, large *result) bool {
	growth := float64(large.policies) / float64(base.policies)
	fmt.Fprint(out, "\n| Figure | Measured | At most | |\n| --- | --- | --- | --- |\n")
	met := true
	for _, target := range []struct {
		name           string
		measured, most float64
	}{
		{"Resident MiB, at its peak", base.leader.peakMiB, 300},
		{"Cores", base.leader.cores(), 0.1},
		{"Read p99, over the bare adapter's", base.leader.readMillis(0.99) / base.bare.readMillis(0.99), 1.2},
		{"Writes a second", base.leader.perSecond.writes, 5},
		{"More MiB with 20,000 unrelated pods", pods.leader.residentMiB - base.leader.residentMiB, 40},
		{"Decisions skipped a second, with 5,000 policies", large.leader.perSecond.skipped, 0},
		// The counter is read in the midst of a round, which blurs it by a few decisions.
		{"Percent of decisions not made, with 5,000", max(0, 100-large.decidedPercent()), 1},
		{"Memory with 5,000, over that with 1,000", large.leader.residentMiB / base.leader.residentMiB, growth},
		{"CPU with 5,000, over that with 1,000", large.leader.cores() / base.leader.cores(), growth},
		{"Failed reads", float64(base.leader.failedReads + pods.leader.failedReads + large.leader.failedReads), 0},
		{"Seconds to fail over", base.failOver.Seconds(), 30},
	} {
		verdict := "met"
		if target.measured > target.most {
			verdict, met = "MISSED", false
		}
		fmt.Fprintf(out, "| %s | %.3g | %g | %s |\n", target.name, target.measured, target.most, verdict)
	}
	return met
}
