package rig

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// podTick is how often a starting pod looks at its behavior again.
const podTick = 50 * time.Millisecond

// runningPod takes one pod through its life.
type runningPod struct {
	node    *Node
	pod     *corev1.Pod
	app     client.ObjectKey
	evict   context.CancelFunc
	process *Process
	bound   bool

	// The node's lock guards these.
	readyAt time.Time
	address string   // set while a process takes requests
	usage   *reading // a process's latest
}

// reading is the cores that a pod used in the window that ended at a time.
type reading struct {
	cores  float64
	at     time.Time
	window time.Duration
}

// live runs the pod until ctx ends.
func (r *runningPod) live(ctx context.Context) {
	if err := r.start(ctx); err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) {
		klog.ErrorS(err, "The stand-in node could not start a pod", "pod", klog.KObj(r.pod))
	}
	if r.process != nil {
		r.measure(ctx)
	}
	<-ctx.Done()
}

func (r *runningPod) start(ctx context.Context) error {
	if err := r.until(ctx, func(b Behavior) bool { return !b.Pending }); err != nil {
		return err
	}
	started, behavior := time.Now(), r.node.behavior(r.app)
	// The API server removes an unbound pod at once, so only a pod that must linger is bound.
	if behavior.StopDelay > 0 && r.pod.Spec.NodeName == "" {
		binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: r.pod.Name}, Target: corev1.ObjectReference{Name: "stand-in"}}
		r.bound = true
		if err := r.node.cluster.Clientset.CoreV1().Pods(r.pod.Namespace).Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	address, err := r.spawn(ctx, behavior.Command)
	if err != nil {
		return err
	}
	if behavior.StartDelay > 0 {
		if err := r.report(ctx, started, corev1.ConditionFalse); err != nil {
			return err
		}
	}
	if err := r.until(ctx, func(b Behavior) bool { return time.Since(started) >= b.StartDelay }); err != nil {
		return err
	}
	r.node.mu.Lock()
	r.readyAt = time.Now()
	r.node.mu.Unlock()
	if err := r.report(ctx, started, corev1.ConditionTrue); err != nil {
		return err
	}
	r.node.mu.Lock()
	defer r.node.mu.Unlock()
	if ctx.Err() == nil {
		r.address = address
	}
	return nil
}

func (r *runningPod) until(ctx context.Context, done func(Behavior) bool) error {
	for !done(r.node.behavior(r.app)) {
		if !sleep(ctx, podTick) {
			return ctx.Err()
		}
	}
	return nil
}

// spawn starts the pod's process, if it has one, and returns its address once it is healthy.
func (r *runningPod) spawn(ctx context.Context, command []string) (string, error) {
	if len(command) == 0 {
		return "", nil
	}
	port, err := FreePort()
	if err != nil {
		return "", err
	}
	address := loopback(port)
	log := filepath.Join(r.node.cluster.Dir, "pods-"+r.app.Name+".log")
	// With one thread, an idle scheduler does not spin and show up as load.
	r.process, err = startProcess(log, []string{"GOMAXPROCS=1"}, command[0], slices.Concat(command[1:], []string{"--listen=" + address})...)
	if err != nil {
		return "", err
	}
	return address, r.process.await(ctx, func() error { return probe(plainClient, "http://"+address+"/healthz") })
}

// report writes the pod's status, trying again while the API server is away.
func (r *runningPod) report(ctx context.Context, started time.Time, ready corev1.ConditionStatus) error {
	status := corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &metav1.Time{Time: started}}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: ready, LastTransitionTime: metav1.Now()})
	}
	for _, container := range r.pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, Ready: ready == corev1.ConditionTrue, Resources: &container.Resources,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}},
		})
	}
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": status})
	if err != nil {
		return err
	}
	return Poll(ctx, func() error {
		_, err := r.node.cluster.Clientset.CoreV1().Pods(r.pod.Namespace).Patch(ctx, r.pod.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return client.IgnoreNotFound(err)
	})
}

// grantResize reports that a running pod has the resources that its spec now asks for, if it did not.
func (n *Node) grantResize(ctx context.Context, pod *corev1.Pod) {
	if pod.Generation <= 1 || len(pod.Status.ContainerStatuses) != len(pod.Spec.Containers) {
		return
	}
	resized := pod.DeepCopy()
	for i := range resized.Status.ContainerStatuses {
		resized.Status.ContainerStatuses[i].Resources = &resized.Spec.Containers[i].Resources
	}
	if !equality.Semantic.DeepEqual(resized.Status, pod.Status) {
		// A conflict means another change, which brings another try.
		_, _ = n.cluster.Clientset.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, resized, metav1.UpdateOptions{})
	}
}

// measure reads the process's CPU at every whole second, the finest timestamp that the metrics API can carry.
func (r *runningPod) measure(ctx context.Context) {
	var usedBefore time.Duration
	var before time.Time
	for sleep(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second))) {
		used, err := r.process.CPU()
		if err != nil {
			return
		}
		now := time.Now()
		if !before.IsZero() {
			r.node.mu.Lock()
			r.usage = &reading{cores: float64(used-usedBefore) / float64(now.Sub(before)), at: now, window: time.Second}
			r.node.mu.Unlock()
		}
		usedBefore, before = used, now
	}
}

// end stops an evicted pod. ctx is the node's life; once that is over there is no grace.
func (r *runningPod) end(ctx context.Context) {
	if r.bound {
		sleep(ctx, r.node.behavior(r.app).StopDelay)
	}
	if r.process != nil {
		defer context.AfterFunc(ctx, r.process.Kill)()
		r.process.Terminate()
	}
	if r.bound || r.pod.Spec.NodeName != "" {
		_ = Poll(ctx, func() error {
			return client.IgnoreNotFound(r.node.cluster.Client.Delete(ctx, r.pod.DeepCopy(), client.GracePeriodSeconds(0)))
		})
	}
}

// sleep reports whether the period passed before ctx ended.
func sleep(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}
