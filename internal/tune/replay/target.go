// Package replay stands in for a function by drawing from its recorded invocations.
package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/foresail-dev/foresail/internal/tune"
)

// The draws have a stream of their own, so that they do not follow an agent's choices from the same seed.
const drawStream = 0xdec

// Recording is one function's invocations, by memory size in MB.
type Recording struct {
	Function string
	BySize   map[int][]tune.Invocation
	// Current is the function's setting today, as far as it is known.
	Current tune.Setting
	// Warnings say what was assumed in reading it.
	Warnings []string
}

// Target deals each size's invocations in a shuffled order, and shuffles again when they run out.
// An agent learns from the repeats; a result does not count them.
type Target struct {
	recording Recording
	subject   tune.Subject
	random    *rand.Rand
	decks     map[int][]int
}

// New offers the recorded sizes that lie within bounds.
func New(recording Recording, bounds tune.Range, seed uint64) (*Target, error) {
	recorded := slices.Sorted(maps.Keys(recording.BySize))
	sizes := slices.DeleteFunc(slices.Clone(recorded), func(size int) bool {
		return size < bounds.MinMemoryMB || bounds.MaxMemoryMB > 0 && size > bounds.MaxMemoryMB
	})
	if len(sizes) == 0 {
		return nil, fmt.Errorf("no recorded size of %s is within --min-memory and --max-memory; it has %v", recording.Function, recorded)
	}
	if current := recording.Current.MemoryMB; current > 0 && recording.BySize[current] == nil {
		return nil, fmt.Errorf("%s was not recorded at the current size, %d MB; it has %v", recording.Function, current, recorded)
	}
	rows := map[int]int{}
	for _, size := range recorded {
		rows[size] = len(recording.BySize[size])
	}
	warnings := slices.Clone(recording.Warnings)
	if only := recorded[0]; len(recorded) == 1 {
		if rows[only] < tune.ConfirmingRuns {
			return nil, fmt.Errorf("%s has only %d of the %d rows that a size needs, all at one size (%d MB), which shows too little; record that many at each of two or more sizes",
				recording.Function, rows[only], tune.ConfirmingRuns, only)
		}
		warnings = append(warnings, fmt.Sprintf("Only %d MB was recorded, so no sizes were compared; record others to find a cheaper one.", only))
	}
	return &Target{
		recording: recording, decks: map[int][]int{},
		random: rand.New(rand.NewPCG(seed, drawStream)),
		subject: tune.Subject{
			Name: recording.Function, Sizes: sizes, Current: recording.Current, Recorded: rows, Warnings: warnings,
			// A replay waits for nothing, so its trials can have the longest timeout there is.
			MaxTimeoutSeconds: cmp.Or(bounds.MaxTimeoutSeconds, tune.LambdaTimeoutSeconds),
		},
	}, nil
}

// Subject implements tune.Target.
func (t *Target) Subject() tune.Subject { return t.subject }

// Invoke implements tune.Target. A recorded run that is longer than the timeout ends there.
func (t *Target) Invoke(_ context.Context, setting tune.Setting, _ int) (tune.Invocation, error) {
	recorded, deck := t.recording.BySize[setting.MemoryMB], t.decks[setting.MemoryMB]
	if len(recorded) == 0 {
		return tune.Invocation{}, fmt.Errorf("%s was not recorded at %d MB", t.subject.Name, setting.MemoryMB)
	}
	if len(deck) == 0 {
		deck = t.random.Perm(len(recorded))
	}
	invocation := recorded[deck[0]]
	t.decks[setting.MemoryMB] = deck[1:]
	if invocation.DurationMs+invocation.InitMs > setting.TimeoutMs() {
		invocation.Outcome, invocation.Detail = tune.TimedOut, fmt.Sprintf("longer than %d s", setting.TimeoutSeconds)
		invocation.DurationMs, invocation.BilledMs = min(invocation.DurationMs, setting.TimeoutMs()), setting.TimeoutMs()
	}
	return invocation, nil
}
