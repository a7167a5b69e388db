package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/internal/scaling/keda"
)

// ScaledPrefix marks a ScaledObject's name among those of HPAs, none of which has a slash.
const ScaledPrefix = "scaledobject/"

// Selection picks HPAs, in a cluster or in manifests. The zero value picks all.
type Selection struct {
	// Names are those of HPAs or, after ScaledPrefix, of ScaledObjects.
	Names []string
	// Labels is nil for any.
	Labels labels.Selector
}

// Picks is true of the HPAs that are selected.
func (s Selection) Picks(autoscaler *autoscalingv2.HorizontalPodAutoscaler) bool {
	named := slices.Contains(s.Names, autoscaler.Name)
	if owner, owned := keda.OwnerOf(autoscaler); owned {
		named = named || slices.Contains(s.Names, ScaledPrefix+owner)
	}
	return (len(s.Names) == 0 || named) && (s.Labels == nil || s.Labels.Matches(labels.Set(autoscaler.Labels)))
}

// Select reads the selected HPAs of a namespace, or of all if it is empty. A name that no HPA has is an error.
func (c *Client) Select(ctx context.Context, namespace string, selection Selection) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	if len(selection.Names) == 0 {
		autoscalers, err := c.HPAs(ctx, namespace)
		return slices.DeleteFunc(autoscalers, func(one autoscalingv2.HorizontalPodAutoscaler) bool { return !selection.Picks(&one) }), err
	}
	// Each is read by its name, which needs no permission to list.
	autoscalers := make([]autoscalingv2.HorizontalPodAutoscaler, len(selection.Names))
	for i, name := range selection.Names {
		if owner, isScaled := strings.CutPrefix(name, ScaledPrefix); isScaled {
			scaled, err := c.ScaledObject(ctx, client.ObjectKey{Namespace: namespace, Name: owner})
			if err != nil {
				return nil, fmt.Errorf("namespace %s: %w", namespace, err)
			}
			name = scaled.HPAName()
		}
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &autoscalers[i]); err != nil {
			return nil, fmt.Errorf("namespace %s: %w", namespace, err)
		}
	}
	return autoscalers, nil
}
