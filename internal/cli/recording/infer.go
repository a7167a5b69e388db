package recording

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

const (
	// A run that was killed reports its whole memory, or a MB less: 127 of 128.
	fullMemory = 0.99
	// Less memory never makes a function faster. In the 27,600 recorded runs of docs/tune.md, none took under 0.9 of
	// the next size's fastest; this leaves room for a shorter recording,
	earlyEnd = 0.7
	// which needs this many runs to show how fast a size can be.
	fewestToCompare = 5
	// Lambda stops a run a little after its timeout: by up to this long, and this share of the timeout.
	overrunMs, overrunShare = 15, 0.002
)

// inferFailures marks the runs that seem to have failed, in a recording that does not say how its runs ended.
// Such a run is short, so its size would look fast and cheap.
func inferFailures(recording *replay.Recording) {
	sizes := slices.Sorted(maps.Keys(recording.BySize))
	var longestMs, timeoutMs float64
	for _, size := range sizes {
		runs := recording.BySize[size]
		// If a smaller size ran past the mark, it is no timeout: the function waits that long.
		if mark := pileUp(runs); mark > 0 && longestMs <= latestStop(mark) {
			timeoutMs = mark
		}
		slowestMs := slices.MaxFunc(runs, byDuration).DurationMs
		longestMs = max(longestMs, slowestMs)
		for i, run := range runs {
			switch {
			case float64(run.UsedMB) >= fullMemory*float64(size):
				runs[i].Outcome, runs[i].Detail = tune.OutOfMemory, "inferred: its memory was full"
			case timeoutMs > 0 && stoppedAt(run.DurationMs, timeoutMs) && slowestMs <= latestStop(timeoutMs):
				runs[i].Outcome, runs[i].Detail = tune.TimedOut, fmt.Sprintf("inferred: its runs end at %g s", timeoutMs/1000)
			}
		}
	}
	markEarlyEnds(recording.BySize, sizes)
	var counts []string
	for _, size := range sizes {
		runs := recording.BySize[size]
		if failed := len(runs) - len(finished(runs)); failed > 0 {
			counts = append(counts, fmt.Sprintf("%d of %d at %d MB", failed, len(runs), size))
		}
	}
	if counts != nil {
		recording.Warnings = append(recording.Warnings, fmt.Sprintf(
			"The file does not say how runs ended, and some look like failures: %s. If they were not, add a %s column.", tune.Brief(strings.Join(counts, ", ")), status))
	}
}

func latestStop(timeoutMs float64) float64 { return timeoutMs*(1+overrunShare) + overrunMs }

func stoppedAt(durationMs, timeoutMs float64) bool {
	return durationMs >= timeoutMs-1 && durationMs <= latestStop(timeoutMs)
}

// pileUp is the whole second, in ms, at which a size's slowest runs gather, or 0. Runs that end by themselves thin out
// towards the slowest, so more of them lie just under the second than on it.
func pileUp(runs []tune.Invocation) float64 {
	longest := slices.MaxFunc(runs, byDuration).DurationMs
	mark := 1000 * math.Floor((longest+1)/1000)
	if mark == 0 || !stoppedAt(longest, mark) {
		return 0
	}
	var on, under int
	for _, run := range runs {
		if stoppedAt(run.DurationMs, mark) {
			on++
		} else if mark-run.DurationMs <= latestStop(mark)-mark {
			under++
		}
	}
	// One straggler may land there by chance, but not to the hundredth of a millisecond.
	if on > under && (on > 1 || longest == mark) {
		return mark
	}
	return 0
}

// markEarlyEnds compares each size with the next larger one that works.
func markEarlyEnds(bySize map[int][]tune.Invocation, ascending []int) {
	var fastestMs float64
	var largerMB int
	for _, size := range slices.Backward(ascending) {
		runs := bySize[size]
		for i, run := range runs {
			if run.Outcome == tune.Succeeded && run.DurationMs < earlyEnd*fastestMs {
				runs[i].Outcome, runs[i].Detail = tune.Crashed, fmt.Sprintf("inferred: it ended far sooner than any run at %d MB", largerMB)
			}
		}
		if good := finished(runs); len(good) >= fewestToCompare {
			fastestMs, largerMB = slices.MinFunc(good, byDuration).DurationMs, size
		}
	}
}

func finished(runs []tune.Invocation) []tune.Invocation {
	return slices.DeleteFunc(slices.Clone(runs), func(run tune.Invocation) bool { return run.Outcome != tune.Succeeded })
}

func byDuration(a, b tune.Invocation) int { return cmp.Compare(a.DurationMs, b.DurationMs) }
