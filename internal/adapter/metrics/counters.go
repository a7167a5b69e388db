// Package metrics holds the Prometheus counters that the adapter's parts share.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
)

// Counters last as long as the process.
type Counters struct {
	Reads, Decisions, SignalErrors, Writes, WarmStarts *prometheus.CounterVec
	Skipped, Panics                                    prometheus.Counter
	DecisionSeconds, RoundSeconds                      prometheus.Histogram
}

// New makes the counters, with their usual series at 0.
func New() *Counters {
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, smallest float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(smallest, 2, 13)})
	}
	m := &Counters{
		Reads:           counters("foresail_metric_reads_total", "Reads of desired-replicas.", "result"),
		Decisions:       counters("foresail_decisions_total", "Decisions, by the guard that overrode the algorithm.", "algorithm", "guard"),
		SignalErrors:    counters("foresail_signal_errors_total", "Decisions that lacked a signal.", "source"),
		Writes:          counters("foresail_writes_total", "Writes to the API server.", "object", "result"),
		WarmStarts:      counters("foresail_warm_starts_total", "Attempts to learn from Prometheus' history.", "result"),
		Skipped:         counters("foresail_decisions_skipped_total", "Decisions skipped because the policy's last was still running.").WithLabelValues(),
		Panics:          counters("foresail_panics_total", "Panics that were contained to one policy.").WithLabelValues(),
		DecisionSeconds: histogram("foresail_decision_duration_seconds", "Time in the engine for one decision.", 25e-6),
		RoundSeconds:    histogram("foresail_round_duration_seconds", "Time to read the signals and decide for every policy.", 0.01),
	}
	// A series must exist at 0 for increase() to see its first step.
	for _, result := range []string{"ok", "not_found", "unavailable"} {
		m.Reads.WithLabelValues(result)
	}
	for _, source := range []string{"cpu", "prometheus"} {
		m.SignalErrors.WithLabelValues(source)
	}
	for _, result := range []string{"ok", "error"} {
		m.WarmStarts.WithLabelValues(result)
		for _, object := range []string{"snapshot", "status", "checkpoint", "vpa"} {
			m.Writes.WithLabelValues(object, result)
		}
	}
	return m
}

// All lists the counters, for a registry.
func (m *Counters) All() []prometheus.Collector {
	return []prometheus.Collector{m.Reads, m.Decisions, m.SignalErrors, m.Writes, m.WarmStarts, m.Skipped, m.Panics, m.DecisionSeconds, m.RoundSeconds}
}

// ResultOf is the value of a "result" label.
func ResultOf(err error) string {
	if err != nil {
		return "error"
	}
	return "ok"
}

// Wrote counts a write to the API server.
func (m *Counters) Wrote(object string, err error) {
	m.Writes.WithLabelValues(object, ResultOf(err)).Inc()
}
