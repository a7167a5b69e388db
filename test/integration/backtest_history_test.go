package integration

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/prometheus/history"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/test/rig"
)

func promClient(t *testing.T) *prom.Client {
	t.Helper()
	client, err := prom.New(prom.Options{URL: sharedPrometheus(t).URL, Timeout: time.Minute})
	rig.Must(t, err)
	return client
}

// backfillRate writes two hours of a counter that grows steadily.
func backfillRate(t *testing.T, perSecond float64, format string, arguments ...any) {
	t.Helper()
	sharedPrometheus(t).BackfillCounter(t, fmt.Sprintf(format, arguments...), 2*time.Hour, 15*time.Second, func(time.Time) float64 { return perSecond })
}

func lastHourOf(namespace string) history.Request {
	to := time.Now().Add(-5 * time.Minute)
	return history.Request{Workload: history.Workload{Namespace: namespace, Kind: "Deployment", Name: "web"}, HPA: "web", From: to.Add(-time.Hour), To: to}
}

func wantCores(t *testing.T, request history.Request, cores float64, pods int) *history.History {
	t.Helper()
	past, err := history.Fetch(t.Context(), promClient(t), request)
	rig.Must(t, err)
	if len(past.Observations) != 120 {
		t.Errorf("got %d observations %s apart", len(past.Observations), past.Step)
	}
	for _, o := range past.Observations {
		if math.Abs(*o.CPU-cores) > 1e-3 || o.CPUPods != pods {
			t.Fatalf("at %s: %.3f cores on %d pods, want %v on %d", o.Time, *o.CPU, o.CPUPods, cores, pods)
		}
	}
	return past
}

func TestHistoryCountsEachContainerOnce(t *testing.T) {
	t.Parallel()
	const series = `container_cpu_usage_seconds_total{namespace="history-once",pod=%q,job=%q%s}`
	for _, job := range []string{"kubelet", "cadvisor"} {
		for _, pod := range []string{"web-7d9f8b6c5d-x2k4p", "web-7d9f8b6c5d-b7qzn"} {
			backfillRate(t, 0.5, series, pod, job, `,container="app"`)
			backfillRate(t, 0.1, series, pod, job, `,container="proxy"`)
			backfillRate(t, 0.01, series, pod, job, `,container="POD"`)
			backfillRate(t, 0.61, series, pod, job, "")
		}
	}
	for _, neighbour := range []string{"web-api-7d9f8b6c5d-x2k4p", "web-worker-x2k4p", "web-29461235-x2k4p"} {
		backfillRate(t, 3, series, neighbour, "kubelet", `,container="app"`)
	}
	request := lastHourOf("history-once")
	if past := wantCores(t, request, 1.2, 2); past.Recorded || past.Observations[0].Replicas != 2 {
		t.Errorf("without kube-state-metrics: recorded %v, %+v", past.Recorded, past.Observations[0])
	}

	sharedPrometheus(t).BackfillGauge(t, `kube_deployment_spec_replicas{namespace="history-once",deployment="web"}`, 2*time.Hour, time.Minute, func(time.Time) float64 { return 3 })
	request.Container = "app"
	if past := wantCores(t, request, 1, 2); !past.Recorded || past.Observations[0].Replicas != 3 {
		t.Errorf("with kube-state-metrics: recorded %v, %+v", past.Recorded, past.Observations[0])
	}
}

func TestHistoryFindsOtherLabelsOrSaysWhatItSought(t *testing.T) {
	t.Parallel()
	for namespace, labels := range map[string]string{
		"history-old":      `namespace=%q,pod_name=%q,container_name="app"`,
		"history-exported": `namespace="kube-system",exported_namespace=%q,pod=%q,container="app"`,
		"history-whole":    `namespace=%q,pod=%q`,
	} {
		backfillRate(t, 0.4, "container_cpu_usage_seconds_total{"+labels+"}", namespace, "web-7d9f8b6c5d-x2k4p")
		wantCores(t, lastHourOf(namespace), 0.4, 1)
	}
	if _, err := history.Fetch(t.Context(), promClient(t), lastHourOf("history-none")); !errors.Is(err, history.ErrNoHistory) {
		t.Errorf("got %v", err)
	}
}

func TestHistoryKeepsClustersApart(t *testing.T) {
	t.Parallel()
	for cluster, size := range map[string]float64{"eu": 1, "us": 2} {
		backfillRate(t, 0.3*size, `container_cpu_usage_seconds_total{cluster=%q,namespace="history-two",pod="web-7d9f8b6c5d-x2k4p",container="app"}`, cluster)
		backfillRate(t, 100*size, `requests_total{cluster=%q,namespace="history-two",code="200"}`, cluster)
	}
	request := lastHourOf("history-two")
	if _, err := history.Fetch(t.Context(), promClient(t), request); !errors.Is(err, history.ErrSeveralClusters) || !strings.Contains(err.Error(), `cluster="us"`) {
		t.Errorf("got %v", err)
	}

	rig.Must(t, request.Selector.Set("cluster=eu"))
	request.Objective = &v1alpha1.Objective{
		Requests: `sum(rate(requests_total{namespace="history-two"}[1m]))`,
		Bad:      `sum(rate(requests_total{namespace="history-two",code=~"5.."}[1m]))`,
	}
	past := wantCores(t, request, 0.3, 1)
	if o := past.Observations[0]; past.ObjectiveErr != nil || past.BadMatched || math.Abs(*o.RequestRate-100) > 0.1 || *o.BadRate != 0 {
		t.Errorf("got %+v, %v", o, past.ObjectiveErr)
	}

	request.Objective.Good, request.Objective.Bad = request.Objective.Bad, ""
	if past := wantCores(t, request, 0.3, 1); past.ObjectiveErr == nil || past.Observations[0].BadRate != nil {
		t.Errorf("an empty query for good requests gave %+v, %v", past.Observations[0], past.ObjectiveErr)
	}
}
