package backtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/scaling/pod"
)

// Subject is an HPA, and what is known about its policy and pods. The zero value stands for the stated defaults.
type Subject struct {
	HPA *autoscalingv2.HorizontalPodAutoscaler
	// Policy and Pod are nil, and Startup is 0, where unknown.
	Policy  *v1alpha1.ScalingPolicy
	Pod     *corev1.PodTemplateSpec
	Startup time.Duration

	// kube, if set, is where the pods are still to be read from.
	kube *cluster.Client
}

func (s *Subject) name() string {
	switch {
	case s.HPA == nil:
		return ""
	case s.HPA.Namespace == "":
		return s.HPA.Name
	}
	return s.HPA.Namespace + "/" + s.HPA.Name
}

// InFile reads a file's HPAs, or the one of that name. Those that name no namespace are put in this one.
func InFile(file *manifest.File, namespace, name string) ([]Subject, error) {
	entries, err := file.Entries()
	if err != nil {
		return nil, err
	}
	var subjects []Subject
	for _, entry := range entries {
		if name == "" || entry.HPA.Name == name {
			subjects = append(subjects, Subject{HPA: entry.HPA, Policy: entry.Policy, Pod: adopt.TemplateIn(file, entry.HPA)})
			entry.HPA.Namespace = cmp.Or(entry.HPA.Namespace, namespace)
		}
	}
	if len(subjects) == 0 {
		return nil, fmt.Errorf("%s holds no HPA named %q", file.Name, name)
	}
	return subjects, nil
}

// InCluster reads one HPA; or, with no name, those of a namespace, or of all if that is empty too. Foresail need not be installed.
func InCluster(ctx context.Context, kube *cluster.Client, namespace, name string) ([]Subject, error) {
	autoscalers := make([]autoscalingv2.HorizontalPodAutoscaler, 1)
	var err error
	if name == "" {
		autoscalers, err = kube.HPAs(ctx, namespace)
	} else if err := kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &autoscalers[0]); err != nil {
		return nil, fmt.Errorf("namespace %s: %w", namespace, err)
	}
	if err != nil {
		return nil, err
	}
	policies, err := kube.Policies(ctx, namespace)
	if err != nil && !cluster.IsNotInstalled(err) && !apierrors.IsForbidden(err) {
		return nil, err
	}
	subjects := make([]Subject, len(autoscalers))
	for i := range autoscalers {
		subjects[i] = Subject{HPA: &autoscalers[i], Policy: policyOf(&autoscalers[i], policies), kube: kube}
	}
	return subjects, nil
}

// policyOf prefers the policy that the HPA reads to any others that shadow it.
func policyOf(autoscaler *autoscalingv2.HorizontalPodAutoscaler, policies []v1alpha1.ScalingPolicy) *v1alpha1.ScalingPolicy {
	read, live := cluster.PolicyReadBy(autoscaler, policies)
	at := slices.IndexFunc(policies, func(one v1alpha1.ScalingPolicy) bool {
		return one.Namespace == autoscaler.Namespace && one.HPAName() == autoscaler.Name && (!live || one.Name == read)
	})
	if at < 0 {
		return nil
	}
	return &policies[at]
}

// readPods leaves unknown what cannot be read, and the result says what was assumed in its place.
func (s *Subject) readPods(ctx context.Context) {
	workload := s.kube.WorkloadOf(ctx, s.HPA)
	starts := make([]pod.Start, len(workload.Pods))
	for i := range workload.Pods {
		starts[i] = pod.StartOf(&workload.Pods[i])
	}
	s.Pod, s.Startup = workload.Pod(), new(pod.Startup).Measure(slices.Values(starts))
}
