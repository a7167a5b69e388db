package rig

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// PodTemplate has the label app=name and one container, "app", that requests a core and has no limit.
func PodTemplate(name string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{AppLabel: name}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "app", Image: "sample",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		}}},
	}
}

// Deployment runs [PodTemplate].
func Deployment(namespace, name string, replicas int32) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Template: PodTemplate(name),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: name}},
		},
	}
}

// HPA scales the Deployment of the same name from 1 to 50 pods, with no behavior.
func HPA(namespace, name string, metrics ...autoscalingv2.MetricSpec) *autoscalingv2.HorizontalPodAutoscaler {
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: name},
			MinReplicas:    new(int32(1)), MaxReplicas: 50, Metrics: metrics,
		},
	}
}

// LiveHPA is an adopted [HPA]: it reads the policy of the same name, has a CPU guard at 88%, and follows at once.
func LiveHPA(namespace, name string) *autoscalingv2.HorizontalPodAutoscaler {
	hpa := HPA(namespace, name, PolicyMetric(name), CPUMetric(88))
	hpa.Spec.Behavior = FastBehavior(0)
	return hpa
}

// FastBehavior is the default behavior at [DefaultTimeScale], with a scale-down window in real seconds.
func FastBehavior(downWindow int32) *autoscalingv2.HorizontalPodAutoscalerBehavior {
	doubling := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 1}
	fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 1}
	return &autoscalingv2.HorizontalPodAutoscalerBehavior{
		ScaleUp:   &autoscalingv2.HPAScalingRules{Policies: []autoscalingv2.HPAScalingPolicy{fourPods, doubling}},
		ScaleDown: &autoscalingv2.HPAScalingRules{Policies: []autoscalingv2.HPAScalingPolicy{doubling}, StabilizationWindowSeconds: &downWindow},
	}
}

// CPUMetric targets a percentage of the request.
func CPUMetric(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name:   corev1.ResourceCPU,
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
	}}
}

// PolicyMetric reads a policy's desired-replicas.
func PolicyMetric(policy string) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{
		Metric: autoscalingv2.MetricIdentifier{
			Name: v1alpha1.MetricName, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.PolicyLabel: policy}},
		},
		Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: new(resource.MustParse("1"))},
	}}
}

// Policy is a ScalingPolicy with every default.
func Policy(namespace, name string) *v1alpha1.ScalingPolicy {
	return &v1alpha1.ScalingPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}
