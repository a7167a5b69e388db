package certs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"
)

// APIServiceName is the one name under which a cluster can serve external metrics.
const APIServiceName = "v1beta1.external.metrics.k8s.io"

// APIServices is the resource of APIService objects.
var APIServices = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

// holder says whose the APIService is.
type holder string

const (
	holderUnknown holder = ""
	holderAbsent  holder = "absent"
	holderOwn     holder = "own"
	holderForeign holder = "foreign"
)

// apiService is the part of an APIService that the adapter reads.
type apiService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"service"`
		CABundle []byte `json:"caBundle"`
	} `json:"spec"`
}

// apiServicePatch is all that the adapter writes. The resourceVersion makes it fail if the APIService changed hands since it was read.
type apiServicePatch struct {
	Metadata struct {
		ResourceVersion string                  `json:"resourceVersion"`
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitzero"`
	} `json:"metadata"`
	Spec struct {
		CABundle []byte `json:"caBundle,omitempty"`
	} `json:"spec,omitzero"`
}

// registration looks after the APIService. It never creates one, and never changes where one points.
type registration struct {
	client  dynamic.ResourceInterface
	roles   rbacv1client.ClusterRoleInterface
	service types.NamespacedName
	owner   string
}

func (r registration) read(ctx context.Context) (*apiService, holder, error) {
	object, err := r.client.Get(ctx, APIServiceName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, holderAbsent, nil
	} else if err != nil {
		return nil, holderUnknown, err
	}
	var found apiService
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &found); err != nil {
		return nil, holderUnknown, err
	}
	if types.NamespacedName(found.Spec.Service) != r.service {
		return &found, holderForeign, nil
	}
	return &found, holderOwn, nil
}

// maintain makes one change to the adapter's own APIService. The owner gets a write of its own,
// since some clusters refuse that one, and it must not hold up the bundle.
func (r registration) maintain(ctx context.Context, own *apiService, bundle []byte) error {
	var patch apiServicePatch
	switch {
	case len(bundle) > 0 && !bytes.Equal(own.Spec.CABundle, bundle):
		patch.Spec.CABundle = bundle
	case r.owner != "" && !slices.ContainsFunc(own.OwnerReferences, r.isOwner):
		role, err := r.roles.Get(ctx, r.owner, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading --apiservice-owner: %w", err)
		}
		patch.Metadata.OwnerReferences = append(own.OwnerReferences, metav1.OwnerReference{
			APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: role.Name, UID: role.UID,
		})
	default:
		return nil
	}
	return r.write(ctx, own, patch)
}

// disown takes the adapter's owner off an APIService that another provider took over, or uninstalling would delete theirs.
func (r registration) disown(ctx context.Context, foreign *apiService) error {
	if !slices.ContainsFunc(foreign.OwnerReferences, r.isOwner) {
		return nil
	}
	var patch apiServicePatch
	patch.Metadata.OwnerReferences = slices.DeleteFunc(foreign.OwnerReferences, r.isOwner)
	return r.write(ctx, foreign, patch)
}

func (r registration) isOwner(reference metav1.OwnerReference) bool {
	return reference.Kind == "ClusterRole" && reference.Name == r.owner
}

func (r registration) write(ctx context.Context, read *apiService, patch apiServicePatch) error {
	patch.Metadata.ResourceVersion = read.ResourceVersion
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = r.client.Patch(ctx, APIServiceName, types.MergePatchType, body, metav1.PatchOptions{})
	if err != nil && !apierrors.IsConflict(err) { // A conflict is usually the other replica; the next sync looks again.
		return fmt.Errorf("updating APIService %s: %w", APIServiceName, err)
	}
	return nil
}
