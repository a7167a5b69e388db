package integration

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/backtest"
	"github.com/foresail-dev/foresail/internal/sim"
	"github.com/foresail-dev/foresail/test/rig"
)

// pastConsumer is a queue's day under an HPA on its length. It has a broker's series and kube-state-metrics', and none from cAdvisor.
type pastConsumer struct {
	namespace, name string
	backlogPerPod   float64
	minReplicas     int
	shape           sim.Shape
	keda            *sim.KEDA
}

const pastPodRate, pastMostPods = 8, 40

// backfill returns what the fleet really used.
func (p pastConsumer) backfill(t *testing.T) sim.Outcome {
	const length, scrape = 24 * time.Hour, 30 * time.Second
	load := sim.Generate(p.shape, length, 0.05, 7)
	load.Start = time.Now().Add(-length)
	service := sim.Service{PodRate: pastPodRate, Startup: 30 * time.Second, Queue: &sim.Queue{MaxWait: p.objective().MaxWait.Duration}}
	live, err := sim.QueueSettings(v1alpha1.Bandit, &service, p.autoscaler(), 0.01)
	rig.Must(t, err)
	scaler := sim.NewBaseline(live)
	scaler.KEDA = p.keda
	series, published := map[string][]rig.Sample{}, 0.0
	outcome := service.Replay(load, scaler, func(moment sim.Moment) {
		published += moment.Rate * sim.Step.Seconds()
		write := func(value float64, metric, label string) {
			// A scrape falls just inside the step, before the HPA next acts.
			if end := moment.Time.Add(sim.Step); end.Sub(load.Start)%scrape == 0 {
				name := fmt.Sprintf("%s{namespace=%q,%s=%q}", metric, p.namespace, label, p.name)
				series[name] = append(series[name], rig.Sample{At: end.Add(-time.Second), Value: value})
			}
		}
		write(published, "published_total", "queue")
		write(math.Ceil(moment.Backlog), "messages_ready", "queue")
		write(float64(moment.Replicas), "kube_deployment_spec_replicas", "deployment")
		write(float64(moment.Ready), "kube_deployment_status_replicas_ready", "deployment")
	})
	for name, samples := range series {
		sharedPrometheus(t).Backfill(t, name, samples)
	}
	return outcome
}

func (p pastConsumer) objective() *v1alpha1.Objective {
	matchers := fmt.Sprintf("{namespace=%q,queue=%q}", p.namespace, p.name)
	return &v1alpha1.Objective{
		Target: "99%", Requests: "sum(rate(published_total" + matchers + "[1m]))", Backlog: "sum(messages_ready" + matchers + ")", MaxWait: &metav1.Duration{Duration: 3 * time.Minute},
	}
}

func (p pastConsumer) objectiveFlags() []string {
	objective := p.objective()
	return []string{"--objective", objective.Target, "--requests", objective.Requests, "--backlog", objective.Backlog, "--max-wait=3m"}
}

func (p pastConsumer) autoscaler() *autoscalingv2.HorizontalPodAutoscaler {
	autoscaler, modelled := rig.HPA(p.namespace, p.name), sim.QueueHPA(p.backlogPerPod, p.minReplicas, pastMostPods)
	modelled.Spec.ScaleTargetRef, modelled.Spec.Behavior = autoscaler.Spec.ScaleTargetRef, nil
	autoscaler.Spec = modelled.Spec
	return autoscaler
}

func (p pastConsumer) deploy(t *testing.T, cluster *rig.Cluster) {
	cluster.Deploy(t, rig.Deployment(p.namespace, p.name, 1))
	cluster.Create(t, p.autoscaler())
}

