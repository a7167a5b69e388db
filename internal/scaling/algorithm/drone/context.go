package drone

import (
	"fmt"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/pkg/estimator"
)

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
