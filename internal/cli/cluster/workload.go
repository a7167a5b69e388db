package cluster

import (
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Workload is what could be read of an HPA's target. A field that could not be read is nil.
type Workload struct {
	Template *corev1.PodTemplateSpec
	Pods     []corev1.Pod
	// AtZero is true if it is known to be scaled to zero.
	AtZero bool
}

// WorkloadOf never fails: a user who may not read pods can still adopt and backtest, and is told what was assumed.
func (c *Client) WorkloadOf(ctx context.Context, autoscaler *autoscalingv2.HorizontalPodAutoscaler) Workload {
	reference := autoscaler.Spec.ScaleTargetRef
	target := &unstructured.Unstructured{}
	target.SetAPIVersion(reference.APIVersion)
	target.SetKind(reference.Kind)
	if c.Get(ctx, client.ObjectKey{Namespace: autoscaler.Namespace, Name: reference.Name}, target) != nil {
		return Workload{}
	}
	scale := &unstructured.Unstructured{}
	if c.SubResource("scale").Get(ctx, target, scale) != nil {
		return Workload{Template: templateOf(target)}
	}
	// A Scale leaves out a count of zero.
	replicas, _, _ := unstructured.NestedInt64(scale.Object, "spec", "replicas")
	return Workload{Template: templateOf(target), Pods: c.podsOf(ctx, autoscaler.Namespace, scale), AtZero: replicas == 0}
}

// Pod prefers the newest running pod, which shows injected sidecars and default limits, to the template.
func (w Workload) Pod() *corev1.PodTemplateSpec {
	var newest *corev1.Pod
	for i := range w.Pods {
		pod := &w.Pods[i]
		if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && (newest == nil || newest.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest = pod
		}
	}
	if newest == nil {
		return w.Template
	}
	return &corev1.PodTemplateSpec{ObjectMeta: newest.ObjectMeta, Spec: newest.Spec}
}

func templateOf(target *unstructured.Unstructured) *corev1.PodTemplateSpec {
	var template corev1.PodTemplateSpec
	fields, found, _ := unstructured.NestedMap(target.Object, "spec", "template")
	if !found || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template) != nil {
		return nil
	}
	return &template
}

func (c *Client) podsOf(ctx context.Context, namespace string, scale *unstructured.Unstructured) []corev1.Pod {
	selector, _, _ := unstructured.NestedString(scale.Object, "status", "selector")
	matches, err := labels.Parse(selector)
	var pods corev1.PodList
	if err != nil || matches.Empty() || c.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: matches}) != nil {
		return nil
	}
	return pods.Items
}

// LimitRanges lists a namespace's.
func (c *Client) LimitRanges(ctx context.Context, namespace string) ([]corev1.LimitRange, error) {
	var list corev1.LimitRangeList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	return list.Items, err
}
