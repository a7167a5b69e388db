package pod

import corev1 "k8s.io/api/core/v1"

// HighestTarget is the share of a full pod that a baseline's target is taken to be, if it is any higher.
const HighestTarget = 0.9

// Capacity is one pod's request, and the most that load can make it use. Each is 0 if unset or unknown.
type Capacity struct{ Request, Limit float64 }

// CapacityOf reads a template, which is nil if unknown. See ResourcesOf for worker, and Resources.Request for only and the error.
func CapacityOf(template *corev1.PodTemplateSpec, only, worker string) (Capacity, error) {
	if template == nil || len(template.Spec.Containers) == 0 {
		return Capacity{}, nil
	}
	resources := ResourcesOf(&template.Spec, template.Annotations, worker)
	request, err := resources.Request(only)
	return Capacity{Request: request, Limit: resources.Limit(only, Idle)}, err
}

// ReachPercent is the utilization of a saturated pod; 0 if it is unlimited or unknown.
func (c Capacity) ReachPercent() float64 {
	if c.Request == 0 {
		return 0
	}
	return 100 * c.Limit / c.Request
}

// Full is the cores at which a pod counts as full, given the baseline's target as a share of the request.
// That is the request, unless the target shows that the pod is meant to run past it, and never more than the limit.
func (c Capacity) Full(target float64) float64 {
	full := c.Request * max(1, target/HighestTarget)
	if c.Limit > 0 {
		return min(full, c.Limit)
	}
	return full
}

// AssumedLimit stands in for a limit that is unknown: the request, or none if the target shows that pods run past that.
func AssumedLimit(request, target float64) float64 {
	if target > HighestTarget {
		return 0
	}
	return request
}
