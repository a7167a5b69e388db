package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/persist"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/internal/scaling/state"
)

// learner owns a policy's engine: where its state comes from, when that is discarded, and when it is saved.
type learner struct {
	term   *term
	slot   *persist.Slot
	engine *engine.Engine
	// applied is the setup that the engine has.
	applied *setup
	origin  v1alpha1.CheckpointOrigin

	// loaded is true once the API server has answered for the checkpoint.
	loaded bool
	// blocked is why the checkpoint cannot be used. Meanwhile the engine acts as the baseline, and nothing is saved.
	blocked *policy.Problem
	// source says where the state came from.
	source             metav1.Condition
	seeding, saveError *policy.Problem

	warm     warmStart
	unsaved  bool
	nextSave time.Time
}

func newLearner(t *term, scaling *v1alpha1.ScalingPolicy) *learner {
	return &learner{term: t, slot: persist.NewSlot(t.api, scaling, t.leads)}
}

// prepare leaves an engine that fits the setup and the workload.
func (l *learner) prepare(ctx context.Context, s *setup, workload types.UID) (err error) {
	if !l.loaded {
		if err := l.load(ctx, s, workload); err != nil {
			return err
		}
	}
	switch reset := s.policy.Annotations[v1alpha1.ResetAnnotation]; {
	case l.loaded && reset != "" && reset != l.origin.Reset:
		// History would teach it again what it was told to forget, unless the reset is only to clear a bad checkpoint.
		err = l.begin(s, workload, v1alpha1.ReasonReset, "the learned state was discarded by a reset", l.blocked != nil)
		l.nextSave = time.Time{}
	case l.blocked == nil && workload != l.origin.WorkloadUID:
		err = l.begin(s, workload, v1alpha1.ReasonDiscarded, "the learned state was discarded, as the workload was replaced", false)
	case l.applied != s:
		err = l.reconfigure(s)
	}
	if err == nil && l.blocked == nil {
		l.seed(ctx, s.policy.Spec.SeedFrom)
		l.finishWarmStart()
	}
	return err
}

func (l *learner) reconfigure(s *setup) (err error) {
	settings := s.settings
	settings.Paused = settings.Paused || l.blocked != nil
	var known time.Duration
	if l.engine == nil {
		l.engine, err = engine.New(settings)
	} else {
		known, err = l.engine.Experience(), l.engine.Reconfigure(settings)
	}
	if err != nil {
		return err
	}
	if l.engine.Experience() < known {
		l.relearn()
	}
	if last := l.applied; last != nil && last.settings.Algorithm != settings.Algorithm {
		l.origin.SeededFrom = ""
	}
	l.applied = s
	return nil
}

// relearn asks for the history again, after the engine has dropped what it knew of the service.
func (l *learner) relearn() {
	l.warm.abandon()
	l.origin.WantsHistory = true
}

// begin starts from nothing.
func (l *learner) begin(s *setup, workload types.UID, reason, message string, wantsHistory bool) error {
	fresh, err := engine.New(s.settings)
	if err != nil {
		return err
	}
	l.warm.abandon()
	l.engine, l.applied, l.blocked, l.seeding, l.unsaved = fresh, s, nil, nil, true
	l.origin = v1alpha1.CheckpointOrigin{
		WorkloadUID: workload, WantsHistory: wantsHistory, Reset: cmp.Or(s.policy.Annotations[v1alpha1.ResetAnnotation], l.origin.Reset),
	}
	l.setSource(reason, message)
	return nil
}

