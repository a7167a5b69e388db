package drone

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// privateCostWeight only breaks ties: without it, private mode would fill its cap with pods that add nothing.
const privateCostWeight = 0.1

// Goal is what public or private mode asks for.
type Goal struct {
	// PerformanceWeight and CostWeight add up to 1.
	PerformanceWeight, CostWeight float64
	// MaxCPU and MaxMemory are in cores and bytes; 0 is no cap.
	MaxCPU, MaxMemory float64
}

func (g Goal) capped() bool { return g.MaxCPU > 0 || g.MaxMemory > 0 }

// GoalOf checks settings. field is where the policy has them, for its errors.
func GoalOf(field string, settings v1alpha1.DroneSettings) (Goal, error) {
	switch settings.Mode {
	case "", v1alpha1.DronePublic:
		return publicGoal(field, settings)
	case v1alpha1.DronePrivate:
		return privateGoal(field, settings)
	default:
		return Goal{}, fmt.Errorf("%s.mode is %q; want public or private", field, settings.Mode)
	}
}

func publicGoal(field string, settings v1alpha1.DroneSettings) (Goal, error) {
	if settings.MaxCPU != nil || settings.MaxMemory != nil {
		return Goal{}, fmt.Errorf("%s.maxCPU and maxMemory apply only with mode: private", field)
	}
	performance := float64(*cmp.Or(settings.PerformanceWeight, new(int32(1))))
	cost := float64(*cmp.Or(settings.CostWeight, new(int32(1))))
	if performance < 0 || cost < 0 || performance+cost == 0 {
		return Goal{}, fmt.Errorf("%s.performanceWeight is %.0f and costWeight is %.0f; want neither negative and one above 0", field, performance, cost)
	}
	return Goal{PerformanceWeight: performance / (performance + cost), CostWeight: cost / (performance + cost)}, nil
}

func privateGoal(field string, settings v1alpha1.DroneSettings) (Goal, error) {
	if settings.MaxCPU == nil && settings.MaxMemory == nil {
		return Goal{}, fmt.Errorf("%s.mode is private, which needs maxCPU or maxMemory", field)
	}
	if settings.PerformanceWeight != nil || settings.CostWeight != nil {
		return Goal{}, fmt.Errorf("%s.performanceWeight and costWeight apply only with mode: public", field)
	}
	cpu, cpuErr := capOf(field+".maxCPU", settings.MaxCPU)
	memory, memoryErr := capOf(field+".maxMemory", settings.MaxMemory)
	return Goal{PerformanceWeight: 1 - privateCostWeight, CostWeight: privateCostWeight, MaxCPU: cpu, MaxMemory: memory},
		errors.Join(cpuErr, memoryErr)
}

func capOf(field string, limit *resource.Quantity) (float64, error) {
	if limit == nil {
		return 0, nil
	}
	if limit.Sign() <= 0 {
		return 0, fmt.Errorf("%s is %s; want more than 0", field, limit)
	}
	return limit.AsApproximateFloat64(), nil
}
