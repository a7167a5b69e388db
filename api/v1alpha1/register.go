// Package v1alpha1 holds the foresail.dev API types.
//
// +kubebuilder:object:generate=true
// +groupName=foresail.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "foresail.dev", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ScalingPolicy{}, &ScalingPolicyList{},
		&PolicyCheckpoint{}, &PolicyCheckpointList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
