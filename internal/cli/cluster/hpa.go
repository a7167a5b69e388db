package cluster

import (
	"context"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
)

// HPAs lists the HPAs of a namespace, or of all if it is empty.
func (c *Client) HPAs(ctx context.Context, namespace string) ([]autoscalingv2.HorizontalPodAutoscaler, error) {
	var list autoscalingv2.HorizontalPodAutoscalerList
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing HPAs: %w", err)
	}
	return list.Items, nil
}

// PolicyReadBy names the policy whose value an HPA reads, directly or through the relay of one of policies.
func PolicyReadBy(autoscaler *autoscalingv2.HorizontalPodAutoscaler, policies []v1alpha1.ScalingPolicy) (string, bool) {
	for i := range autoscaler.Spec.Metrics {
		if name, reads := hpa.PolicyRead(&autoscaler.Spec.Metrics[i]); reads {
			return name, true
		}
	}
	for i := range policies {
		policy := &policies[i]
		if policy.Namespace == autoscaler.Namespace && policy.HPAName() == autoscaler.Name && hpa.MetricFor(&autoscaler.Spec, policy) != nil {
			return policy.Name, true
		}
	}
	return "", false
}

// MetricName is how messages refer to one of an HPA's metrics.
func MetricName(metric *autoscalingv2.MetricSpec) string {
	switch {
	case metric.Resource != nil:
		return string(metric.Resource.Name)
	case metric.ContainerResource != nil:
		return fmt.Sprintf("%s of container %s", metric.ContainerResource.Name, metric.ContainerResource.Container)
	case metric.Pods != nil:
		return metric.Pods.Metric.Name
	case metric.Object != nil:
		return metric.Object.Metric.Name
	case metric.External != nil:
		return metric.External.Metric.Name
	}
	return string(metric.Type)
}
