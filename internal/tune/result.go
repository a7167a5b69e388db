package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

const (
	// A timeout costs nothing until a run hangs, so it leaves room for stragglers that a short run did not meet:
	// this many times the p95,
	timeoutPerP95 = 3
	// or this many times the slowest run if that is more.
	timeoutPerWorst = 1.5
	// Above this share of its memory, a slightly larger input would kill the function.
	tightMemory = 0.9
	// Under this chance of keeping the limit, the result carries a warning.
	comfortableConfidence = 0.9
)

// Stop is why a search ended.
type Stop string

// The reasons to stop.
const (
	StoppedSure              Stop = "sure"
	StoppedAtInvocationLimit Stop = "invocation limit"
	StoppedAtCostLimit       Stop = "cost limit"
	StoppedAtRecordingEnd    Stop = "end of the recording"
)

// Baseline is a size to compare the recommendation with. Its Invocations is 0 if it could not be tried.
type Baseline struct {
	Name string `json:"name"`
	Size
}

// Result is the outcome of a run. Its JSON form is what --output json prints.
type Result struct {
	Function string   `json:"function"`
	Strategy Strategy `json:"strategy"`
	Seed     uint64   `json:"seed"`
	Goal     Goal     `json:"goal"`

	// Met says whether a size meets the goal. Without it the next four fields are absent.
	Met            bool  `json:"met"`
	MemoryMB       int   `json:"memoryMB,omitzero"`
	TimeoutSeconds int   `json:"timeoutSeconds,omitzero"`
	Expected       *Size `json:"expected,omitempty"`
	// Confidence is the modelled chance that the p95 is within the limit, where there is one.
	Confidence float64 `json:"confidence,omitzero"`

	Invocations int     `json:"invocations"`
	Spent       float64 `json:"spent"`
	Stopped     Stop    `json:"stopped"`

	Current Setting `json:"current,omitzero"`
	// Resources is what to put in a Job's container, and Applied says that a Lambda function was left at the result.
	Resources *Resources `json:"resources,omitempty"`
	Applied   bool       `json:"applied,omitempty"`

	Warnings  []string   `json:"warnings,omitempty"`
	Baselines []Baseline `json:"baselines"`
	Sizes     []Size     `json:"sizes"`
	Episodes  []Episode  `json:"episodes"`
}

// Resources is a container's requests, which are also its limits, as Kubernetes quantities.
type Resources struct {
	Container string `json:"container"`
	CPU       string `json:"cpu"`
	Memory    string `json:"memory"`
}

// Setting is the recommendation.
func (r *Result) Setting() Setting {
	return Setting{MemoryMB: r.MemoryMB, TimeoutSeconds: r.TimeoutSeconds}
}

func (s *session) result(stopped Stop) (*Result, error) {
	estimates, err := s.estimates()
	if err != nil {
		return nil, err
	}
	r := &Result{
		Function: s.subject.Name, Strategy: s.options.Strategy, Seed: s.options.Seed, Goal: s.options.Goal,
		Invocations: len(s.trials), Spent: s.spent, Stopped: stopped, Current: s.subject.Current,
		Baselines: s.baselines(), Episodes: s.learningCurve(), Warnings: slices.Clone(s.subject.Warnings),
	}
	for _, size := range s.subject.Sizes {
		if s.bySize[size].tried() {
			r.Sizes = append(r.Sizes, s.describe(size))
		}
	}
	if chosen, found := s.choose(estimates); found {
		s.recommend(r, chosen)
	}
	return r, nil
}

func (s *session) baselines() []Baseline {
	var baselines []Baseline
	add := func(name string, memoryMB int) {
		size := Size{MemoryMB: memoryMB}
		if s.bySize[memoryMB] != nil {
			size = s.describe(memoryMB)
		}
		baselines = append(baselines, Baseline{Name: name, Size: size})
	}
	if s.subject.Current.MemoryMB > 0 {
		add("current", s.subject.Current.MemoryMB)
	}
	add("small", SmallBaselineMB)
	add("large", LargeBaselineMB)
	return baselines
}

func (s *session) recommend(r *Result, chosen estimate) {
	size := s.describe(chosen.memoryMB)
	r.Met, r.MemoryMB, r.Expected = true, size.MemoryMB, &size
	warn := func(format string, values ...any) { r.Warnings = append(r.Warnings, fmt.Sprintf(format, values...)) }

	wanted := s.timeoutFor(size)
	r.TimeoutSeconds = min(wanted, s.subject.MaxTimeoutSeconds)
	if r.TimeoutSeconds < wanted {
		warn("The timeout is held to its ceiling; %d s would be safer.", wanted)
	}
	if r.Goal.MaxP95Ms > 0 {
		r.Confidence = 1 - chosen.risk
	}
	remedy := "allow"
	if s.bySize[size.MemoryMB].exhausted() {
		remedy = "record"
	}
	if chosen.measurements < ConfirmingRuns {
		warn("This rests on only %s at that size; %s more to confirm it.", invocations(chosen.measurements), remedy)
	} else if 1-chosen.risk < comfortableConfidence {
		warn("The p95 is close to the limit; %s more invocations, or leave a margin.", remedy)
	}
	if float64(size.MaxUsedMB) > tightMemory*float64(size.MemoryMB) {
		warn("The function used %d of its %d MB; --min-memory leaves room for larger inputs.", size.MaxUsedMB, size.MemoryMB)
	}
	if crashes := size.Errors[Crashed]; crashes > 0 {
		warn("%d of %d runs at this size crashed.", crashes, size.Invocations)
	}
}

// timeoutFor covers initialisation too, since after a failure it counts against the timeout.
func (s *session) timeoutFor(size Size) int {
	var worstMs, initMs float64
	for _, done := range s.bySize[size.MemoryMB].all() {
		if done.Outcome == Succeeded {
			worstMs = max(worstMs, done.DurationMs)
		}
	}
	// A larger size initialises no slower, so its cold starts bound this one's from below.
	for _, done := range s.trials {
		if done.MemoryMB >= size.MemoryMB {
			initMs = max(initMs, done.InitMs)
		}
	}
	return max(1, int(math.Ceil((initMs+max(timeoutPerP95*size.Steady().P95Ms, timeoutPerWorst*worstMs))/1000)))
}

// Err says why there is no recommendation, or is nil if there is one.
func (r *Result) Err() error {
	if r.Met {
		return nil
	}
	reason := r.shortfall()
	if r.Stopped != StoppedSure {
		reason += fmt.Sprintf(" (stopped at the %s, after %s)", r.Stopped, invocations(r.Invocations))
	}
	return errors.New(reason)
}

func (r *Result) shortfall() string {
	working := slices.DeleteFunc(slices.Clone(r.Sizes), func(size Size) bool { return size.Failure != "" || size.Steady() == nil })
	if slices.ContainsFunc(working, func(size Size) bool { return size.OverLimit }) {
		fastest := slices.MinFunc(working, func(a, b Size) int { return cmp.Compare(a.Steady().P95Ms, b.Steady().P95Ms) })
		verb := "meets"
		if !fastest.OverLimit {
			verb = "was shown to meet"
		}
		return fmt.Sprintf("no size %s the p95 limit of %g ms: the fastest, %d MB, has a p95 of %s",
			verb, r.Goal.MaxP95Ms, fastest.MemoryMB, Milliseconds(fastest.Steady().P95Ms))
	}
	for _, size := range slices.Backward(r.Sizes) {
		if size.Failure != "" {
			return fmt.Sprintf("no size works; the largest that was tried, %d MB, %s", size.MemoryMB, size.verdict())
		}
	}
	return "no size was measured enough to recommend it"
}
