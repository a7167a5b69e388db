package runner

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// load fails only if no engine can be built. Trouble with the checkpoint leaves the policy loading or blocked.
func (l *lifecycle) load(ctx context.Context, s *setup, workload types.UID) error {
	record, err := l.slot.Load(ctx)
	l.saves.scheduleFirst(l.clock)
	switch {
	case record != nil:
		return l.resume(s, workload, record, err)
	case err == nil:
		return l.startFresh(s, workload, v1alpha1.ReasonNew, "there was no checkpoint", true)
	}
	l.enter(loading, policy.Problemf(v1alpha1.ReasonCheckpointUnavailable, "acting as the baseline until the checkpoint can be read: %v", err))
	return nil
}

// resume restores a record, given what was wrong with it, if anything.
func (l *lifecycle) resume(s *setup, workload types.UID, record *persist.Record, damage error) error {
	restored, err := engine.New(s.settings)
	if err != nil {
		return err
	}
	if damage == nil {
		damage = restore(restored, record.State)
	}
	l.origin = record.Origin
	switch {
	case damage == nil:
		l.engine, l.applied = restored, s
		l.enter(running, nil)
		l.setSource(v1alpha1.ReasonRestored, "resumed from PolicyCheckpoint "+state.NameFor(s.policy.Name))
	case errors.Is(damage, engine.ErrStateMismatch):
		return l.startFresh(s, workload, v1alpha1.ReasonDiscarded, "the learned state was discarded: "+damage.Error(), workload == record.Origin.WorkloadUID)
	default:
		reason := v1alpha1.ReasonCheckpointCorrupt
		if errors.Is(damage, state.ErrNewer) {
			reason = v1alpha1.ReasonCheckpointNewer
		}
		l.enter(blocked, policy.Problemf(reason,
			"PolicyCheckpoint %s is left as it is, and the policy acts as its baseline until `foresail reset %s`: %v",
			state.NameFor(s.policy.Name), s.policy.Name, damage))
		// A damaged origin must not make an old reset look new.
		if done := s.policy.Status.LastReset; done == s.policy.Annotations[v1alpha1.ResetAnnotation] {
			l.origin.Reset = done
		}
	}
	return nil
}

// restore counts a panic as damage. Otherwise the policy would load the same state, and panic, for ever.
func restore(into *engine.Engine, saved []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", state.ErrCorrupt, cause)
		}
	}()
	return into.Restore(saved)
}

// seed takes in spec.seedFrom once for each name. It tries at every step, since the seed may be applied after the policy.
func (l *lifecycle) seed(ctx context.Context, name string) {
	l.seedProblem = nil
	if name == "" || name == l.origin.SeededFrom {
		return
	}
	known := l.engine.Experience()
	if err := seedEngine(ctx, l.engine, l.slot, name); err != nil {
		l.seedProblem = policy.Problemf(v1alpha1.ReasonSeedFailed, "running without spec.seedFrom %q: %v", name, err)
		return
	}
	if known > 0 || l.phase == warmStarting {
		l.relearn()
	}
	l.origin.SeededFrom, l.saves.dirty = name, true
	l.setSource(v1alpha1.ReasonSeeded, "started from PolicyCheckpoint "+name)
}

func seedEngine(ctx context.Context, into *engine.Engine, from Checkpoint, name string) error {
	learned, err := from.Seed(ctx, name)
	if err != nil {
		return err
	}
	return into.Seed(learned)
}
