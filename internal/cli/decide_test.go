package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/utils/ptr"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

const queuePair = `apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 0
  maxReplicas: 30
  metrics:
    - {type: External, external: {metric: {name: ready}, target: {type: AverageValue, averageValue: "600"}}}
    - {type: External, external: {metric: {name: desired-replicas, selector: {matchLabels: {policy: worker}}}, target: {type: AverageValue, averageValue: "1"}}}
---
apiVersion: foresail.dev/v1alpha1
kind: ScalingPolicy
metadata: {name: worker}
spec:
  baseline: {backlogPerPod: "100"}
  objective: {target: 99%, requests: published, backlog: ready, maxWait: 1m}
`

var queueStart = time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

func runWithInput(t *testing.T, input, arguments string) (string, error) {
	var out strings.Builder
	command := NewCommand("foresail")
	command.SetArgs(strings.Fields(arguments))
	command.SetIn(strings.NewReader(input))
	command.SetOut(&out)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func TestDecideAnswersAQueueAtZero(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("worker.yaml", []byte(queuePair), 0o644); err != nil {
		t.Fatal(err)
	}
	const idle, none = `"requestRate":0,"backlog":0`, -1
	for last, want := range map[string]int{
		idle:                          0,
		`"requestRate":0,"backlog":3`: 1,
		`"backlog":null`:              1,
		idle + `,"halted":true`:       none,
	} {
		// Ten idle minutes at zero come before the last line.
		var lines strings.Builder
		for step := range 41 {
			signals := idle
			if step == 40 {
				signals = last
			}
			fmt.Fprintf(&lines, `{"time":%q,"replicas":0,%s}`+"\n", queueStart.Add(time.Duration(step)*policy.Interval).Format(time.RFC3339), signals)
		}
		out, err := runWithInput(t, lines.String(), "decide -f worker.yaml")
		answers := strings.Split(strings.TrimSpace(out), "\n")
		var answer policy.Decision
		if err := errors.Join(err, json.Unmarshal([]byte(answers[len(answers)-1]), &answer)); err != nil {
			t.Fatal(err)
		}
		if got := ptr.Deref(answer.Replicas, none); got != want {
			t.Errorf("to %s it answers %s, want %d", last, answers[len(answers)-1], want)
		}
	}
}

func TestTrainTeachesAQueueGivenThePodsRate(t *testing.T) {
	t.Chdir(t.TempDir())
	rows := "timestamp,rps\n"
	for at := time.Duration(0); at < 4*time.Hour; at += time.Minute {
		rows += queueStart.Add(at).Format(time.RFC3339) + ",80\n"
	}
	if err := errors.Join(os.WriteFile("worker.yaml", []byte(queuePair), 0o644), os.WriteFile("load.csv", []byte(rows), 0o644)); err != nil {
		t.Fatal(err)
	}
	const train = "train -f worker.yaml --trace load.csv"
	if _, err := runWithInput(t, "", train); err == nil || !strings.Contains(err.Error(), "--pod-rate") {
		t.Errorf("with no rate: %v", err)
	}
	out, err := runWithInput(t, "", train+" --pod-rate 10 -o json")
	var result struct {
		Service          struct{ MaxWaitSeconds float64 }
		Policy, Baseline struct{ PodHours, BadShare float64 }
	}
	if err := errors.Join(err, json.Unmarshal([]byte(out), &result)); err != nil {
		t.Fatal(err)
	}
	// The work alone takes 8 pods for 4 hours.
	if own := result.Policy; result.Service.MaxWaitSeconds != 60 || own.PodHours < 31.5 || own.PodHours >= result.Baseline.PodHours || own.BadShare > 0.01 {
		t.Errorf("got %+v", result)
	}
	if out, err := runWithInput(t, "", train+" --pod-rate 10"); err != nil || !strings.Contains(out, "LATE MESSAGES") {
		t.Errorf("got %s, %v", out, err)
	}
	if _, err := runWithInput(t, `{"time":"2026-01-06T00:00:00Z","replicas":8,"requestRate":80,"backlog":0}`, "decide -f worker.yaml --checkpoint worker-checkpoint.yaml"); err != nil {
		t.Errorf("the checkpoint does not seed a queue: %v", err)
	}
}