func wantFaithfulReplay(t *testing.T, result *backtest.Result, truth sim.Outcome) {
	t.Helper()
	if queue := result.Queue; !queue.PodRateMeasured || math.Abs(queue.PodRate/pastPodRate-1) > 0.05 || queue.Partitions != 0 {
		t.Errorf("the queue is %+v; a pod took %d messages a second", queue, pastPodRate)
	}
	if check := result.Check; !check.Agrees || math.Abs(check.ReplayedPodHours/truth.PodHours-1) > 0.1 {
		t.Errorf("the check is %+v; the fleet used %.1f pod-hours", check, truth.PodHours)
	}
	if got := result.Current.Queue; math.Abs(got.HoursAtZero-truth.AtZero.Hours()) > 1 || math.Abs(float64(got.ColdStarts-truth.ColdStarts)) > 1 {
		t.Errorf("the replay has %+v; the fleet had %s at zero and %d cold starts", got, truth.AtZero, truth.ColdStarts)
	}
}

func TestBacktestReplaysARecordedQueue(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	namespace := cluster.Namespace(t)
	worker := pastConsumer{namespace: namespace, name: "worker", backlogPerPod: 200, shape: sim.Bursts(0, 60, 2*time.Hour, 30*time.Minute)}
	roomy := pastConsumer{namespace: namespace, name: "roomy", backlogPerPod: 200, minReplicas: 20, shape: sim.Daily(20, 60)}
	truth := worker.backfill(t)
	roomy.backfill(t)
	worker.deploy(t, cluster)
	roomy.deploy(t, cluster)

	page := filepath.Join(t.TempDir(), "worker.html")
	result := backtestJSON[backtest.Result](t, slices.Concat([]string{"hpa/worker", "-n", namespace, "--report", page}, worker.objectiveFlags())...)
	wantFaithfulReplay(t, &result, truth)
	if result.Verdict.Outcome != backtest.Saves || result.Foresail.Queue.HoursAtZero < 12 {
		t.Errorf("%s It has %+v", result.Verdict.Summary, result.Foresail.Queue)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "Backlog, in messages") || !strings.Contains(string(html), "Recorded") {
		t.Errorf("the report does not show the backlog and the record: %v", err)
	}

	// In a ranking the objectives are the policies'. Pods that always had room never showed their rate.
	for _, consumer := range []pastConsumer{worker, roomy} {
		policy := rig.Policy(namespace, consumer.name)
		policy.Spec.Objective = consumer.objective()
		cluster.Create(t, policy)
	}
	ranking := backtestJSON[backtest.Ranking](t, "--all", "-n", namespace)
	if len(ranking.HPAs) != 1 || ranking.MonthlySaving <= 0 || len(ranking.Skipped) != 1 || !strings.Contains(ranking.Skipped[0].Reason, "--pod-rate") {
		t.Errorf("ranked %d HPAs, saving %v, and skipped %v", len(ranking.HPAs), ranking.MonthlySaving, ranking.Skipped)
	}
	told := backtestJSON[backtest.Result](t, "hpa/roomy", "-n", namespace, "--pod-rate=8", "--since=3h")
	if told.Queue.PodRateMeasured || !told.Check.Agrees || told.Verdict.Outcome != backtest.NoHelp {
		t.Errorf("with --pod-rate: %s %+v", told.Verdict.Summary, told.Check)
	}
}

func TestBacktestReplaysAScaledObject(t *testing.T) {
	t.Parallel()
	worker := pastConsumer{
		namespace: "backtest-keda", name: "worker", backlogPerPod: 200, shape: sim.Bursts(0, 60, 2*time.Hour, 30*time.Minute),
		keda: &sim.KEDA{Polling: 30 * time.Second, Cooldown: 20 * time.Minute},
	}
	truth := worker.backfill(t)
	file := filepath.Join(t.TempDir(), "worker.yaml")
	rig.Must(t, os.WriteFile(file, []byte(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker, namespace: backtest-keda}
spec:
  scaleTargetRef: {name: worker}
  maxReplicaCount: 40
  cooldownPeriod: 1200
  triggers:
    - {type: rabbitmq, metadata: {queueName: worker, mode: QueueLength, value: "200"}}
`), 0o644))
	result := backtestJSON[backtest.Result](t, append([]string{"-f", file}, worker.objectiveFlags()...)...)
	wantFaithfulReplay(t, &result, truth)
}
