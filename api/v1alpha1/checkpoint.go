package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PolicyCheckpoint holds what a ScalingPolicy has learned.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=foresail
// +kubebuilder:printcolumn:name="Algorithm",type=string,JSONPath=`.spec.algorithm`
// +kubebuilder:printcolumn:name="Format",type=integer,JSONPath=`.spec.format`
// +kubebuilder:printcolumn:name="Saved",type=date,JSONPath=`.spec.savedAt`
type PolicyCheckpoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PolicyCheckpointSpec `json:"spec"`
}

// PolicyCheckpointSpec is the saved state and what it belongs to.
type PolicyCheckpointSpec struct {
	// Format is the version of State's encoding.
	Format    int32       `json:"format"`
	Algorithm Algorithm   `json:"algorithm"`
	SavedAt   metav1.Time `json:"savedAt"`
	// Checksum is the SHA-256 of State, in hex.
	Checksum string `json:"checksum"`
	State    []byte `json:"state"`
	// Origin says what the state was learned on. It is absent from a checkpoint that is only a seed.
	Origin *CheckpointOrigin `json:"origin,omitempty"`
}

// CheckpointOrigin ties saved state to one life of a policy and its workload.
type CheckpointOrigin struct {
	PolicyUID   types.UID `json:"policyUID"`
	WorkloadUID types.UID `json:"workloadUID,omitempty"`
	// Reset is the value of the policy's reset annotation when the state was begun.
	Reset string `json:"reset,omitempty"`
	// SeededFrom is the spec.seedFrom that the state has taken in.
	SeededFrom string `json:"seededFrom,omitempty"`
	// WantsHistory is true until a warm start has finished.
	WantsHistory bool `json:"wantsHistory,omitempty"`
	// BadMatched is a digest of the query for bad requests, once that has matched a series.
	BadMatched string `json:"badMatched,omitempty"`
	// LastPod describes the workload's pods, for when it has none.
	// +optional
	LastPod LastPod `json:"lastPod,omitzero"`
}

// LastPod is what was last seen of a workload's pods. A figure is 0 if it is unknown.
type LastPod struct {
	// StartupSeconds is the time from creation to Ready.
	StartupSeconds float64 `json:"startupSeconds,omitempty"`
	// CPURequest is in cores, and MemoryRequest in bytes.
	CPURequest    float64 `json:"cpuRequest,omitempty"`
	MemoryRequest float64 `json:"memoryRequest,omitempty"`
}

// PolicyCheckpointList is a list of PolicyCheckpoints.
//
// +kubebuilder:object:root=true
type PolicyCheckpointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PolicyCheckpoint `json:"items"`
}
