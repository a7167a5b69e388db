package controller

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/foresail-dev/foresail/internal/version"
)

// policyDesc avoids the label "namespace", which a scrape would overwrite with the adapter's own.
func policyDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"policy_namespace", "policy"}, labels...), nil)
}

var (
	buildDesc       = prometheus.NewDesc("foresail_build_info", "Always 1.", []string{"version"}, nil)
	leaderDesc      = prometheus.NewDesc("foresail_leader", "1 while this replica leads.", nil, nil)
	snapshotAgeDesc = prometheus.NewDesc("foresail_snapshot_age_seconds", "Age of the snapshot that this replica serves from.", nil, nil)

	desiredDesc  = policyDesc("foresail_desired_replicas", "The value served as desired-replicas. Absent when there is none, or it is stale.")
	infoDesc     = policyDesc("foresail_policy_info", "Always 1.", "mode", "algorithm", "guard")
	readyDesc    = policyDesc("foresail_policy_ready", "1 if the policy's latest decision gave a value.")
	problemDesc  = policyDesc("foresail_policy_problem", "1 for each condition that is false.", "condition", "reason")
	currentDesc  = policyDesc("foresail_current_replicas", "The count that the workload is set to.")
	ownDesc      = policyDesc("foresail_policy_replicas", "The policy's own count. In Shadow it can be under the value served.")
	baselineDesc = policyDesc("foresail_baseline_replicas", "The count that the baseline HPA would ask for.")
	loadDesc     = policyDesc("foresail_load", "The workload's load.", "unit")
	forecastDesc = policyDesc("foresail_load_forecast", "The load expected when pods started now are ready.", "unit")
	capacityDesc = policyDesc("foresail_pod_capacity", "The load that one pod can take within the budget.", "unit")
	budgetDesc   = policyDesc("foresail_budget_left_ratio", "The unspent share of the budget; negative when overspent.")
)

// metrics are the counters. The gauges are read off the snapshot and the board at each scrape, so none can linger.
type metrics struct {
	reads, decisions, signalErrors, writes, warmStarts *prometheus.CounterVec
	skipped, panics                                    prometheus.Counter
	decisionSeconds, roundSeconds                      prometheus.Histogram
}

func newMetrics() *metrics {
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, smallest float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(smallest, 2, 13)})
	}
	m := &metrics{
		reads:           counters("foresail_metric_reads_total", "Reads of desired-replicas.", "result"),
		decisions:       counters("foresail_decisions_total", "Decisions, by the guard that overrode the algorithm.", "algorithm", "guard"),
		signalErrors:    counters("foresail_signal_errors_total", "Decisions that lacked a signal.", "source"),
		writes:          counters("foresail_writes_total", "Writes to the API server.", "object", "result"),
		warmStarts:      counters("foresail_warm_starts_total", "Attempts to learn from Prometheus' history.", "result"),
		skipped:         counters("foresail_decisions_skipped_total", "Decisions skipped because the policy's last was still running.").WithLabelValues(),
		panics:          counters("foresail_panics_total", "Panics that were contained to one policy.").WithLabelValues(),
		decisionSeconds: histogram("foresail_decision_duration_seconds", "Time in the engine for one decision.", 25e-6),
		roundSeconds:    histogram("foresail_round_duration_seconds", "Time to read the signals and decide for every policy.", 0.01),
	}
	// A series must exist at 0 for increase() to see its first step.
	for _, result := range []string{"ok", "not_found", "unavailable"} {
		m.reads.WithLabelValues(result)
	}
	for _, source := range []string{"cpu", "prometheus"} {
		m.signalErrors.WithLabelValues(source)
	}
	for _, result := range []string{"ok", "error"} {
		m.warmStarts.WithLabelValues(result)
		for _, object := range []string{"snapshot", "status", "checkpoint"} {
			m.writes.WithLabelValues(object, result)
		}
	}
	return m
}

func (m *metrics) all() []prometheus.Collector {
	return []prometheus.Collector{m.reads, m.decisions, m.signalErrors, m.writes, m.warmStarts, m.skipped, m.panics, m.decisionSeconds, m.roundSeconds}
}

func resultOf(err error) string {
	if err != nil {
		return "error"
	}
	return "ok"
}

func (m *metrics) wrote(object string, err error) {
	m.writes.WithLabelValues(object, resultOf(err)).Inc()
}

// Describe implements prometheus.Collector.
func (c *Controller) Describe(descs chan<- *prometheus.Desc) {
	for _, counter := range c.metrics.all() {
		counter.Describe(descs)
	}
	for _, desc := range []*prometheus.Desc{
		buildDesc, leaderDesc, snapshotAgeDesc, desiredDesc, infoDesc, readyDesc, problemDesc,
		currentDesc, ownDesc, baselineDesc, loadDesc, forecastDesc, capacityDesc, budgetDesc,
	} {
		descs <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Controller) Collect(into chan<- prometheus.Metric) {
	for _, counter := range c.metrics.all() {
		counter.Collect(into)
	}
	into <- gauge(buildDesc, 1, version.String())
	if view := c.snapshot.View(); view != nil {
		into <- gauge(snapshotAgeDesc, time.Since(view.Written).Seconds())
		for key := range view.Entries {
			if entry, err := c.served(view, key); err == nil {
				into <- gauge(desiredDesc, float64(entry.Replicas), key.Namespace, key.Name)
			}
		}
	}
	leading := c.term.Load()
	if leading == nil {
		into <- gauge(leaderDesc, 0)
		return
	}
	into <- gauge(leaderDesc, 1)
	for key, latest := range leading.board.all() {
		if latest.status != nil {
			latest.collect(key, into)
		}
	}
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (o *outcome) collect(key types.NamespacedName, into chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		into <- gauge(desc, value, append([]string{key.Namespace, key.Name}, labels...)...)
	}
	count := func(desc *prometheus.Desc, replicas *int32) {
		if replicas != nil {
			send(desc, float64(*replicas))
		}
	}
	send(infoDesc, 1, string(o.status.Mode), string(o.status.Algorithm), cmp.Or(o.status.Guard, "none"))
	send(readyDesc, float64(min(1, o.Replicas)))
	for _, condition := range o.status.Conditions {
		if condition.Status == metav1.ConditionFalse {
			send(problemDesc, 1, condition.Type, condition.Reason)
		}
	}
	count(currentDesc, o.status.CurrentReplicas)
	count(ownDesc, o.status.DesiredReplicas)
	count(baselineDesc, o.status.BaselineReplicas)
	if figures := o.figures; figures != nil {
		send(loadDesc, figures.Load, string(figures.Unit))
		send(forecastDesc, figures.Forecast, string(figures.Unit))
		send(capacityDesc, figures.PerPod, string(figures.Unit))
		send(budgetDesc, figures.BudgetLeft)
	}
}
