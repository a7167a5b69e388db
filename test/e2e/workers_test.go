//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/test/rig"
)

// A pod's one worker serves four requests a second, on about a quarter of its CPU request. The HPA keeps it half busy.
const (
	workerRate     = 4
	workerWork     = 3 * time.Millisecond
	workerMilliCPU = 60
	workerTarget   = 13
	workerPods     = 5
	workerLoad     = 8 // requests a second
	workerBudget   = 0.01

	// afterLearning is time for the HPA to act on the policy's first counts, and for the policy to see what came of them.
	afterLearning = 75 * time.Second
	// afterRollout lets the new pods be read once.
	afterRollout = 30 * time.Second
)

const workerHPA = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 7
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %d}}}]
`

const workerPolicy = `---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: web}
spec:
  seedFrom: trained
`

// TestAServiceBoundByItsWorkers runs alone, since its three copies request most of two cores.
func TestAServiceBoundByItsWorkers(t *testing.T) {
	installForesail(t)
	deployments := []*appsv1.Deployment{createWorkerBound(t), createWorkerBound(t), createWorkerBound(t)}
	var all []*sample
	for _, deployment := range deployments {
		all = append(all, startLoad(t, deployment, time.Second/workerLoad))
	}
	twin, onCPU, withObjective := all[0], all[1], all[2]
	names := map[*sample]string{twin: "the plain twin", onCPU: "on CPU alone", withObjective: "with an objective"}
	adopted := []*sample{onCPU, withObjective}

	plain := fmt.Sprintf(workerHPA, workerTarget)
	cluster.Run(t, "kubectl", "-n", twin.Namespace, "create", "-f", writeFile(t, "web.yaml", plain)).OK(t)
	onCPU.applyNearlyLearned(t, plain+workerPolicy)
	withObjective.applyNearlyLearned(t, plain+workerPolicy+withObjective.objective())
	for _, web := range adopted {
		t.Log("\n" + cluster.Foresail(t, "adopt", "hpa/web", "-n", web.Namespace, "--apply", "--timeout", rig.Patience.String()).OK(t))
	}
	for _, web := range adopted {
		web.awaitPolicy(t, readsCPU, learning(true))
	}
	withObjective.awaitPolicy(t, hasCondition(v1alpha1.ConditionObjectiveSignal))
	for _, web := range adopted {
		web.awaitPolicy(t, learning(false))
	}

	// Until now, every copy was scaled as the twin is.
	for _, web := range all {
		web.answered.Store(0)
		web.failed.Store(0)
	}
	report := func(stage string) {
		t.Helper()
		for _, web := range all {
			t.Logf("%s, %s: %d replicas; %d of %d requests failed", stage, names[web], web.Replicas(t), web.failed.Load(), web.sent())
		}
		for _, web := range adopted {
			web.logPolicy(t)
		}
	}
	time.Sleep(afterLearning)
	for _, web := range adopted {
		web.awaitPolicy(t, learning(false))
	}
	report("after learning")
	for _, web := range all {
		web.Restart(t)
	}
	for _, web := range all {
		web.AwaitSettled(t)
	}
	time.Sleep(afterRollout)
	report("after a rollout")

	// A twin that fails much itself would excuse anything.
	if share := twin.failedShare(); share > 5*workerBudget {
		t.Fatalf("the plain twin failed %.1f%% of its requests, so it is no measure; is the machine overloaded?", 100*share)
	}
	for _, web := range adopted {
		if share := web.failedShare(); share > twin.failedShare()+workerBudget {
			t.Errorf("%s, %.1f%% of requests failed, against the plain twin's %.1f%% and a budget of %.0f%%", names[web], 100*share, 100*twin.failedShare(), 100*workerBudget)
		}
	}
}

func createWorkerBound(t *testing.T) *appsv1.Deployment {
	t.Helper()
	deployment := sampleDeployment(t, workerPods)
	app := &deployment.Spec.Template.Spec.Containers[0]
	app.Args = []string{"--work=" + workerWork.String(), fmt.Sprint("--cpu-limit=", workerRate*workerWork.Seconds())}
	app.Resources = corev1.ResourceRequirements{Requests: cpu(workerMilliCPU)}
	// A stopping pod serves until it has left the Service, so that a rollout itself fails no request.
	app.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}}
	cluster.Create(t, deployment)
	// The tests that follow need the room at once, and a namespace is slow to go.
	t.Cleanup(func() {
		_ = cluster.Client.Delete(context.Background(), deployment, client.PropagationPolicy("Background"))
	})
	return deployment
}

func (s *sample) objective() string {
	window := 2 * scrapeInterval
	return fmt.Sprintf("  objective: {target: '%g%%', requests: 'sum(rate(requests_total{namespace=%q}[%s]))', bad: 'sum(rate(%s[%[3]s]))'}\n",
		100*(1-workerBudget), s.Namespace, window, s.series("failed"))
}

// applyNearlyLearned seeds the policy with an hour of this load, which cuts its learning from 30 minutes to 5.
// A seed says nothing of the pods: the policy learns those from the real ones.
func (s *sample) applyNearlyLearned(t *testing.T, manifest string) {
	t.Helper()
	rows, start := []string{"time,rps"}, time.Now().Add(-time.Hour).Truncate(time.Minute)
	for minute := range 61 {
		rows = append(rows, fmt.Sprintf("%d,%d", start.Unix()+60*int64(minute), workerLoad))
	}
	pair, trace := writeFile(t, "web.yaml", manifest), writeFile(t, "hour.csv", strings.Join(rows, "\n"))
	checkpoint := filepath.Join(t.TempDir(), "trained.yaml")
	// Training knows only pods that are full at their request.
	podRate := workerMilliCPU * time.Millisecond / workerWork
	cluster.Foresail(t, "train", "-f", pair, "--trace", trace, fmt.Sprint("--pod-rate=", int(podRate)), "--startup=15s", "--out", checkpoint).OK(t)
	cluster.Run(t, "kubectl", "-n", s.Namespace, "create", "-f", checkpoint, "-f", pair).OK(t)
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func learning(want bool) func(v1alpha1.ScalingPolicyStatus) error {
	return func(status v1alpha1.ScalingPolicyStatus) error {
		if (status.Guard == string(policy.GuardLearning)) != want {
			return fmt.Errorf("the deciding rule is %q: %s", status.Guard, status.Reason)
		}
		return nil
	}
}

func (s *sample) sent() int64 { return s.answered.Load() + s.failed.Load() }

func (s *sample) failedShare() float64 { return float64(s.failed.Load()) / float64(s.sent()) }
