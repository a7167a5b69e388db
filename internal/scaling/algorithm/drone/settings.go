package drone

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

// privateCostWeight only breaks ties: without it, private mode would fill its cap with pods that add nothing.
const privateCostWeight = 0.1

// goal is what the settings ask for.
type goal struct {
	// performanceWeight and costWeight add up to 1.
	performanceWeight, costWeight float64
	// maxCPU and maxMemory are in cores and bytes; 0 is no cap.
	maxCPU, maxMemory float64
}

func (g goal) capped() bool { return g.maxCPU > 0 || g.maxMemory > 0 }

func goalOf(settings v1alpha1.DroneSettings) (goal, error) {
	switch settings.Mode {
	case "", v1alpha1.DronePublic:
		return publicGoal(settings)
	case v1alpha1.DronePrivate:
		return privateGoal(settings)
	default:
		return goal{}, fmt.Errorf("spec.drone.mode is %q; want public or private", settings.Mode)
	}
}

func publicGoal(settings v1alpha1.DroneSettings) (goal, error) {
	if settings.MaxCPU != nil || settings.MaxMemory != nil {
		return goal{}, errors.New("spec.drone.maxCPU and maxMemory apply only with mode: private")
	}
	performance := float64(*cmp.Or(settings.PerformanceWeight, new(int32(1))))
	cost := float64(*cmp.Or(settings.CostWeight, new(int32(1))))
	if performance < 0 || cost < 0 || performance+cost == 0 {
		return goal{}, fmt.Errorf("spec.drone.performanceWeight is %.0f and costWeight is %.0f; want neither negative and one above 0", performance, cost)
	}
	return goal{performanceWeight: performance / (performance + cost), costWeight: cost / (performance + cost)}, nil
}

func privateGoal(settings v1alpha1.DroneSettings) (goal, error) {
	if settings.MaxCPU == nil && settings.MaxMemory == nil {
		return goal{}, errors.New("spec.drone.mode is private, which needs maxCPU or maxMemory")
	}
	if settings.PerformanceWeight != nil || settings.CostWeight != nil {
		return goal{}, errors.New("spec.drone.performanceWeight and costWeight apply only with mode: public")
	}
	cpu, cpuErr := capOf("maxCPU", settings.MaxCPU)
	memory, memoryErr := capOf("maxMemory", settings.MaxMemory)
	return goal{performanceWeight: 1 - privateCostWeight, costWeight: privateCostWeight, maxCPU: cpu, maxMemory: memory},
		errors.Join(cpuErr, memoryErr)
}

func capOf(field string, limit *resource.Quantity) (float64, error) {
	if limit == nil {
		return 0, nil
	}
	if limit.Sign() <= 0 {
		return 0, fmt.Errorf("spec.drone.%s is %s; want more than 0", field, limit)
	}
	return limit.AsApproximateFloat64(), nil
}

func filterOf(context v1alpha1.DroneContext) (estimator.Filter, error) {
	switch context {
	case v1alpha1.ContextRaw:
		return unfiltered{}, nil
	case v1alpha1.ContextKsurf:
		return estimator.NewKsurf(), nil
	case v1alpha1.ContextKsurfNet:
		return estimator.NewKsurfNet(), nil
	default:
		return nil, fmt.Errorf("spec.drone.context is %q; want raw, ksurf or ksurfnet", context)
	}
}

// unfiltered is the raw context.
type unfiltered struct{}

func (unfiltered) Update(value float64) estimator.State { return estimator.State{Level: value} }
func (unfiltered) MarshalBinary() ([]byte, error)       { return nil, nil }
func (unfiltered) UnmarshalBinary([]byte) error         { return nil }
