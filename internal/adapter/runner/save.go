package runner

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// SavePeriod is the most learning that a crash loses. For 1,000 policies it costs under 2 writes a second.
	SavePeriod = 10 * time.Minute
	// saveRetry is the wait after a failed save, and the least before a first one.
	saveRetry = time.Minute
)

// saveSchedule says when a policy's checkpoint is next written.
type saveSchedule struct {
	// dirty is true if anything has been learned since the last save.
	dirty bool
	due   time.Time
	// problem is why the last save failed.
	problem *policy.Problem
}

// scheduleFirst picks a random moment, which spreads the later saves of all policies too.
func (s *saveSchedule) scheduleFirst(clock clock.Clock) {
	s.due = time.Now().Add(clock.WallSpan(saveRetry + rand.N(SavePeriod-saveRetry)))
}

func (l *lifecycle) saveIfDue(ctx context.Context) {
	if time.Now().Before(l.saves.due) {
		return
	}
	err := l.save(ctx)
	l.saves.problem = nil
	wait := SavePeriod
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, state.ErrCorrupt) || errors.Is(err, state.ErrNewer):
		// Someone has replaced it. Loading it again reports that, and leaves it intact.
		l.warm.abandon()
		l.enter(loading, nil)
		l.applied = nil
	case err != nil:
		klog.ErrorS(err, "Cannot save a checkpoint", "policy", klog.KObj(l.applied.policy))
		l.saves.problem = policy.Problemf(v1alpha1.ReasonSaveFailed, "the learned state cannot be saved: %v", err)
		wait = saveRetry
	}
	l.saves.due = time.Now().Add(l.clock.WallSpan(wait))
}

func (l *lifecycle) save(ctx context.Context) error {
	if !l.phase.learns() || !l.saves.dirty {
		return nil
	}
	learned, err := l.engine.Save()
	if err == nil {
		err = l.slot.Save(ctx, persist.Record{Algorithm: l.applied.settings.Algorithm, Origin: l.origin, State: learned}, time.Now())
	}
	l.counters.Wrote("checkpoint", err)
	l.saves.dirty = err != nil
	return err
}
