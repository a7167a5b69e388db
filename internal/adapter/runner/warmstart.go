package runner

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/adapter/metrics"
	"github.com/foresail-dev/foresail/internal/adapter/status"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// The wait after a failed warm start doubles between these, so that a struggling Prometheus is left alone.
const shortestHistoryRetry, longestHistoryRetry = time.Minute, time.Hour

// warmStart is a policy's progress in learning from history.
type warmStart struct {
	// attempt is set in the phase warmStarting.
	attempt *attempt
	retryAt time.Time
	backoff time.Duration
	// condition is how the last attempt ended; nil before then.
	condition *metav1.Condition
}

// attempt is a candidate engine that learns in the background.
type attempt struct {
	setup  *setup
	cancel context.CancelFunc
	done   chan replay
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

// conclude records how an attempt ended, and puts off the next if it failed.
func (w *warmStart) conclude(learned *replay, clock clock.Clock) {
	w.attempt.cancel()
	w.attempt = nil
	if learned.err == nil {
		w.condition = &metav1.Condition{Type: v1alpha1.ConditionWarmStart, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonLearned, Message: learned.summary}
		return
	}
	message := "learning from live readings only: " + learned.err.Error()
	if errors.Is(learned.err, history.ErrSeveralClusters) {
		message += "; give the adapter --warm-start-selector"
	}
	w.condition = &metav1.Condition{Type: v1alpha1.ConditionWarmStart, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonHistoryUnavailable, Message: message}
	w.backoff = min(max(2*w.backoff, shortestHistoryRetry), longestHistoryRetry)
	w.retryAt = time.Now().Add(clock.WallSpan(w.backoff))
}

// wantsHistory is true while a warm start is owed and allowed.
func (l *lifecycle) wantsHistory() bool {
	fetcher := l.prometheus.History
	allowed := fetcher != nil && l.prometheus.Rules.Allows(l.applied.policy.Namespace) && l.applied.refusal == nil
	return allowed && l.phase.learns() && l.origin.WantsHistory && l.engine.Experience() < fetcher.span
}

// startWarmStart begins an attempt, if one is due and few others are running.
func (l *lifecycle) startWarmStart(ctx context.Context, observed *policy.Observation) {
	// The history has no CPU requests, so it needs today's.
	if !l.wantsHistory() || observed.CPU == nil || time.Now().Before(l.warm.retryAt) {
		return
	}
	fetcher := l.prometheus.History
	if !fetcher.running.TryAcquire(1) {
		return
	}
	key, request := client.ObjectKeyFromObject(l.applied.policy), fetcher.request(l.applied, observed)
	seed, settings := l.origin.SeededFrom, l.applied.settings
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan replay, 1)
	l.warm.attempt = &attempt{setup: l.applied, cancel: cancel, done: done}
	l.enter(warmStarting, nil)
	go func() {
		defer fetcher.running.Release(1)
		defer recoverPanic(l.counters, key, func() { done <- replay{err: errPanic} })
		candidate, err := engine.New(settings)
		if err == nil && seed != "" {
			err = seedEngine(ctx, candidate, l.slot, seed)
		}
		if err != nil {
			done <- replay{err: err}
			return
		}
		done <- fetcher.replayHistory(ctx, candidate, request, l.clock)
	}()
}

// finishWarmStart swaps in the candidate once it is done, or drops it if the spec has changed.
func (l *lifecycle) finishWarmStart() {
	attempt := l.warm.attempt
	if attempt.setup.policy.Generation != l.applied.policy.Generation || attempt.setup.settings.Container != l.applied.settings.Container {
		l.enter(running, nil)
		return
	}
	select {
	case learned := <-attempt.done:
		if learned.err == nil {
			learned.err = l.swapEngine(&learned, attempt.missed)
		}
		l.counters.WarmStarts.WithLabelValues(metrics.ResultOf(learned.err)).Inc()
		l.origin.WantsHistory = learned.err != nil && !isFinal(learned.err)
		l.saves.dirty = true
		l.warm.conclude(&learned, l.clock)
		l.enter(running, nil)
	default:
	}
}

func (l *lifecycle) swapEngine(learned *replay, missed []policy.Observation) error {
	if err := learned.candidate.Reconfigure(l.applied.settings); err != nil {
		return err
	}
	for _, observed := range missed {
		if observed.Time.After(learned.end) {
			learned.candidate.Learn(observed)
		}
	}
	if learned.candidate.Experience() <= l.engine.Experience() {
		learned.summary = "the history holds no more than the policy has learned by itself"
		return nil
	}
	l.engine = learned.candidate
	if learned.badMatched {
		l.origin.BadMatched = digestOf(l.applied.objective.Bad)
	}
	return nil
}

func (l *lifecycle) describeWarmStart(report *status.Report) {
	ended := l.warm.condition
	switch {
	case ended != nil && ended.Status == metav1.ConditionFalse && l.engine.Experience() >= l.prometheus.History.span:
	// The policy has caught up by itself.
	case ended != nil:
		report.Set(*ended)
	case l.wantsHistory():
		report.Set(metav1.Condition{
			Type: v1alpha1.ConditionWarmStart, Status: metav1.ConditionUnknown,
			Reason: v1alpha1.ReasonPending, Message: "learning from Prometheus' history in the background",
		})
	case l.source.Reason == v1alpha1.ReasonRestored:
		report.KeepIfTrue(v1alpha1.ConditionWarmStart)
	}
}
