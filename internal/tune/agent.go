package tune

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/foresail-dev/foresail/pkg/qagent"
)

const (
	// EpisodeSteps is the length of an agent's episode.
	EpisodeSteps = 10
	// Exploration decays from certain to this chance over explorationShare of the budget.
	finalEpsilon     = 0.05
	explorationShare = 0.7
	// The next five or so steps count: enough to walk out of a small dip in the curve.
	discount = 0.8

	tableRate = 0.1
	// The table has about as many entries as a run has steps, so each step is replayed from memory, as in Dyna-Q.
	planningSteps = 50

	networkRate = 0.005
	hiddenWidth = 24
	batchSize   = 32
	// The target network is renewed every five episodes.
	targetEvery = 5 * EpisodeSteps
)

// agent is what pkg/qagent's learners have in common, for states of type S.
type agent[S any] interface {
	Act(state S, allowed []bool) int
	Learn(state S, action int, outcome qagent.Outcome[S]) error
	Epsilon() float64
}

// searchQLearning learns a table over memory in 128 MB steps, timeout and binned duration.
func searchQLearning(ctx context.Context, s *session) error {
	env, err := newEnvironment(ctx, s, stay+1)
	if env == nil {
		return err
	}
	table, err := qagent.NewTabular(qagent.TabularConfig{
		States: env.cells(), Actions: env.actions,
		LearningRate: tableRate, Averaging: true, Discount: discount, PlanningSteps: planningSteps,
		Exploration: exploration(s), Seed: s.options.Seed,
	})
	if err != nil {
		return err
	}
	return train(ctx, env, table, env.cell)
}

// searchDQN learns a 3-24-24-4 network over continuous memory. With no action for staying, it holds a size by changing the timeout.
func searchDQN(ctx context.Context, s *session) error {
	env, err := newEnvironment(ctx, s, stay)
	if env == nil {
		return err
	}
	env.continuous = true
	network, err := qagent.NewDQN(qagent.DQNConfig{
		Inputs: len(env.vector(state{})), Hidden: []int{hiddenWidth, hiddenWidth}, Actions: env.actions,
		LearningRate: networkRate, Discount: discount, BatchSize: batchSize, TargetEvery: targetEvery,
		Exploration: exploration(s), Seed: s.options.Seed,
	})
	if err != nil {
		return err
	}
	return train(ctx, env, network, env.vector)
}

func exploration(s *session) qagent.Exploration {
	steps := float64(s.remaining())
	if !s.subject.AlwaysCold && slices.ContainsFunc(s.trials, func(done trial) bool { return done.Cold }) {
		// Each change of setting spends an invocation on a cold start.
		steps /= 2
	}
	return qagent.Exploration{Epsilon: 1, Min: finalEpsilon, Decay: math.Pow(finalEpsilon, 1/max(1, explorationShare*steps))}
}

// train runs episodes until a limit ends them. An episode starts where the last one ended or, with the
// agent's chance of exploring, anywhere.
func train[S any](ctx context.Context, env *environment, learner agent[S], encode func(state) S) error {
	s := env.session
	random := rand.New(rand.NewPCG(s.options.Seed, EpisodeSteps))
	now := env.randomState(random)
	// A step into a size that is known to fail invokes nothing, so the episodes need a bound of their own.
	for range s.options.MaxInvocations {
		if random.Float64() < learner.Epsilon() {
			now = env.randomState(random)
		}
		first := len(s.trials)
		var err error
		for step := 0; step < EpisodeSteps && err == nil; step++ {
			now, err = learnStep(ctx, env, learner, encode, now, env.drawPayload(random))
		}
		s.closeEpisode(first)
		if err != nil {
			return err
		}
	}
	return nil
}

func learnStep[S any](ctx context.Context, env *environment, learner agent[S], encode func(state) S, now state, payload int) (state, error) {
	action := learner.Act(encode(now), nil)
	result, err := env.step(ctx, now, action, payload)
	if err != nil || !result.informative {
		return result.next, err
	}
	// The best initial size earns -1. Centring on it makes an untried action, at 0, look as good as that.
	outcome := qagent.Outcome[S]{Reward: result.reward + 1, Next: encode(result.next)}
	return result.next, learner.Learn(encode(now), action, outcome)
}
