package tune

import (
	"context"
	"math"
)

// Penalties are in the reward's unit: the score of the best initial size.
const (
	// A size that is over the limit in 5% of its runs loses about 10%.
	slowPenalty = 2
	// FailurePenalty makes a failure worse than any run that only breaks the limit.
	FailurePenalty = 5
)

// Episode holds the means over a stretch of invocations: an agent's episode, or another strategy's visit to a size.
type Episode struct {
	Reward         float64 `json:"reward"`
	CostPerMillion float64 `json:"costPerMillion"`
	MemoryMB       float64 `json:"memoryMB"`
	UsedMB         float64 `json:"usedMB,omitzero"`
}

// span is the half-open range of trials that make an episode.
type span struct{ first, end int }

func (s *session) visitAsEpisode(ctx context.Context, memoryMB, count int) error {
	defer s.closeEpisode(len(s.trials))
	return s.visit(ctx, memoryMB, count)
}

func (s *session) closeEpisode(first int) {
	if first < len(s.trials) {
		s.episodes = append(s.episodes, span{first, len(s.trials)})
	}
}

// rewardFunction turns a run into the negative of its score, less penalties.
type rewardFunction struct {
	goal Goal
	unit float64
}

// rewardFunction takes as its unit the best score within the limit among some sizes, or failing that the worst score.
func (s *session) rewardFunction(sizes []int) rewardFunction {
	goal := s.options.Goal
	best, worst := math.Inf(1), 0.0
	for _, size := range sizes {
		if s.bySize[size].measurements() == 0 {
			continue
		}
		score := goal.score(size, s.meanDuration(size).Mean)
		worst = max(worst, score)
		if !goal.exceeded(s.measuredP95(size)) {
			best = min(best, score)
		}
	}
	if worst == 0 {
		worst = goal.score(s.subject.largest(), 1000*float64(s.subject.MaxTimeoutSeconds))
	}
	return rewardFunction{goal: goal, unit: min(best, worst)}
}

func (r rewardFunction) reward(done trial) float64 {
	if done.Outcome != Succeeded {
		return -FailurePenalty
	}
	loss := r.goal.score(done.MemoryMB, done.DurationMs) / r.unit
	if r.goal.exceeded(done.DurationMs) {
		// The second term shows the way out of a region where every size is too slow.
		loss += slowPenalty + math.Log(done.DurationMs/r.goal.MaxP95Ms)
	}
	return -min(loss, FailurePenalty)
}

func (s *session) learningCurve() []Episode {
	rewards := s.rewardFunction(s.initialSizes())
	curve := make([]Episode, len(s.episodes))
	for i, episode := range s.episodes {
		var used, rewarded []float64
		trials := s.trials[episode.first:episode.end]
		for _, done := range trials {
			curve[i].CostPerMillion += million * done.cost / float64(len(trials))
			curve[i].MemoryMB += float64(done.MemoryMB) / float64(len(trials))
			if done.Outcome != Unmeasured {
				rewarded = append(rewarded, rewards.reward(done))
			}
			if done.UsedMB > 0 {
				used = append(used, float64(done.UsedMB))
			}
		}
		curve[i].Reward, curve[i].UsedMB = summarise(rewarded).Mean, summarise(used).Mean
	}
	return curve
}
