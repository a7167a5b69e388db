package tune

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// The agents' actions.
const (
	moreMemory = iota
	lessMemory
	longerTimeout
	shorterTimeout
	stay
)

const (
	memoryStepMB = 128
	// Durations fall in 500 ms bins up to 15 s.
	durationBinMs = 500
	durationBins  = 30
	// timeoutRungs is how many timeouts an agent chooses among.
	timeoutRungs = 4
)

// state is where an agent stands.
type state struct {
	memoryMB    float64
	timeoutRung int
	durationBin int
}

// environment is the function as a reinforcement-learning problem.
type environment struct {
	session  *session
	actions  int
	rewards  rewardFunction
	timeouts []int
	// continuous lets an episode start between the 128 MB steps.
	continuous bool
}

// newEnvironment measures the initial sizes, which set the scales of reward and timeout. It returns nil if no size works.
func newEnvironment(ctx context.Context, s *session, actions int) (*environment, error) {
	if err := s.initialDesign(ctx); err != nil || s.viableRange().smallestGood == 0 {
		return nil, err
	}
	s.episodes = nil
	return &environment{session: s, actions: actions, rewards: s.rewardFunction(s.initialSizes()), timeouts: s.timeoutLadder()}, nil
}

// timeoutLadder runs from the shortest timeout that cannot hide a breach of the limit to twice the slowest run seen.
func (s *session) timeoutLadder() []int {
	fastest, slowest := math.Inf(1), 0.0
	for _, done := range s.trials {
		if done.Outcome == Succeeded {
			fastest, slowest = min(fastest, done.DurationMs), max(slowest, done.DurationMs)
		}
	}
	low := math.Floor(max(fastest, s.options.Goal.MaxP95Ms)/1000) + 1
	high := 2 * max(low, slowest/1000)
	ladder := make([]int, timeoutRungs)
	for rung := range ladder {
		seconds := low * math.Pow(high/low, float64(rung)/(timeoutRungs-1))
		ladder[rung] = int(min(math.Ceil(seconds), float64(s.subject.MaxTimeoutSeconds)))
	}
	return slices.Compact(ladder)
}

func (e *environment) memoryRange() (low, high float64) {
	return float64(e.session.subject.smallest()), float64(e.session.subject.largest())
}

func (e *environment) memoryLevel(memoryMB float64) int {
	low, _ := e.memoryRange()
	return int(math.Ceil((memoryMB - low) / memoryStepMB))
}

func (e *environment) cells() int {
	_, high := e.memoryRange()
	return (e.memoryLevel(high) + 1) * len(e.timeouts) * durationBins
}

// cell numbers a state for the table.
func (e *environment) cell(at state) int {
	return (e.memoryLevel(at.memoryMB)*len(e.timeouts)+at.timeoutRung)*durationBins + at.durationBin
}

// vector scales a state for the network. Memory gets the widest span, most of all at its low end,
// since the values turn most sharply there.
func (e *environment) vector(at state) []float64 {
	const memorySpan = 12
	low, high := e.memoryRange()
	return []float64{
		memorySpan * (math.Sqrt((at.memoryMB-low)/max(high-low, 1)) - 0.5),
		float64(at.timeoutRung) / timeoutRungs,
		float64(at.durationBin) / durationBins,
	}
}

func (e *environment) randomState(random *rand.Rand) state {
	low, high := e.memoryRange()
	return state{memoryMB: e.place(low + random.Float64()*(high-low)), timeoutRung: random.IntN(len(e.timeouts))}
}

// place keeps memory in range and, for the table, on its steps.
func (e *environment) place(memoryMB float64) float64 {
	low, high := e.memoryRange()
	if !e.continuous {
		memoryMB = low + memoryStepMB*math.Round((memoryMB-low)/memoryStepMB)
	}
	return max(low, min(memoryMB, high))
}

func (e *environment) drawPayload(random *rand.Rand) int {
	left := random.Float64()
	for payload, share := range e.session.shares {
		left -= share
		if left < 0 {
			return payload
		}
	}
	return 0
}

func (e *environment) move(from state, action int) state {
	switch action {
	case moreMemory:
		from.memoryMB = e.place(from.memoryMB + memoryStepMB)
	case lessMemory:
		from.memoryMB = e.place(from.memoryMB - memoryStepMB)
	case longerTimeout:
		from.timeoutRung = min(from.timeoutRung+1, len(e.timeouts)-1)
	case shorterTimeout:
		from.timeoutRung = max(from.timeoutRung-1, 0)
	}
	return from
}

// stepResult is what an action led to.
type stepResult struct {
	next   state
	reward float64
	// informative is false when the run could not be measured.
	informative bool
}

func (e *environment) step(ctx context.Context, from state, action, payload int) (stepResult, error) {
	s, next := e.session, e.move(from, action)
	setting := Setting{MemoryMB: s.subject.nearest(next.memoryMB), TimeoutSeconds: e.timeouts[next.timeoutRung]}
	known := s.bySize[setting.MemoryMB]
	if known.failure() != "" || s.viableRange().viability(setting.MemoryMB) == 0 {
		// Running it again would fail real invocations to learn nothing.
		next.durationBin = 0
		return stepResult{next: next, reward: -FailurePenalty, informative: true}, nil
	}
	// A size cannot be recommended until even its rarest payload has run there.
	if unseen := s.nextPayload(setting.MemoryMB); len(known.payloads[unseen]) == 0 {
		payload = unseen
	}
	done, err := s.measure(ctx, setting, payload)
	next.durationBin = min(int(done.DurationMs/durationBinMs), durationBins-1)
	return stepResult{next: next, reward: e.rewards.reward(done), informative: done.Outcome != Unmeasured}, err
}
