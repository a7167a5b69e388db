package controller

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"k8s.io/klog/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

const (
	// savePeriod is the most learning that a crash loses. For 1,000 policies it costs under 2 writes a second.
	savePeriod = 10 * time.Minute
	// saveRetry is the wait after a failed save, and the least before a first one.
	saveRetry = time.Minute
)

// inTurn runs a checkpoint request when few others are running. The time limit starts with its turn.
func (t *term) inTurn(ctx context.Context, request func(context.Context) error) error {
	waiting, stop := context.WithTimeout(ctx, valueLife)
	defer stop()
	select {
	case t.checkpointTurns <- struct{}{}:
		defer func() { <-t.checkpointTurns }()
	case <-waiting.Done():
		return waiting.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// scheduleFirstSave picks a random moment, which spreads the later saves of all policies too.
func (l *learner) scheduleFirstSave() {
	l.nextSave = time.Now().Add(l.term.clock.wallSpan(saveRetry + rand.N(savePeriod-saveRetry)))
}

func (l *learner) saveIfDue(ctx context.Context) {
	if time.Now().Before(l.nextSave) {
		return
	}
	err := l.save(ctx)
	wait := savePeriod
	switch l.saveError = nil; {
	case ctx.Err() != nil:
	case errors.Is(err, state.ErrCorrupt) || errors.Is(err, state.ErrNewer):
		// Someone has replaced it. Loading it again reports that, and leaves it intact.
		l.warm.abandon()
		l.loaded, l.applied = false, nil
	case err != nil:
		klog.ErrorS(err, "Cannot save a checkpoint", "policy", klog.KObj(l.applied.policy))
		l.saveError, wait = &policy.Problem{Reason: v1alpha1.ReasonSaveFailed, Message: "the learned state cannot be saved: " + err.Error()}, saveRetry
	}
	l.nextSave = time.Now().Add(l.term.clock.wallSpan(wait))
}

// savable is false while the engine only stands in for a checkpoint that could not be loaded.
func (l *learner) savable() bool { return l.loaded && l.blocked == nil && l.unsaved }

func (l *learner) save(ctx context.Context) error {
	if !l.savable() {
		return nil
	}
	err := l.term.inTurn(ctx, func(ctx context.Context) error {
		state, err := l.engine.Save()
		if err != nil {
			return err
		}
		return l.slot.Save(ctx, persist.Record{Algorithm: l.applied.settings.Algorithm, Origin: l.origin, State: state}, time.Now())
	})
	l.term.metrics.wrote("checkpoint", err)
	l.unsaved = err != nil
	return err
}
