//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/scaling/hpa"
	"github.com/foresail-dev/foresail/internal/scaling/podsize"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
	"github.com/foresail-dev/foresail/test/rig"
)

func TestPodsAreResizedInPlaceUnderLoad(t *testing.T) {
	// Each pod uses about 30m of 100m. The baseline and the guard are near enough that, in percent, the step to 75m would add pods.
	const pods, used, baseline, guard = 3, 0.03, "42m", 0.045
	t.Parallel()
	cluster.NewVPA(t, false)
	installForesail(t)
	deployment := sampleDeployment(t, pods)
	deployment.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")},
		Limits:   corev1.ResourceList{"cpu": resource.MustParse("300m"), "memory": resource.MustParse("256Mi")},
	}
	cluster.Create(t, deployment)
	rate := pods * used / requestWork.Seconds()
	web := startLoad(t, deployment, time.Duration(float64(time.Second)/rate))
	before, err := web.Pods(t.Context())
	rig.Must(t, err)

	autoscaler := rig.HPA(web.Namespace, web.Name, rig.PolicyMetric(web.Name), hpa.CPUTarget{Cores: guard}.Metric())
	autoscaler.Spec.MinReplicas = new(int32(pods))
	scaling, window := rig.Policy(web.Namespace, web.Name), 2*scrapeInterval
	scaling.Spec = v1alpha1.ScalingPolicySpec{
		Sizing: &v1alpha1.Sizing{}, Baseline: &v1alpha1.Baseline{CPUAverageValue: new(resource.MustParse(baseline))},
		Objective: &v1alpha1.Objective{
			Target:   "99%",
			Requests: fmt.Sprintf("sum(rate(requests_total{namespace=%q}[%s]))", web.Namespace, window), Bad: fmt.Sprintf("sum(rate(%s[%s]))", web.series("failed"), window),
		},
	}
	web.CreateNearlySized(t, scaling, autoscaler, policy.Observation{
		Replicas: pods, Ready: pods, CPU: new(pods * used), CPUPods: pods, CPURequest: 0.1, CPULimit: 0.3, RequestRate: &rate, BadRate: new(0.0),
		Containers: []policy.Container{{
			Name: "app", CPURequest: 0.1, CPULimit: 0.3, MemoryRequest: 128 * podsize.MiB, MemoryLimit: 256 * podsize.MiB, CPU: used, Memory: 20 * podsize.MiB,
		}},
	})
	web.awaitPolicy(t, readsCPU)
	web.failed.Store(0)
	rig.Must(t, cluster.Apply(t.Context(), rig.VPA(web.Namespace, web.Name)))

	steady := func() error { return errors.Join(web.Between(t.Context(), pods, pods)(), web.Settled(t.Context())) }
	rig.Eventually(t, func() error {
		rig.Must(t, steady())
		return web.Requesting(t.Context(), "75m", "96Mi")()
	})
	// That is three syncs of the HPA, with readings of the new size.
	rig.Consistently(t, time.Minute, steady)

	after, err := web.Pods(t.Context())
	rig.Must(t, err)
	for i := range after {
		status := after[i].Status.ContainerStatuses[0]
		if after[i].UID != before[i].UID || status.RestartCount > 0 || status.Resources.Limits.Cpu().MilliValue() != 300 {
			t.Errorf("pod %s was replaced or restarted, or lost its limit: %+v", after[i].Name, status)
		}
	}
	if failed := web.failed.Load(); failed > 0 {
		t.Errorf("%d of %d requests failed", failed, web.sent())
	}
	web.awaitPolicy(t, hasCondition(v1alpha1.ConditionSizing))
}
