package signals

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// StartupOf measures start-up from one listing of a workload's pods, as the live loop would; 0 if none shows it.
func StartupOf(pods []corev1.Pod) time.Duration {
	fleet := &Fleet{}
	for i := range pods {
		fleet.pods = append(fleet.pods, trimPod(&pods[i]))
	}
	return new(Startup).Measure(fleet)
}
