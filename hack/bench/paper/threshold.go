package paper

import (
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

// releaseShare is the share of the threshold under which a replica goes. The paper gives no rule for that.
const releaseShare = 0.5

// Threshold is the Ksurf-Drone paper's baseline TH: it adds a replica at each Step while CPU is over a threshold.
// With a Filter it is the paper's KF.
type Threshold struct {
	// Utilization is the threshold, where 1 is the request.
	Utilization float64
	MaxReplicas int
	// Filter, if not nil, cleans the fleet's CPU. The total is filtered because scaling does not move it.
	Filter estimator.Filter
}

// Scale implements Scaler. Pods that are starting count as capacity, or it would add one for each Step of their start-up.
func (t *Threshold) Scale(o policy.Observation) int {
	if o.CPU == nil {
		return o.Replicas
	}
	cores := *o.CPU
	if t.Filter != nil {
		cores = t.Filter.Update(cores).Level
	}
	switch utilization := cores / o.CPURequest / float64(o.Replicas); {
	case utilization > t.Utilization:
		return min(o.Replicas+1, t.MaxReplicas)
	case utilization < releaseShare*t.Utilization:
		return max(o.Replicas-1, 1)
	}
	return o.Replicas
}

// NoScaling is the paper's baseline NA: it keeps the pods that it starts with.
type NoScaling struct{}

// Scale implements Scaler.
func (NoScaling) Scale(o policy.Observation) int { return o.Replicas }
