package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/test/rig"
)

// The real controller is served a fixed value, so that each cause arises alone.
func TestExplainFindsWhatHoldsTheRealHPA(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.ServeExternalMetrics(t, func(_, metric string, _ labels.Set) ([]int, error) {
		if metric != v1alpha1.MetricName {
			return nil, errors.New("no such series")
		}
		return []int{10}, nil
	})
	type spec = autoscalingv2.HorizontalPodAutoscalerSpec
	for name, test := range map[string]struct {
		pods, settles int32
		load          float64
		shape         func(*spec)
		want          inspect.CauseKind
	}{
		"follows":   {pods: 8, settles: 10, shape: func(*spec) {}},
		"tolerance": {pods: 11, settles: 11, shape: func(*spec) {}, want: inspect.CauseTolerance},
		"ceiling":   {pods: 4, settles: 4, shape: func(s *spec) { s.MaxReplicas = 4 }, want: inspect.CauseBounds},
		"floor":     {pods: 13, settles: 13, shape: func(s *spec) { s.MinReplicas = new(int32(13)) }, want: inspect.CauseBounds},
		"guard":     {pods: 13, settles: 13, load: 11.4, shape: func(*spec) {}, want: inspect.CauseGuard},
		"window":    {pods: 13, settles: 13, shape: func(s *spec) { s.Behavior = rig.FastBehavior(3600) }, want: inspect.CauseWindow},
		"shadow":    {pods: 2, settles: 2, load: 1.7, shape: func(s *spec) { s.Metrics = s.Metrics[1:] }, want: inspect.CauseShadow},
		"zero":      {shape: func(*spec) {}, want: inspect.CauseInactive},
		"rate limit": {pods: 2, settles: 3, want: inspect.CauseRateLimit, shape: func(s *spec) {
			s.Behavior.ScaleUp.Policies = []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 1, PeriodSeconds: 1800}}
		}},
		"failed metric": {pods: 13, settles: 13, want: inspect.CauseFailedMetric, shape: func(s *spec) {
			s.Metrics = append(s.Metrics, rig.PolicyMetric("web"))
			s.Metrics[2].External.Metric.Name = "queue-length"
		}},
		"other metric": {pods: 13, settles: 13, want: inspect.CauseOtherMetric, shape: func(s *spec) {
			s.MaxReplicas, s.Metrics = 13, append(s.Metrics, rig.PolicyMetric("other"))
			s.Metrics[2].External.Target.AverageValue.SetMilli(500)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperator(t, cluster)
			o.deploy(test.pods, test.load)
			autoscaler, policy := rig.LiveHPA(o.namespace, "web"), rig.Policy(o.namespace, "web")
			test.shape(&autoscaler.Spec)
			cluster.Create(t, autoscaler, policy)
			rig.Eventually(t, func() error {
				autoscaler = o.hpa()
				var kinds []string
				for _, cause := range inspect.Differences(autoscaler, policy, new(int32(10))) {
					kinds = append(kinds, string(cause.Kind))
				}
				if autoscaler.Status.CurrentReplicas != test.settles || strings.Join(kinds, ",") != string(test.want) {
					return fmt.Errorf("causes %v for status %+v", kinds, autoscaler.Status)
				}
				return nil
			})
			o.wantOutput(o.foresail("explain", "hpa/web"), 0, fmt.Sprintf("HPA web sets %d", test.settles), string(test.want))
			explained := o.foresail("explain", "web").OK(t)
			if named := strings.Contains(explained, "keeps a scale-down window of 3600s"); named != (test.want == inspect.CauseWindow) {
				t.Errorf("only a kept window should be named:\n%s", explained)
			}
		})
	}
}

func TestPauseOutlivesASyncAndResetIsActedOn(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o := newOperator(t, sharedCluster(t))
	web := o.deploy(4, 3.2)
	committed := o.save(o.foresail("adopt", "-f", o.save(plainHPA)).OK(t))
	o.apply(committed)
	o.awaitMode(v1alpha1.Live)

	o.wantOutput(o.foresail("pause", "web"), 0, "paused")
	o.apply(committed)
	o.apply(committed, "--server-side", "--force-conflicts")
	o.wantOutput(o.foresail("pause", "hpa/web"), 0, "unchanged")
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool { return status.Guard == "paused" })
	rig.Consistently(t, 3*time.Second, web.Between(t.Context(), 4, 50))
	o.wantOutput(o.foresail("status"), 0, "Live,paused")
	if printed := o.foresail("adopt", "hpa/web").OK(t); strings.Contains(printed, v1alpha1.PausedAnnotation) {
		t.Errorf("the pause would be committed:\n%s", printed)
	}
	o.wantOutput(o.foresail("resume", "web"), 0, "resumed")
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool { return status.Guard != "paused" })

	o.wantOutput(o.foresail("reset", "web", "--damaged"), 0, "No ScalingPolicy")
	o.wantOutput(o.foresail("reset", "web"), 0, "reset")
	o.awaitPolicy(func(status *v1alpha1.ScalingPolicyStatus) bool { return status.LastReset != "" })

	o.wantOutput(o.foresail("pause", "api"), 1, `no ScalingPolicy for "api"`)
	o.wantOutput(o.cluster.Foresail(t, "__complete", "pause", "-n", o.namespace, "w"), 0, "web\n")
	o.wantOutput(o.cluster.Foresail(t, "__complete", "release", "-n", o.namespace, ""), 0, "hpa/web\n")
}

func TestDoctorFindsEachBrokenPart(t *testing.T) {
	t.Parallel()
	sharedAdapter(t)
	o := newOperator(t, sharedCluster(t))
	o.deploy(2, 1.2)
	o.cluster.Create(t, rig.HPA(o.namespace, "web", rig.CPUMetric(60)))
	o.foresail("adopt", "hpa/web", "--apply").OK(t)
	o.awaitMode(v1alpha1.Live)
	prometheus := "--prometheus=" + sharedPrometheus(t).URL
	o.awaitOutput([]string{"doctor", prometheus}, 0, "OK  CRDs", "OK  adapter", "OK  APIService", "OK  metrics-server", "OK  Prometheus", "policy "+o.namespace+"/web")

	policy := rig.Policy(o.namespace, "web")
	o.cluster.Update(t, policy, func() {
		policy.Spec.Objective = &v1alpha1.Objective{Target: "99%", Requests: "sum(no_such_requests)", Bad: "sum(no_such_errors)"}
	})
	o.cluster.Create(t, rig.Policy(o.namespace, "orphan"), rig.LiveHPA(o.namespace, "api"))
	o.awaitOutput([]string{"doctor", "-o", "json"}, 2, `"healthy": false`, v1alpha1.ReasonHPANotFound, "can read no objective")
	o.wantOutput(o.foresail("doctor", prometheus), 2, "objective.requests gives no value", `it reads policy "api", which does not exist`)
}

func TestDoctorOnABareCluster(t *testing.T) {
	t.Parallel()
	o := newOperator(t, rig.NewCluster(t, rig.Options{NoCRDs: true, NoControllers: true}))
	o.cluster.Node.SetMetricsDown(true)
	o.wantOutput(o.foresail("doctor"), 2, "FAIL  CRDs", "FAIL  adapter", "WARN  APIService", "FAIL  metrics-server")
}
