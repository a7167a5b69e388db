package settings

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/algorithm/drone"
	"github.com/foresail-dev/foresail/internal/scaling/podsize"
)

// sizingOf is nil for a policy that does not size its pods.
func sizingOf(spec *v1alpha1.Sizing) (*podsize.Goal, error) {
	if spec == nil {
		return nil, nil
	}
	goal, err := drone.GoalOf("spec.sizing", v1alpha1.DroneSettings{
		Mode: spec.Mode, PerformanceWeight: spec.PerformanceWeight, CostWeight: spec.CostWeight, MaxCPU: spec.MaxCPU, MaxMemory: spec.MaxMemory,
	})
	if err != nil {
		return nil, err
	}
	prices := podsize.Prices{Core: ptr.Deref(spec.CorePrice, podsize.DefaultPrices.Core), GiB: ptr.Deref(spec.MemoryPrice, podsize.DefaultPrices.GiB)}
	if prices.Core < 0 || prices.GiB < 0 || prices.Core+prices.GiB == 0 {
		return nil, fmt.Errorf("spec.sizing.corePrice is %g and memoryPrice is %g; want neither negative and one above 0", prices.Core, prices.GiB)
	}
	return &podsize.Goal{Goal: goal, Prices: prices}, nil
}
