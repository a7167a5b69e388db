package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// DroneMode says what the drone algorithm optimises.
//
// +kubebuilder:validation:Enum=public;private
type DroneMode string

// The drone modes.
const (
	// DronePublic weighs performance against cost.
	DronePublic DroneMode = "public"
	// DronePrivate maximises performance under a cap on resources.
	DronePrivate DroneMode = "private"
)

// DroneContext says how the load is filtered before the drone algorithm sees it.
//
// +kubebuilder:validation:Enum=raw;ksurf;ksurfnet
type DroneContext string

// The drone contexts.
const (
	ContextRaw      DroneContext = "raw"
	ContextKsurf    DroneContext = "ksurf"
	ContextKsurfNet DroneContext = "ksurfnet"
)

// DroneSettings configure the drone algorithm.
//
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'private' || has(self.maxCPU) || has(self.maxMemory)",message="private mode needs maxCPU or maxMemory"
// +kubebuilder:validation:XValidation:rule="(has(self.mode) && self.mode == 'private') || !(has(self.maxCPU) || has(self.maxMemory))",message="maxCPU and maxMemory apply only in private mode"
// +kubebuilder:validation:XValidation:rule="!has(self.mode) || self.mode != 'private' || !(has(self.performanceWeight) || has(self.costWeight))",message="performanceWeight and costWeight apply only in public mode"
type DroneSettings struct {
	// Mode is public by default.
	Mode DroneMode `json:"mode,omitempty"`
	// Context is ksurf by default.
	Context DroneContext `json:"context,omitempty"`
	// PerformanceWeight is the weight of performance in public mode, relative to CostWeight. The default is 1.
	// +kubebuilder:validation:Minimum=0
	PerformanceWeight *int32 `json:"performanceWeight,omitempty"`
	// CostWeight is the weight of cost in public mode. The default is 1.
	// +kubebuilder:validation:Minimum=0
	CostWeight *int32 `json:"costWeight,omitempty"`
	// MaxCPU caps the CPU that the fleet uses in private mode. The guards can still add pods past it.
	MaxCPU *resource.Quantity `json:"maxCPU,omitempty"`
	// MaxMemory caps the memory that the fleet uses in private mode. The guards can still add pods past it.
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`
}
