//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

func TestAdoptAndRelease(t *testing.T) {
	t.Parallel()
	installForesail(t)
	web := deploySample(t, 2)
	original := rig.HPA(web.Namespace, web.Name, rig.CPUMetric(70))
	original.Spec.MaxReplicas = 4
	cluster.Create(t, original)
	foresail := func(args ...string) {
		t.Helper()
		t.Log("\n" + cluster.Foresail(t, append(args, "-n", web.Namespace)...).OK(t))
	}

	foresail("adopt", "hpa/web", "--shadow", "--apply")
	foresail("adopt", "hpa/web", "--apply", "--timeout", rig.Patience.String())
	rig.Consistently(t, 10*time.Second, web.Between(t.Context(), 2, 4))
	web.awaitPolicy(t)
	current := &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: *original.ObjectMeta.DeepCopy()}
	rig.Eventually(t, func() error {
		if err := cluster.Refresh(t.Context(), current); err != nil {
			return err
		}
		if read := current.Status.CurrentMetrics; len(read) == 0 || read[0].External == nil {
			return fmt.Errorf("the HPA has not read the metric: %+v", current.Status)
		}
		return nil
	})
	foresail("explain", "web")
	foresail("doctor")
	if result := cluster.Foresail(t, "doctor", "--uninstall"); result.Code != 2 {
		t.Errorf("doctor --uninstall exits with %d while the HPA reads the metric", result.Code)
	}

	foresail("release", "hpa/web")
	restored := rig.HPA(web.Namespace, web.Name)
	rig.Must(t, cluster.Refresh(t.Context(), restored))
	if diff := cmp.Diff(original.Spec, restored.Spec); diff != "" || restored.Annotations[v1alpha1.AdoptionAnnotation] != "" {
		t.Errorf("the HPA has annotations %v, and is not as it was:\n%s", restored.Annotations, diff)
	}
}
