package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// firstReadWait is how long a policy's first step waits for its checkpoint, while the last leader's value stands.
	// With no wait, each fail-over would raise every workload to its baseline's count. No later step waits.
	firstReadWait = 5 * time.Second
	// rereadPeriod is how often an unusable checkpoint is read again, in case it has been restored.
	rereadPeriod = time.Minute
)

// load reads the checkpoint in the background, and acts on the last read that has ended.
// It fails only if no engine can be built. Trouble with the checkpoint leaves the policy loading or blocked.
func (l *lifecycle) load(ctx context.Context, s *setup, workload types.UID) error {
	if l.read == nil && l.engine == nil {
		l.read = startRequest(ctx, l.slot.Load)
		l.read.await(min(firstReadWait, l.clock.Life()/2))
		l.enter(loading, unavailable("the API server has not answered yet"))
	}
	if l.read.finished() {
		record, err := l.read.result()
		l.read = nil
		if err := l.takeRead(s, workload, record, err); err != nil {
			return err
		}
	}
	if l.read == nil && (l.phase == loading || (l.phase == blocked && !time.Now().Before(l.rereadAt))) {
		l.read, l.rereadAt = startRequest(ctx, l.slot.Load), time.Now().Add(l.clock.WallSpan(rereadPeriod))
	}
	return nil
}

func (l *lifecycle) takeRead(s *setup, workload types.UID, record *persist.Record, err error) error {
	l.saves.scheduleFirst(l.clock)
	switch {
	case record != nil:
		return l.resume(s, workload, record, err)
	case err == nil:
		return l.startFresh(s, workload, v1alpha1.ReasonNew, "there was no checkpoint", true)
	case l.phase == loading:
		l.enter(loading, unavailable(err.Error()))
	}
	return nil
}

func unavailable(why string) *policy.Problem {
	return policy.Problemf(v1alpha1.ReasonCheckpointUnavailable, "acting as the baseline until the checkpoint can be read: %s", why)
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
		if forgot(restored, record.State) {
			l.relearn()
		}
		if record.Algorithm != s.settings.Algorithm {
			l.origin.SeededFrom = ""
		}
	case errors.Is(damage, engine.ErrStateMismatch):
		return l.startFresh(s, workload, v1alpha1.ReasonDiscarded, "the learned state was discarded: "+damage.Error(), workload == record.Origin.WorkloadUID)
	default:
		reason := v1alpha1.ReasonCheckpointCorrupt
		if errors.Is(damage, state.ErrNewer) {
			reason = v1alpha1.ReasonCheckpointNewer
		}
		l.enter(blocked, policy.Problemf(reason,
			"PolicyCheckpoint %s is left as it is, and the policy acts as its baseline until it is restored, or `foresail reset %s`: %v",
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

// forgot is true if a restore dropped the experience that the state holds, as it does under another algorithm or other queries.
func forgot(restored *engine.Engine, saved []byte) bool {
	if restored.Experience() > 0 {
		return false
	}
	decoded, err := state.Decode(saved)
	return err == nil && decoded.Memory.Learned > 0
}