func (l *learner) setSource(reason, message string) {
	l.source = metav1.Condition{Type: v1alpha1.ConditionState, Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

// load fails only if no engine can be built. Trouble with the checkpoint leaves the learner blocked.
func (l *learner) load(ctx context.Context, s *setup, workload types.UID) (err error) {
	var record *persist.Record
	trouble := l.term.inTurn(ctx, func(ctx context.Context) (err error) {
		record, err = l.slot.Load(ctx)
		return err
	})
	answered := record != nil || trouble == nil
	switch {
	case !answered:
		l.blocked = &policy.Problem{Reason: v1alpha1.ReasonCheckpointUnavailable, Message: "acting as the baseline until the checkpoint can be read: " + trouble.Error()}
	case record == nil:
		err = l.begin(s, workload, v1alpha1.ReasonNew, "there was no checkpoint", true)
	default:
		err = l.resume(s, workload, record, trouble)
	}
	l.loaded = answered && err == nil
	l.scheduleFirstSave()
	return err
}

// resume restores a record, given what was wrong with it, if anything.
func (l *learner) resume(s *setup, workload types.UID, record *persist.Record, damage error) error {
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
		l.engine, l.applied, l.blocked = restored, s, nil
		l.setSource(v1alpha1.ReasonRestored, "resumed from PolicyCheckpoint "+state.NameFor(s.policy.Name))
	case errors.Is(damage, engine.ErrStateMismatch):
		return l.begin(s, workload, v1alpha1.ReasonDiscarded, "the learned state was discarded: "+damage.Error(), workload == record.Origin.WorkloadUID)
	default:
		reason := v1alpha1.ReasonCheckpointCorrupt
		if errors.Is(damage, state.ErrNewer) {
			reason = v1alpha1.ReasonCheckpointNewer
		}
		l.blocked = &policy.Problem{Reason: reason, Message: fmt.Sprintf(
			"PolicyCheckpoint %s is left as it is, and the policy acts as its baseline until `foresail reset %s`: %v",
			state.NameFor(s.policy.Name), s.policy.Name, damage)}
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
func (l *learner) seed(ctx context.Context, name string) {
	if l.seeding = nil; name == "" || name == l.origin.SeededFrom {
		return
	}
	known := l.engine.Experience()
	if err := l.plant(ctx, l.engine, name); err != nil {
		l.seeding = &policy.Problem{Reason: v1alpha1.ReasonSeedFailed, Message: fmt.Sprintf("running without spec.seedFrom %q: %v", name, err)}
		return
	}
	if known > 0 || l.warm.attempt != nil {
		l.relearn()
	}
	l.origin.SeededFrom, l.unsaved = name, true
	l.setSource(v1alpha1.ReasonSeeded, "started from PolicyCheckpoint "+name)
}

// plant seeds an engine. It changes nothing else, so a warm start may call it in the background.
func (l *learner) plant(ctx context.Context, into *engine.Engine, name string) error {
	return l.term.inTurn(ctx, func(ctx context.Context) error {
		state, err := l.slot.Seed(ctx, name)
		if err != nil {
			return err
		}
		return into.Seed(state)
	})
}

func (l *learner) decide(ctx context.Context, observed policy.Observation) policy.Decision {
	l.tendWarmStart(ctx, &observed)
	began := time.Now()
	decision := l.engine.Decide(observed)
	l.term.metrics.decisionSeconds.Observe(time.Since(began).Seconds())
	l.unsaved = true
	if l.blocked != nil && decision.Replicas != nil {
		decision.Guard, decision.Reason = v1alpha1.GuardCheckpoint, "acting as the baseline, as the checkpoint cannot be loaded; see the State condition"
	}
	l.term.metrics.decisions.WithLabelValues(string(l.applied.settings.Algorithm), cmp.Or(string(decision.Guard), "none")).Inc()
	return decision
}

func (l *learner) describe(result *report) {
	if problem := cmp.Or(l.blocked, l.saveError, l.seeding); problem != nil {
		result.check(v1alpha1.ConditionState, "", problem)
	} else {
		result.set(l.source)
	}
	if l.blocked == nil {
		result.status.LastReset = l.origin.Reset
	}
	l.describeWarmStart(result)
	result.status.ExperienceSeconds = int64(l.engine.Experience().Seconds())
	result.describeEvidence(l.engine.Evidence(), l.term.clock)
}
