package engine

import "time"

// seedTrial is how long a seeded policy acts as its baseline, while its running means meet the real load.
const seedTrial = 5 * time.Minute

// Seed starts from state that was learned elsewhere or at another time, such as by offline training.
// It keeps what the algorithm learned, and learns the service itself afresh.
func (e *Engine) Seed(data []byte) error {
	state, err := decodeState(data)
	if err != nil {
		return err
	}
	if state.Load.Requests != e.settings.HasObjective() {
		return mismatch(state.Load, e.settings.LoadKind())
	}
	if err := e.adopt(state); err != nil {
		return err
	}
	e.model().Transplant()
	e.memory = memory{
		Clock: clock{Started: e.Clock.Started, Now: e.Clock.Now}, Learned: min(e.Learned, enoughEvidence-seedTrial),
		Scale: seedScale{Cores: e.Scale.Cores}, Objective: e.Objective, CPUOnly: e.CPUOnly,
	}
	return nil
}

// seedScale converts load in cores, so that what was learned on pods of one size holds for another.
type seedScale struct {
	// Cores is a full pod as the algorithm knows it.
	Cores float64
	// Factor multiplies the load. It is 0 until the first reading, and stays as that sets it.
	Factor float64
}

func (s *seedScale) of(m *moment, countsRequests bool) float64 {
	if s.Factor == 0 {
		s.Factor = 1
		if s.Cores > 0 && !countsRequests {
			s.Factor = s.Cores / m.FullCores
		}
	}
	s.Cores = s.Factor * m.FullCores
	return s.Factor
}
