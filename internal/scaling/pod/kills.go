package pod

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Kill is an OOM kill.
type Kill struct {
	Container string
	At        time.Time
}

// KillsOf lists those that a pod's status shows. It keeps only a container's last two ends.
func KillsOf(pod *corev1.Pod) (kills []Kill) {
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil && ended.Reason == "OOMKilled" {
				kills = append(kills, Kill{status.Name, ended.FinishedAt.Time})
			}
		}
	}
	return kills
}
