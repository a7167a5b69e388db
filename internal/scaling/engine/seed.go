package engine

import (
	"fmt"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// seedTrial is how long a seeded policy acts as its baseline, while its running means meet the real load.
const seedTrial = 5 * time.Minute

// Seed starts from state that was learned elsewhere or at another time, such as by offline training.
// It keeps what the algorithm learned, and learns the service itself afresh.
func (e *Engine) Seed(data []byte) error {
	saved, err := state.Decode(data)
	if err != nil {
		return err
	}
	if wanted := e.settings.LoadKind(); saved.Load.Requests != wanted.Requests || saved.Load.Queue != wanted.Queue {
		return mismatch(saved.Load, e.settings.LoadKind())
	}
	if saved.Algorithm != string(e.settings.Algorithm) {
		return fmt.Errorf("%w: it was learned by %s, and the policy uses %s", ErrStateMismatch, saved.Algorithm, e.settings.Algorithm)
	}
	from := &saved.Memory
	kept := state.Memory{
		Clock: state.Clock{Started: from.Clock.Started, Now: from.Clock.Now}, Learned: min(from.Learned, enoughExperience-seedTrial),
		Objective: from.Objective, CPUOnly: from.CPUOnly, Queue: from.Queue, Saving: e.saving.save(), Sizing: e.sizer.Save(),
	}
	kept.Scale.Cores = from.Scale.Cores
	saved.Memory, saved.Load, saved.Queries = kept, e.settings.LoadKind(), e.settings.Queries
	if err := e.carryOver(saved, e.settings); err != nil {
		return err
	}
	e.learner().Forget()
	return nil
}

// seedScale converts load in cores, so that what was learned on pods of one size holds for another.
type seedScale struct {
	// cores is a full pod as the algorithm knows it.
	cores float64
	// factor multiplies the load. It is 0 until the first reading, and stays as that sets it.
	factor float64
}

// update takes the cores of a full pod here, and returns the factor.
func (s *seedScale) update(fullCores float64, countsRequests bool) float64 {
	if s.factor == 0 {
		s.factor = 1
		if s.cores > 0 && !countsRequests {
			s.factor = s.cores / fullCores
		}
	}
	s.cores = s.factor * fullCores
	return s.factor
}
