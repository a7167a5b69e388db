// Package signals reads what a decision needs: the workload, its pods and their CPU.
// A reading that cannot be trusted is left out, with a Problem that says why.
package signals

import (
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/internal/scaling/pod"
)

// trimmedPod is what is kept of every pod in the cluster. Pods of one template share their labels' and containers' storage.
type trimmedPod struct {
	pod.Start
	labels     podLabels
	containers []unique.Handle[container]
	// whole holds the pod-level resources, which are usually unset.
	whole unique.Handle[container]
	// active is false for a pod that is stopping or has finished.
	active bool
}

// container gives CPU in cores; 0 is unset.
type container struct {
	name           string
	request, limit float64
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
	trimmed.readResources(&full.Spec)
	return trimmed
}

func (p *trimmedPod) readResources(spec *corev1.PodSpec) {
	of := func(name string, resources *corev1.ResourceRequirements) unique.Handle[container] {
		if resources == nil {
			return unique.Make(container{name: name})
		}
		return unique.Make(container{name, float64(resources.Requests.Cpu().MilliValue()) / 1000, float64(resources.Limits.Cpu().MilliValue()) / 1000})
	}
	p.whole = of("", spec.Resources)
	for i := range spec.Containers {
		p.containers = append(p.containers, of(spec.Containers[i].Name, &spec.Containers[i].Resources))
	}
	for i := range spec.InitContainers {
		// A restartable init container is a sidecar, and the HPA counts it.
		if sidecar := &spec.InitContainers[i]; sidecar.RestartPolicy != nil && *sidecar.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			p.containers = append(p.containers, of(sidecar.Name, &sidecar.Resources))
		}
	}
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
