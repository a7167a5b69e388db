package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// urgency is how much a status in the API server differs from the latest.
type urgency int

const (
	// transition is a change of mode, generation or condition, which a person may be waiting for.
	transition urgency = iota
	// recount is a change in a count or the guard.
	recount
	// refresh is only a newer reason and evidence.
	refresh
	upToDate
)

// refreshPeriod is how often an unchanged status is rewritten, where the limit allows.
const refreshPeriod = time.Minute

// statusLimits are in writes a second, over all policies. Steady load causes no transitions, and the other two,
// with 1,000 checkpoints, the Lease and the snapshot, come to under 5.
var statusLimits = [upToDate]struct {
	rate  float64
	burst int
}{transition: {50, 100}, recount: {1, 10}, refresh: {0.5, 5}}

// statusWriter has a queue for each urgency. A queue holds a policy once, and the latest status is written when its turn comes.
type statusWriter struct {
	term   *term
	queues [upToDate]*workqueue.Typed[types.NamespacedName]
	// writing keeps two queues from writing one policy out of order.
	writing sync.Mutex
}

func newStatusWriter(t *term) *statusWriter {
	w := &statusWriter{term: t}
	for level := range w.queues {
		w.queues[level] = workqueue.NewTyped[types.NamespacedName]()
	}
	return w
}

// offer queues a policy whose latest outcome has been posted.
func (w *statusWriter) offer(key types.NamespacedName) {
	if _, _, level := w.compare(key); level != upToDate {
		w.queues[level].Add(key)
	}
}

func (w *statusWriter) compare(key types.NamespacedName) (*v1alpha1.ScalingPolicy, *v1alpha1.ScalingPolicyStatus, urgency) {
	stored, latest := w.term.policies.Get(key), w.term.board.get(key)
	if stored == nil || latest == nil || latest.status == nil || latest.UID != stored.UID {
		return nil, nil, upToDate
	}
	return stored, latest.status, urgencyOf(&stored.Status, latest.status, w.term.clock.wallSpan(refreshPeriod))
}

func urgencyOf(stored, latest *v1alpha1.ScalingPolicyStatus, refreshAfter time.Duration) urgency {
	sameState := func(a, b metav1.Condition) bool {
		return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason
	}
	sameMessage := func(a, b metav1.Condition) bool { return a.Message == b.Message }
	switch {
	case stored.DecidedAt == nil || stored.ObservedGeneration != latest.ObservedGeneration || stored.Mode != latest.Mode ||
		stored.LastReset != latest.LastReset || !slices.EqualFunc(stored.Conditions, latest.Conditions, sameState):
		return transition
	case !ptr.Equal(stored.DesiredReplicas, latest.DesiredReplicas) || !ptr.Equal(stored.CurrentReplicas, latest.CurrentReplicas) ||
		stored.Guard != latest.Guard || !slices.EqualFunc(stored.Conditions, latest.Conditions, sameMessage):
		return recount
	case latest.DecidedAt.Sub(stored.DecidedAt.Time).Abs() >= refreshAfter:
		return refresh
	}
	return upToDate
}

// run writes statuses, and the events that go with them, until ctx ends. A failed write is offered again by the next step.
func (w *statusWriter) run(ctx context.Context) {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	defer broadcaster.Shutdown()
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: w.term.kube.CoreV1().Events(metav1.NamespaceAll)})
	events := broadcaster.NewRecorder(w.term.api.Scheme(), corev1.EventSource{Component: "foresail"})

	var workers sync.WaitGroup
	defer workers.Wait()
	for level, queue := range w.queues {
		context.AfterFunc(ctx, queue.ShutDown)
		limiter := rate.NewLimiter(rate.Limit(statusLimits[level].rate*w.term.clock.scale), statusLimits[level].burst)
		workers.Go(func() {
			for key, stopped := queue.Get(); !stopped && ctx.Err() == nil; key, stopped = queue.Get() {
				if _, _, due := w.compare(key); due <= urgency(level) && limiter.Wait(ctx) == nil {
					w.write(ctx, key, events)
				}
				queue.Done(key)
			}
		})
	}
}

func (w *statusWriter) write(ctx context.Context, key types.NamespacedName, events record.EventRecorder) {
	w.writing.Lock()
	defer w.writing.Unlock()
	stored, latest, level := w.compare(key)
	if level == upToDate {
		return
	}
	err := w.patch(ctx, stored, latest)
	if ctx.Err() != nil || apierrors.IsNotFound(err) {
		return
	}
	if w.term.metrics.wrote("status", err); err != nil {
		klog.ErrorS(err, "Cannot write a status", "policy", key)
		return
	}
	for _, one := range eventsOf(&stored.Status, latest) {
		events.Event(stored, one.kind, one.reason, one.message)
	}
}

// patch replaces the whole status, unless the policy has been recreated.
func (w *statusWriter) patch(ctx context.Context, stored *v1alpha1.ScalingPolicy, status *v1alpha1.ScalingPolicyStatus) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, stored.UID, encoded)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply := &v1alpha1.ScalingPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: stored.Name}}
	return w.term.api.Status().Patch(ctx, reply, client.RawPatch(types.JSONPatchType, patch))
}

type event struct{ kind, reason, message string }

// noteworthy are the healthy reasons that deserve an event.
var noteworthy = []string{v1alpha1.ReasonReset, v1alpha1.ReasonDiscarded, v1alpha1.ReasonSeeded, v1alpha1.ReasonLearned}

func eventsOf(before, after *v1alpha1.ScalingPolicyStatus) (events []event) {
	if before.Mode != after.Mode && before.Mode != "" && after.Mode != "" {
		events = append(events, event{corev1.EventTypeNormal, string(after.Mode), fmt.Sprintf("the policy went from %s to %s", before.Mode, after.Mode)})
	}
	for _, now := range after.Conditions {
		was := meta.FindStatusCondition(before.Conditions, now.Type)
		var next event
		switch {
		case was != nil && was.Status == now.Status && was.Reason == now.Reason:
		case now.Status == metav1.ConditionFalse:
			next = event{corev1.EventTypeWarning, now.Reason, now.Message}
		case slices.Contains(noteworthy, now.Reason):
			next = event{corev1.EventTypeNormal, now.Reason, now.Message}
		case was != nil && was.Status == metav1.ConditionFalse:
			next = event{corev1.EventTypeNormal, "Recovered", fmt.Sprintf("%s is no longer false for %s", now.Type, was.Reason)}
		}
		if next != (event{}) && !slices.ContainsFunc(events, func(e event) bool { return e.message == next.message }) {
			events = append(events, next)
		}
	}
	return events
}
