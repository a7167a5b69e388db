package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/foresail-dev/foresail/internal/adapter/clock"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// ParallelHistories lets others past a policy whose queries are slow, and holds about 15 MiB each.
	ParallelHistories = 3
	// historyTimeout takes the turn away from a policy whose every page is slow.
	historyTimeout = 20 * time.Minute
)

// FetchFunc reads a workload's history.
type FetchFunc func(context.Context, history.Request) (*history.History, error)

// HistoryFetcher shares Prometheus' history between policies, a few at a time.
type HistoryFetcher struct {
	fetch    FetchFunc
	span     time.Duration
	selector history.Selector
	running  *semaphore.Weighted
}

// NewHistoryFetcher asks for the last span of history, among the series that selector picks.
func NewHistoryFetcher(fetch FetchFunc, span time.Duration, selector history.Selector) *HistoryFetcher {
	return &HistoryFetcher{fetch: fetch, span: span, selector: selector, running: semaphore.NewWeighted(ParallelHistories)}
}

func (h *HistoryFetcher) request(s *setup, observed *policy.Observation) history.Request {
	now := time.Now()
	return history.Request{
		Workload: history.Workload{Namespace: s.target.Namespace, Kind: s.target.Kind, Name: s.target.Name},
		HPA:      s.autoscaler.Name, Container: s.settings.Container, Objective: s.objective,
		CPURequest: observed.CPURequest, CPULimit: observed.CPULimit, Startup: time.Duration(observed.StartupSeconds * float64(time.Second)),
		Selector: h.selector, From: now.Add(-h.span), To: now,
	}
}

// replay is what a candidate engine made of the history.
type replay struct {
	candidate *engine.Engine
	// end is when the history ends, in the policies' time.
	end        time.Time
	summary    string
	badMatched bool
	err        error
}

// replayHistory feeds a workload's history to an engine that nothing else uses.
func (h *HistoryFetcher) replayHistory(ctx context.Context, candidate *engine.Engine, request history.Request, clock clock.Clock) replay {
	limited, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	past, err := h.fetch(limited, request)
	if err != nil {
		return replay{err: err}
	}
	// History keeps its real pace, and ends where a fast clock stands.
	shift := clock.PolicyTime(request.To).Sub(request.To)
	learned := replay{candidate: candidate, badMatched: past.BadMatched}
	for _, observed := range past.Observations {
		if ctx.Err() != nil {
			return replay{err: ctx.Err()}
		}
		observed.Time = observed.Time.Add(shift)
		candidate.Learn(observed)
		learned.end = observed.Time
	}
	learned.summary = fmt.Sprintf("learned from %.1f hours of history", (time.Duration(len(past.Observations)) * past.Step).Hours())
	if past.ObjectiveErr != nil {
		learned.summary += ", of CPU alone: " + past.ObjectiveErr.Error()
	}
	return learned
}

// isFinal is true for a failure that asking again will not cure.
func isFinal(err error) bool {
	return errors.Is(err, history.ErrNoHistory) || errors.Is(err, errPanic)
}
