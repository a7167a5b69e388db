package runner

import (
	"context"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// seeding is a policy's progress in taking in spec.seedFrom.
type seeding struct {
	name string
	read *request[[]byte]
	// known is the engine's experience when the read began.
	known time.Duration
	// problem is why the last try failed.
	problem *policy.Problem
}

func (s *seeding) abandon() {
	s.read.abandon()
	*s = seeding{}
}

// expected is true during the first try, when the seed is likely to arrive.
func (s *seeding) expected() bool { return s.read != nil && s.problem == nil }

// seed takes in spec.seedFrom once for each name. It keeps trying, since the seed may be applied after the policy.
func (l *lifecycle) seed(ctx context.Context, name string) {
	if name != l.seeding.name {
		l.seeding.abandon()
	}
	if name == "" || name == l.origin.SeededFrom {
		return
	}
	if l.seeding.read.finished() {
		learned, err := l.seeding.read.result()
		if err == nil {
			err = l.takeSeed(name, learned)
		}
		l.seeding.abandon()
		if err == nil {
			return
		}
		l.seeding.problem = policy.Problemf(v1alpha1.ReasonSeedFailed, "running without spec.seedFrom %q: %v", name, err)
	}
	if l.seeding.read == nil {
		l.seeding.name, l.seeding.known = name, l.engine.Experience()
		l.seeding.read = startRequest(ctx, func(ctx context.Context) ([]byte, error) { return l.slot.Seed(ctx, name) })
	}
}

func (l *lifecycle) takeSeed(name string, learned []byte) error {
	if err := l.engine.Seed(learned); err != nil {
		return err
	}
	if l.seeding.known > 0 || l.phase == warmStarting {
		l.relearn()
	}
	l.origin.SeededFrom, l.saves.dirty = name, true
	l.setSource(v1alpha1.ReasonSeeded, "started from PolicyCheckpoint "+name)
	return nil
}
