package integration

import (
	"fmt"
	"math"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/backtest"
	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/test/rig"
)

// withoutDip runs a step, and fails if the workload is set to fewer pods at any moment of it or just after.
func (o operator) withoutDip(web *rig.Workload, step func()) {
	o.Helper()
	before, err := web.Get(o.Context())
	rig.Must(o.T, err)
	changes, err := o.cluster.Clientset.AppsV1().Deployments(o.namespace).Watch(o.Context(), metav1.ListOptions{})
	rig.Must(o.T, err)
	defer changes.Stop()
	step()
	// Half of the old scale-down window: a planned scale-down comes only after all of it.
	over := time.After(o.cluster.Scaled(150 * time.Second))
	for {
		select {
		case <-over:
			return
		case change := <-changes.ResultChan():
			now, isDeployment := change.Object.(*appsv1.Deployment)
			if !isDeployment {
				o.Fatalf("the watch ended with %v", change.Object)
			}
			if *now.Spec.Replicas < *before.Spec.Replicas {
				o.Fatalf("the count dipped from %d to %d", *before.Spec.Replicas, *now.Spec.Replicas)
			}
		}
	}
}

// backfillDays writes three days in which web's pods served a daily wave round today's load, with no errors.
// It returns the queries of an objective.
func backfillDays(t *testing.T, namespace string, pods int, cores float64) (requests, bad string) {
	const span, step, requestsPerCore, nameLetters = 72 * time.Hour, 30 * time.Second, 100, "bcdfghjklmnpqrstvwxz"
	prometheus, now := sharedPrometheus(t), time.Now()
	load := func(at time.Time) float64 { return cores * (1 + 0.7*math.Sin(2*math.Pi*now.Sub(at).Hours()/24)) }
	var samples []rig.Sample
	for at, seconds := now.Add(-span), 0.0; !at.After(now); at = at.Add(step) {
		seconds += step.Seconds() * load(at) / float64(pods)
		samples = append(samples, rig.Sample{At: at, Value: seconds})
	}
	for _, letter := range nameLetters[:pods] {
		series := fmt.Sprintf(`container_cpu_usage_seconds_total{namespace=%q,pod="web-7d9f8b6c5d-x2k4%c",container="app"}`, namespace, letter)
		prometheus.Backfill(t, series, samples)
	}
	served := fmt.Sprintf(`http_requests_total{namespace=%q}`, namespace)
	prometheus.BackfillCounter(t, served, span, step, func(at time.Time) float64 { return requestsPerCore * load(at) })
	return "sum(rate(" + served + "[75s]))", fmt.Sprintf(`sum(rate(http_requests_total{namespace=%q,code=~"5.."}[75s]))`, namespace)
}

func TestPathFromBacktestToRelease(t *testing.T) {
	t.Parallel()
	const pods, cores, oldTarget = 12, 4.8, 40
	sharedAdapter(t)
	o, prometheus := newOperator(t, sharedCluster(t)), sharedPrometheus(t)
	web := o.deploy(pods, cores)
	original := rig.HPA(o.namespace, "web", rig.CPUMetric(oldTarget))
	o.cluster.Create(t, original)
	requests, bad := backfillDays(t, o.namespace, pods, cores)

	replayed := cliJSON[backtest.Result](o, "backtest", "hpa/web", "--prometheus", prometheus.URL, "--since", "72h",
		"--objective", "99.5%", "--requests", requests, "--bad", bad)
	if replayed.Saving.Share < 0.1 || math.Abs(replayed.Current.PodHours/replayed.Hours-pods) > 1 {
		t.Fatalf("the backtest should replay about %d pods and find a saving; got %+v", pods, replayed)
	}

	objective := fmt.Sprintf("  objective: {target: 99.5%%, requests: %q, bad: %q}\n", requests, bad)
	policy := o.foresail("adopt", "hpa/web", "--shadow").OK(t) + objective
	o.foresail("adopt", "--shadow", "--apply", "-f", o.save(plainHPA+"---\n"+policy)).OK(t)
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool {
		evidence := status.Evidence
		return status.DesiredReplicas != nil && *status.DesiredReplicas < pods-1 && evidence != nil && evidence.Foresail.PodHours < evidence.Baseline.PodHours
	})
	shadow := cliJSON[inspect.Status](o, "status").Policies[0]
	if shadow.Mode != v1alpha1.Shadow || !shadow.Evidence.Foresail.Estimated || *shadow.SavingPercent <= 0 || web.Replicas(t) != pods {
		t.Fatalf("Shadow should show a saving and have no effect; there are %d pods, and %+v", web.Replicas(t), shadow)
	}
	o.wantRestored(original)
	t.Log("\n" + o.foresail("status").OK(t))

	o.withoutDip(web, func() { o.foresail("adopt", "hpa/web", "--apply").OK(t) })
	rig.Eventually(t, web.Between(t.Context(), int(math.Ceil(cores)), pods-2))
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.Mode == v1alpha1.Live && status.Evidence != nil && status.Evidence.Baseline.Estimated
	})
	t.Log("\n" + o.awaitOutput([]string{"explain", "web"}, 0, "is Live", "why: "))
	t.Log("\n" + o.awaitOutput([]string{"doctor"}, 0, "Foresail serves"))

	o.withoutDip(web, func() { o.foresail("release", "hpa/web").OK(t) })
	o.wantRestored(original)
	rig.Eventually(t, web.Between(t.Context(), pods-1, pods+1))
	o.awaitMode(v1alpha1.Shadow)
}
