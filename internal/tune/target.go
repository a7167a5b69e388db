// Package tune learns the memory and timeout at which a function is cheapest.
//
// A strategy decides which settings to try, a session holds it to the limits on invocations and spending, and one
// model of duration against memory judges what was measured. The Q-learning and DQN strategies follow Johns Thomas,
// "Configuring serverless functions using Q learning and Deep Q learning algorithms".
package tune

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The fixed sizes that every result is compared with.
const (
	SmallBaselineMB = 128
	LargeBaselineMB = 3008
)

// MBPerCPU is the memory at which Lambda gives a function one whole CPU.
const MBPerCPU = 1769

// LambdaTimeoutSeconds is the longest timeout of a Lambda function that is invoked synchronously.
const LambdaTimeoutSeconds = 1800

// Setting is what is tuned.
type Setting struct {
	MemoryMB       int `json:"memoryMB"`
	TimeoutSeconds int `json:"timeoutSeconds"`
}

func (s Setting) String() string { return fmt.Sprintf("%d MB, %d s", s.MemoryMB, s.TimeoutSeconds) }

// TimeoutMs is the timeout in the unit of an invocation's duration.
func (s Setting) TimeoutMs() float64 { return 1000 * float64(s.TimeoutSeconds) }

// Outcome is how an invocation ended.
type Outcome string

// The ways in which an invocation ends.
const (
	Succeeded   Outcome = "succeeded"
	OutOfMemory Outcome = "out of memory"
	TimedOut    Outcome = "timed out"
	Crashed     Outcome = "crashed"
	// Unavailable means that the platform has no room for the size.
	Unavailable Outcome = "unavailable"
	// BelowMinimum means that the platform admits only larger sizes.
	BelowMinimum Outcome = "below the minimum"
	// Unmeasured means that the function may have run, and nothing was learned about it.
	Unmeasured Outcome = "unmeasured"
)

// refused reports whether the function never ran.
func (o Outcome) refused() bool { return o == Unavailable || o == BelowMinimum }

// Invocation is what one run of the function showed.
type Invocation struct {
	Outcome    Outcome
	DurationMs float64
	// Cold is set when the run needed a new environment, which took InitMs where that is known.
	Cold   bool
	InitMs float64
	// BilledMs is 0 where the platform does not say; the duration and the initialisation are then charged.
	BilledMs float64
	// UsedMB is the peak memory, or 0 where it is not known.
	UsedMB int
	// Detail is the platform's own account of a failure.
	Detail string
}

// Subject describes the function behind a target.
type Subject struct {
	Name string
	// Sizes are the memory sizes that may be tried, in MB, ascending.
	Sizes []int
	// Current is today's setting. A field that is not known is 0.
	Current Setting
	// MaxTimeoutSeconds is the timeout of a trial, and the most that is recommended.
	MaxTimeoutSeconds int
	// PayloadWeights has each payload's share of the traffic, in any unit. Nil means one payload.
	PayloadWeights []float64
	// AlwaysCold is set where no environment is ever reused.
	AlwaysCold bool
	// MaxInitMs is how much initialisation can be billed on top of the timeout.
	MaxInitMs float64
	// Recorded is how many different runs each size has, where they come from a recording. Nil means no end of them.
	Recorded map[int]int
	// Warnings are passed on to the result.
	Warnings []string
}

// Target is a function that can be run at a chosen setting.
type Target interface {
	Subject() Subject
	// Invoke runs the function once. A failure of the function is an Outcome; an error ends the tuning.
	Invoke(ctx context.Context, setting Setting, payload int) (Invocation, error)
}

// Range bounds the settings to try. A field left at 0 takes the target's default.
type Range struct {
	MinMemoryMB, MaxMemoryMB int
	MemoryStepMB             int
	MaxTimeoutSeconds        int
	// MaxP95Ms is the goal's limit, which the default timeout has to clear.
	MaxP95Ms float64
}

const (
	// Neighbours closer than this differ by less than a run's noise.
	defaultStepMB = 64
	// Long enough to measure most functions at 128 MB, short enough that a hang costs little.
	defaultTimeoutSeconds = 60
)

// Sizes lists the range in steps. It includes the baselines and the current size where the range holds them.
func (r Range) Sizes(currentMB int) ([]int, error) {
	low, high, step := r.MinMemoryMB, r.MaxMemoryMB, r.MemoryStepMB
	if low == 0 {
		low = SmallBaselineMB
	}
	if high == 0 {
		high = max(LargeBaselineMB, currentMB)
	}
	if step == 0 {
		step = defaultStepMB
	}
	if low > high {
		return nil, fmt.Errorf("the smallest size, %d MB, is above the largest, %d MB; set --min-memory and --max-memory", low, high)
	}
	const mostSizes = 1000
	if count := (high - low) / step; count > mostSizes {
		return nil, fmt.Errorf("%d to %d MB in steps of %d is over %d sizes; raise --memory-step", low, high, step, mostSizes)
	}
	sizes := []int{high, SmallBaselineMB, LargeBaselineMB, currentMB}
	for size := low; size < high; size += step {
		sizes = append(sizes, size)
	}
	sizes = slices.DeleteFunc(sizes, func(size int) bool { return size < low || size > high })
	slices.Sort(sizes)
	return slices.Compact(sizes), nil
}

// Timeout is the timeout of a trial, for a function whose own is currentSeconds.
func (r Range) Timeout(currentSeconds int) int {
	if r.MaxTimeoutSeconds > 0 {
		return r.MaxTimeoutSeconds
	}
	return max(defaultTimeoutSeconds, currentSeconds, int(math.Ceil(timeoutPerP95*r.MaxP95Ms/1000)))
}

// nearest is the size on offer that is closest to memoryMB.
func (s Subject) nearest(memoryMB float64) int {
	above, _ := slices.BinarySearch(s.Sizes, int(memoryMB))
	high, low := s.Sizes[min(above, len(s.Sizes)-1)], s.Sizes[max(above-1, 0)]
	if memoryMB-float64(low) < float64(high)-memoryMB {
		return low
	}
	return high
}

func (s Subject) smallest() int { return s.Sizes[0] }

func (s Subject) largest() int { return s.Sizes[len(s.Sizes)-1] }

// Brief makes a platform's message fit to be an invocation's Detail: one short line of printable text.
func Brief(message string) string {
	const longest = 160
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longest {
		return string(line[:longest]) + "..."
	}
	return string(line)
}
