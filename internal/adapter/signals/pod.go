// Package signals reads what a decision needs: the workload, its pods and their CPU.
// A reading that cannot be trusted is left out, with a Problem that says why.
package signals

import (
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/internal/scaling/pod"
)

// trimmedPod is what is kept of every pod in the cluster. Pods of one template share their labels' storage.
type trimmedPod struct {
	pod.Start
	labels    podLabels
	resources pod.Resources
	memory    []unique.Handle[memoryRequest]
	// active is false for a pod that is stopping or has finished.
	active bool
}

func trimPod(full *corev1.Pod) *trimmedPod {
	trimmed := &trimmedPod{
		Start:  pod.StartOf(full),
		active: full.DeletionTimestamp == nil && full.Status.Phase != corev1.PodSucceeded && full.Status.Phase != corev1.PodFailed,
	}
	if !trimmed.active {
		return trimmed
	}
	trimmed.labels = make(podLabels, 0, len(full.Labels))
	for key, value := range full.Labels {
		trimmed.labels = append(trimmed.labels, unique.Make(label{key, value}))
	}
	trimmed.resources = pod.ResourcesOf(&full.Spec, full.Annotations, "")
	trimmed.memory = memoryRequestsOf(&full.Spec)
	return trimmed
}

// memoryRequest is a container's or, with no name, the pod's own.
type memoryRequest struct {
	container string
	bytes     float64
}

func memoryRequestsOf(spec *corev1.PodSpec) (requests []unique.Handle[memoryRequest]) {
	add := func(name string, resources *corev1.ResourceRequirements) {
		if resources != nil && resources.Requests.Memory().Sign() > 0 {
			requests = append(requests, unique.Make(memoryRequest{name, resources.Requests.Memory().AsApproximateFloat64()}))
		}
	}
	add("", spec.Resources)
	for _, containers := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			add(containers[i].Name, &containers[i].Resources)
		}
	}
	return requests
}

// memoryRequest covers the same containers as the CPU request does: the one named only, or the whole pod.
func (p *trimmedPod) memoryRequest(only string) (bytes float64) {
	if own := p.memoryOf(""); only == "" && own > 0 {
		return own
	}
	for name := range p.resources.Names(only) {
		bytes += p.memoryOf(name)
	}
	return bytes
}

func (p *trimmedPod) memoryOf(container string) float64 {
	for _, handle := range p.memory {
		if request := handle.Value(); request.container == container {
			return request.bytes
		}
	}
	return 0
}

type label struct{ key, value string }

// podLabels implements labels.Labels in a fraction of a map's memory.
type podLabels []unique.Handle[label]

func (l podLabels) Lookup(key string) (string, bool) {
	for _, handle := range l {
		if one := handle.Value(); one.key == key {
			return one.value, true
		}
	}
	return "", false
}

func (l podLabels) Has(key string) bool {
	_, found := l.Lookup(key)
	return found
}

func (l podLabels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}
