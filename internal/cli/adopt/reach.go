package adopt

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

// capacity is what a pod's resources mean for a CPU metric. The zero value is a workload that was not found.
type capacity struct {
	known bool
	// request is the cores that utilization is measured against.
	request float64
	// limit is the most cores that load can make the pod use; 0 if nothing limits it.
	limit float64
	// fault says why the HPA cannot compute utilization, if it cannot.
	fault string
}

// reachPercent is the utilization of a saturated pod; 0 if it is unlimited or unknown.
func (c capacity) reachPercent() float64 {
	if c.request == 0 {
		return 0
	}
	return 100 * c.limit / c.request
}

// capacityOf reads a pod. counted is the container that the metric names, if any; busy is the one known to do the work.
// Sidecars are taken to stay idle: they add to the request and not to what load can use.
func capacityOf(pod *corev1.PodTemplateSpec, counted, busy string) capacity {
	if pod == nil || len(pod.Spec.Containers) == 0 {
		return capacity{}
	}
	containers := runningContainers(&pod.Spec)
	if counted != "" {
		containers = slices.DeleteFunc(containers, func(container corev1.Container) bool { return container.Name != counted })
		if len(containers) == 0 {
			return capacity{known: true, fault: fmt.Sprintf("the pods have no container %q", counted)}
		}
	}
	worker := workerOf(containers, cmp.Or(busy, pod.Annotations[defaultContainerAnnotation]))
	found := capacity{known: true, limit: cores(worker.Resources.Limits)}
	for _, container := range containers {
		request := requestOf(&container.Resources)
		if found.request += request; request == 0 {
			found.fault = fmt.Sprintf("container %q has no CPU request", container.Name)
		}
	}
	if whole := pod.Spec.Resources; whole != nil {
		if limit := cores(whole.Limits); limit > 0 {
			found.limit = min(cmp.Or(found.limit, limit), limit)
		}
		if request := cores(whole.Requests); request > 0 && counted == "" {
			found.request, found.fault = request, ""
		}
	}
	return found
}

// runningContainers includes the init containers that keep running, as the HPA does.
func runningContainers(pod *corev1.PodSpec) []corev1.Container {
	containers := slices.Clone(pod.Containers)
	for _, container := range pod.InitContainers {
		if container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			containers = append(containers, container)
		}
	}
	return containers
}

// workerOf is the named container, or else the first of those that request the most CPU.
func workerOf(containers []corev1.Container, name string) corev1.Container {
	if at := slices.IndexFunc(containers, func(container corev1.Container) bool { return container.Name == name }); at >= 0 {
		return containers[at]
	}
	return slices.MaxFunc(containers, func(a, b corev1.Container) int { return cmp.Compare(requestOf(&a.Resources), requestOf(&b.Resources)) })
}

// requestOf follows the API server, which takes the limit where there is no request.
func requestOf(resources *corev1.ResourceRequirements) float64 {
	return cmp.Or(cores(resources.Requests), cores(resources.Limits))
}

func cores(resources corev1.ResourceList) float64 { return resources.Cpu().AsApproximateFloat64() }
