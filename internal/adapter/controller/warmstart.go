package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// The wait after a failed warm start doubles between these, so that a struggling Prometheus is left alone.
const shortestHistoryRetry, longestHistoryRetry = time.Minute, time.Hour

// warmStart is a learner's progress in learning from history.
type warmStart struct {
	// attempt is nil unless a second engine is at work.
	attempt *attempt
	retryAt time.Time
	backoff time.Duration
	// result is how the last attempt ended; nil before then.
	result *metav1.Condition
}

type attempt struct {
	setup  *setup
	cancel context.CancelFunc
	done   chan lesson
	// missed are the live observations since the history was asked for.
	missed []policy.Observation
}

// abandon drops an attempt whose engine no longer fits, and what earlier ones reported.
func (w *warmStart) abandon() {
	if w.attempt != nil {
		w.attempt.cancel()
	}
	*w = warmStart{}
}

// wantsHistory is true while a warm start is owed and allowed.
func (l *learner) wantsHistory() bool {
	t := l.term
	return l.origin.WantsHistory && l.blocked == nil && t.historian != nil && t.options.Queries.Allows(l.applied.policy.Namespace) &&
		l.applied.refusal == nil && l.engine.Experience() < t.options.WarmStart
}

// tendWarmStart begins an attempt if it is this policy's turn, or keeps the observation for one that is running.
func (l *learner) tendWarmStart(ctx context.Context, observed *policy.Observation) {
	if running := l.warm.attempt; running != nil {
		running.missed = append(running.missed, *observed)
		return
	}
	// The history has no CPU requests, so it needs today's.
	if !l.wantsHistory() || observed.CPU == nil || time.Now().Before(l.warm.retryAt) || !l.term.historian.tryTurn() {
		return
	}
	t, s, request := l.term, l.applied, l.term.historyRequest(l.applied, observed)
	key, seed, settings := client.ObjectKeyFromObject(s.policy), l.origin.SeededFrom, s.settings
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan lesson, 1)
	l.warm.attempt = &attempt{setup: s, cancel: cancel, done: done}
	go func() {
		defer t.historian.endTurn()
		defer t.contain(key, func() { done <- lesson{err: errPanic} })
		pupil, err := engine.New(settings)
		if err == nil && seed != "" {
			err = l.plant(ctx, pupil, seed)
		}
		if err != nil {
			done <- lesson{err: err}
			return
		}
		done <- t.study(ctx, pupil, request)
	}()
}

// finishWarmStart swaps in the second engine once it is done.
func (l *learner) finishWarmStart() {
	running := l.warm.attempt
	if running == nil {
		return
	}
	if was, now := running.setup, l.applied; was.policy.Generation != now.policy.Generation || was.settings.Container != now.settings.Container {
		l.warm.abandon()
		return
	}
	select {
	case learned := <-running.done:
		running.cancel()
		l.warm.attempt = nil
		if learned.err == nil {
			learned.err = l.graduate(&learned, running.missed)
		}
		l.term.metrics.warmStarts.WithLabelValues(resultOf(learned.err)).Inc()
		l.conclude(&learned)
	default:
	}
}

func (l *learner) graduate(learned *lesson, missed []policy.Observation) error {
	if err := learned.engine.Reconfigure(l.applied.settings); err != nil {
		return err
	}
	for _, observed := range missed {
		if observed.Time.After(learned.end) {
			learned.engine.Learn(observed)
		}
	}
	if learned.engine.Experience() <= l.engine.Experience() {
		learned.summary = "the history holds no more than the policy has learned by itself"
		return nil
	}
	l.engine = learned.engine
	if learned.badMatched {
		l.origin.BadMatched = digestOf(l.applied.objective.Bad)
	}
	return nil
}

func (l *learner) conclude(learned *lesson) {
	l.origin.WantsHistory, l.unsaved = learned.err != nil && !isFinal(learned.err), true
	if learned.err == nil {
		l.warm.result = &metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonLearned, Message: learned.summary}
		return
	}
	message := "learning from live readings only: " + learned.err.Error()
	if errors.Is(learned.err, history.ErrSeveralClusters) {
		message += "; give the adapter --warm-start-selector"
	}
	l.warm.result = &metav1.Condition{Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonHistoryUnavailable, Message: message}
	l.warm.backoff = min(max(2*l.warm.backoff, shortestHistoryRetry), longestHistoryRetry)
	l.warm.retryAt = time.Now().Add(l.term.clock.wallSpan(l.warm.backoff))
}

func (l *learner) describeWarmStart(result *report) {
	condition := l.warm.result
	switch {
	case condition != nil && condition.Status == metav1.ConditionFalse && l.engine.Experience() >= l.term.options.WarmStart:
		return // the policy has caught up by itself
	case condition != nil:
	case l.wantsHistory():
		condition = &metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonPending, Message: "learning from Prometheus' history in the background"}
	case l.source.Reason == v1alpha1.ReasonRestored && meta.IsStatusConditionTrue(result.last.Conditions, v1alpha1.ConditionWarmStart):
		condition = meta.FindStatusCondition(result.last.Conditions, v1alpha1.ConditionWarmStart)
	default:
		return
	}
	result.set(metav1.Condition{Type: v1alpha1.ConditionWarmStart, Status: condition.Status, Reason: condition.Reason, Message: condition.Message})
}
