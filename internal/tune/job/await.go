package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/internal/tune"
)

const (
	// A container's end reaches the API this much late, so a trial is given that long past its timeout.
	reportingLag = 2 * time.Second
	// mostFailedPolls rides out a restart of the API server.
	mostFailedPolls = 50
)

// watch follows one trial. Its times are on this machine's clock, which need not agree with the cluster's.
type watch struct {
	*Target
	name    string
	setting tune.Setting
	created time.Time
	// running is when the container was first seen to run.
	running time.Time
	// pod is the latest sight of the trial's pod, or nil before the first.
	pod *corev1.Pod
}

func (t *Target) await(ctx context.Context, name string, setting tune.Setting) (tune.Invocation, error) {
	w := &watch{Target: t, name: name, setting: setting, created: time.Now()}
	ticker := time.NewTicker(t.poll)
	defer ticker.Stop()
	for failedPolls := 0; ; {
		select {
		case <-ctx.Done():
			return tune.Invocation{}, ctx.Err()
		case <-ticker.C:
		}
		job, pods, err := w.look(ctx)
		if err != nil {
			failedPolls++
			if failedPolls < mostFailedPolls && transient(err) {
				continue
			}
			return tune.Invocation{}, fmt.Errorf("following Job %s: %w", name, err)
		}
		failedPolls = 0
		if invocation, err := w.judge(ctx, job, pods); err != nil || invocation.Outcome != "" {
			invocation.Cold = true
			return invocation, err
		}
	}
}

// look reads the Job before its pods, so a Job that has ended is never paired with a pod from before the end.
func (w *watch) look(ctx context.Context) (*batchv1.Job, []corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	job, err := w.client.BatchV1().Jobs(w.namespace).Get(ctx, w.name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	pods, err := w.client.CoreV1().Pods(w.namespace).List(ctx, metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + w.name})
	if err != nil {
		return nil, nil, err
	}
	return job, pods.Items, nil
}

// judge returns an invocation with no outcome while the trial goes on.
func (w *watch) judge(ctx context.Context, job *batchv1.Job, pods []corev1.Pod) (tune.Invocation, error) {
	vanished := w.pod != nil && len(pods) == 0
	if len(pods) > 0 {
		w.pod = &pods[0]
	}
	state := containerState(w.pod, w.containerName())
	if state.Running != nil && w.running.IsZero() {
		w.running = time.Now()
	}
	overdue := slices.ContainsFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue && condition.Reason == batchv1.JobReasonDeadlineExceeded
	})
	started, timeout := !w.running.IsZero(), time.Duration(w.setting.TimeoutSeconds)*time.Second
	switch {
	case state.Terminated != nil && !overdue && disruption(w.pod) == "":
		return finished(w.pod, state.Terminated, w.setting), nil
	case started && (overdue || time.Since(w.running) > timeout+reportingLag):
		return timedOut(w.setting), nil
	case !overdue && (vanished || disruption(w.pod) != ""):
		return w.lost(vanished), nil
	case started:
		return tune.Invocation{}, nil
	default:
		return w.notStarted(ctx, job, overdue || time.Since(w.created) > w.startTimeout)
	}
}

func (w *watch) lost(vanished bool) tune.Invocation {
	reason := disruption(w.pod)
	if vanished {
		reason = "the pod was deleted"
	}
	// The kubelet turns away a pod that does not fit with OutOfcpu or OutOfmemory.
	if strings.HasPrefix(w.pod.Status.Reason, "OutOf") {
		return tune.Invocation{Outcome: tune.Unavailable, Detail: tune.Brief(reason)}
	}
	return tune.Invocation{Outcome: tune.Unmeasured, DurationMs: w.setting.TimeoutMs(), Detail: tune.Brief(reason)}
}

// notStarted tells a size that has no room, which is marked, from a fault that would stop every size, which is an error.
func (w *watch) notStarted(ctx context.Context, job *batchv1.Job, late bool) (tune.Invocation, error) {
	if w.pod == nil {
		return w.noPod(ctx, job, late)
	}
	obstacle, hopeless := startObstacle(w.pod)
	if !late && !hopeless {
		return tune.Invocation{}, nil
	}
	for _, condition := range w.pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable && strings.Contains(condition.Message, "Insufficient") {
			return tune.Invocation{Outcome: tune.Unavailable, Detail: tune.Brief(condition.Message)}, nil
		}
	}
	if hopeless {
		return tune.Invocation{}, fmt.Errorf("pod %s cannot start: %s", w.pod.Name, obstacle)
	}
	return tune.Invocation{}, fmt.Errorf("pod %s did not start within %s (--start-timeout): %s", w.pod.Name, w.startTimeout, obstacle)
}

// noPod looks in the Job's events, the only place that says why its pod was refused.
func (w *watch) noPod(ctx context.Context, job *batchv1.Job, late bool) (tune.Invocation, error) {
	selector := "reason=FailedCreate,involvedObject.uid=" + string(job.UID)
	events, err := w.client.CoreV1().Events(w.namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err == nil && len(events.Items) > 0 {
		message := events.Items[len(events.Items)-1].Message
		_, cause, _ := strings.Cut(message, "forbidden: ")
		// A LimitRange will never admit the size. A quota may, once the last trial's pod has gone.
		if strings.Contains(cause, "minimum") && strings.Contains(cause, "usage per") {
			return tune.Invocation{Outcome: tune.BelowMinimum, Detail: tune.Brief(cause)}, nil
		}
		if strings.Contains(cause, "usage per") || late && strings.Contains(cause, "exceeded quota") {
			return tune.Invocation{Outcome: tune.Unavailable, Detail: tune.Brief(cause)}, nil
		}
		err = errors.New(message)
	}
	if !late {
		return tune.Invocation{}, nil
	}
	return tune.Invocation{}, errors.Join(fmt.Errorf("no pod was created for Job %s within %s (--start-timeout)", w.name, w.startTimeout), err)
}
