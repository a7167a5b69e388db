package adopt

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// Preview is what adoption would find and choose for an HPA's CPU metric.
type Preview struct {
	Guard hpa.CPUTarget
	// Request and Limit are one pod's, in cores; 0 if unset or unknown.
	Request, Limit float64
	// Fault says why the HPA cannot compute utilization, if it cannot.
	Fault string
}

// PreviewOf changes nothing. pod may be nil, busy is the container known to do the work, and a percent above 0 is the user's guard.
func PreviewOf(spec *autoscalingv2.HorizontalPodAutoscalerSpec, pod *corev1.PodTemplateSpec, busy string, percent int) (Preview, error) {
	chosen, err := chooseGuard(spec, pod, busy, percent)
	if chosen == nil {
		return Preview{}, err
	}
	return Preview{chosen.raised, chosen.capacity.request, chosen.capacity.limit, chosen.capacity.fault}, nil
}
