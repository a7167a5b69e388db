package cluster

import (
	"context"
	"errors"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// The chart's Service, and its port for KEDA.
const scalerService, scalerPort = "foresail", "keda"

var (
	// ErrNoKEDA means that the cluster lacks KEDA's CRDs.
	ErrNoKEDA = errors.New("the cluster has no ScaledObject resource, so KEDA is not installed")
	// ErrNoScaler means that Foresail does not serve KEDA's external scaler.
	ErrNoScaler = errors.New("no Service " + scalerService + " has a port for KEDA")
)

// WholeScaledObject reads a ScaledObject with all its fields, so that it can be edited.
func (c *Client) WholeScaledObject(ctx context.Context, key client.ObjectKey) (*unstructured.Unstructured, error) {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(keda.Kind)
	err := c.Get(ctx, key, stored)
	if meta.IsNoMatchError(err) {
		err = ErrNoKEDA
	}
	return stored, err
}

// ScaledObject reads the fields of a ScaledObject that Foresail knows.
func (c *Client) ScaledObject(ctx context.Context, key client.ObjectKey) (*keda.ScaledObject, error) {
	stored, err := c.WholeScaledObject(ctx, key)
	if err != nil {
		return nil, err
	}
	scaled := &keda.ScaledObject{}
	return scaled, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, scaled)
}

// ScaledObjectOf reads the ScaledObject that an HPA was made from. It is nil if there is none, or if the user may not read it.
func (c *Client) ScaledObjectOf(ctx context.Context, autoscaler *autoscalingv2.HorizontalPodAutoscaler) (*keda.ScaledObject, error) {
	name, owned := keda.OwnerOf(autoscaler)
	if !owned {
		return nil, nil
	}
	scaled, err := c.ScaledObject(ctx, client.ObjectKey{Namespace: autoscaler.Namespace, Name: name})
	switch {
	case errors.Is(err, ErrNoKEDA) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		return nil, nil
	case err != nil || scaled.HPAName() != autoscaler.Name:
		return nil, err
	}
	return scaled, nil
}

// ScaledObjects lists those of a namespace, or of all if it is empty. There are none without KEDA, or for a user who may not list them.
func (c *Client) ScaledObjects(ctx context.Context, namespace string) ([]keda.ScaledObject, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(keda.Kind.GroupVersion().WithKind(keda.Kind.Kind + "List"))
	err := c.List(ctx, &list, client.InNamespace(namespace))
	if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("listing ScaledObjects: %w", err)
	}
	found := make([]keda.ScaledObject, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &found[i]); err != nil {
			return nil, fmt.Errorf("ScaledObject %s/%s: %w", item.GetNamespace(), item.GetName(), err)
		}
	}
	return found, nil
}

// PolicyTrigger finds the first of a ScaledObject's triggers that reads a policy.
func PolicyTrigger(scaled *keda.ScaledObject) (index int, policy string, found bool) {
	for i := range scaled.Spec.Triggers {
		if name, reads := scaled.Spec.Triggers[i].Policy(); reads {
			return i, name, true
		}
	}
	return 0, "", false
}

// ScalerAddress finds where KEDA reaches Foresail's external scaler.
func (c *Client) ScalerAddress(ctx context.Context) (string, error) {
	var services corev1.ServiceList
	if err := c.List(ctx, &services, client.MatchingFields{"metadata.name": scalerService}); err != nil {
		return "", err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if port.Name == scalerPort {
				return keda.ScalerAddress(service.Namespace), nil
			}
		}
	}
	return "", ErrNoScaler
}
