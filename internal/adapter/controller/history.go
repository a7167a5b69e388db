package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/engine"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const (
	// parallelHistories lets others past a policy whose queries are slow, and holds about 15 MiB each.
	parallelHistories = 3
	// historyTimeout takes the turn away from a policy whose every page is slow.
	historyTimeout = 20 * time.Minute
)

// historian shares Prometheus' history between policies: a few at a time, and at one rate of requests for all.
type historian struct {
	turns chan struct{}
	fetch func(context.Context, history.Request) (*history.History, error)
}

// newHistorian returns nil if there are to be no warm starts.
func newHistorian(client *prom.Client, options *Options) *historian {
	if client == nil || options.WarmStart == 0 {
		return nil
	}
	paced := client.Paced(rate.NewLimiter(rate.Limit(options.WarmStartQPS*options.TimeScale), 1).Wait)
	return &historian{
		turns: make(chan struct{}, parallelHistories),
		fetch: func(ctx context.Context, request history.Request) (*history.History, error) {
			return history.Fetch(ctx, paced, request)
		},
	}
}

func (h *historian) tryTurn() bool {
	select {
	case h.turns <- struct{}{}:
		return true
	default:
		return false
	}
}

func (h *historian) endTurn() { <-h.turns }

func (t *term) historyRequest(s *setup, observed *policy.Observation) history.Request {
	now := time.Now()
	return history.Request{
		Workload: history.Workload{Namespace: s.target.Namespace, Kind: s.target.Kind, Name: s.target.Name},
		HPA:      s.autoscaler.Name, Container: s.settings.Container, Objective: s.objective,
		CPURequest: observed.CPURequest, CPULimit: observed.CPULimit, Startup: time.Duration(observed.StartupSeconds * float64(time.Second)),
		Selector: t.options.WarmStartSelector, From: now.Add(-t.options.WarmStart), To: now,
	}
}

// lesson is what a second engine made of the history.
type lesson struct {
	engine *engine.Engine
	// end is when the history ends, in the policies' time.
	end        time.Time
	summary    string
	badMatched bool
	err        error
}

// study feeds a workload's history to an engine that nothing else uses.
func (t *term) study(ctx context.Context, pupil *engine.Engine, request history.Request) lesson {
	limited, cancel := context.WithTimeout(ctx, historyTimeout)
	defer cancel()
	past, err := t.historian.fetch(limited, request)
	if err != nil {
		return lesson{err: err}
	}
	// History keeps its real pace, and ends where a fast clock stands.
	shift := t.clock.policyTime(request.To).Sub(request.To)
	learned := lesson{engine: pupil, badMatched: past.BadMatched}
	for _, observed := range past.Observations {
		if ctx.Err() != nil {
			return lesson{err: ctx.Err()}
		}
		observed.Time = observed.Time.Add(shift)
		pupil.Learn(observed)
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
