package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// subject is one workload, "web", with its HPA and its policy, in a namespace of their own.
type subject struct {
	t       *testing.T
	cluster *rig.Cluster
	ns      string
	web     *rig.Workload
	hpa     *autoscalingv2.HorizontalPodAutoscaler
	policy  *v1alpha1.ScalingPolicy
}

// newSubject creates only the namespace. The HPA is Live, and the load puts four pods exactly at the baseline's 70%.
func newSubject(t *testing.T, cluster *rig.Cluster) *subject {
	ns := cluster.Namespace(t)
	s := &subject{t, cluster, ns, cluster.Workload(ns, "web"), rig.LiveHPA(ns, "web"), rig.Policy(ns, "web")}
	s.policy.Spec.Baseline = &v1alpha1.Baseline{CPUUtilization: new(int32(70))}
	s.web.SetLoad(2.79)
	return s
}

func sharedSubject(t *testing.T) *subject {
	t.Parallel()
	sharedAdapter(t)
	return newSubject(t, sharedCluster(t))
}

func (s *subject) start() *subject {
	s.t.Helper()
	s.cluster.Deploy(s.t, rig.Deployment(s.ns, "web", 4))
	s.cluster.Create(s.t, s.hpa, s.policy)
	return s
}

// shadow gives the subject an HPA that does not read the policy.
func (s *subject) shadow() *subject {
	s.hpa = rig.HPA(s.ns, "web", rig.CPUMetric(70))
	return s
}

func (s *subject) awaitStatus(want string, holds func(*v1alpha1.ScalingPolicyStatus) bool) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		if err := s.cluster.Refresh(s.t.Context(), s.policy); err != nil {
			return err
		}
		if status := &s.policy.Status; status.ObservedGeneration != s.policy.Generation || !holds(status) {
			return fmt.Errorf("want %s; the status is %+v", want, *status)
		}
		return nil
	})
}

// awaitCondition waits for a condition with this reason, whose message holds the text.
func (s *subject) awaitCondition(kind string, status metav1.ConditionStatus, reason, text string) {
	s.t.Helper()
	s.awaitStatus(fmt.Sprintf("%s=%s for %s, saying %q", kind, status, reason, text), func(now *v1alpha1.ScalingPolicyStatus) bool {
		found := meta.FindStatusCondition(now.Conditions, kind)
		return found != nil && found.Status == status && found.Reason == reason && strings.Contains(found.Message, text)
	})
}

func (s *subject) awaitEvent(kind, reason string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		var events corev1.EventList
		if err := s.cluster.Client.List(s.t.Context(), &events, client.InNamespace(s.ns)); err != nil {
			return err
		}
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.InvolvedObject.UID == s.policy.UID && e.Type == kind && e.Reason == reason
		}) {
			return fmt.Errorf("the policy has no %s event for %s", kind, reason)
		}
		return nil
	})
}

// awaitProblem waits for a false condition and the event that announces it.
func (s *subject) awaitProblem(kind, reason, text string) {
	s.t.Helper()
	s.awaitCondition(kind, metav1.ConditionFalse, reason, text)
	s.awaitEvent(corev1.EventTypeWarning, reason)
}

type valueReader interface {
	Value(ctx context.Context, namespace, policy string) (int, error)
}

func (s *subject) serves(from valueReader, lowest, highest int) func() error {
	return func() error {
		value, err := from.Value(s.t.Context(), s.ns, "web")
		if err == nil && (value < lowest || value > highest) {
			return fmt.Errorf("the value is %d; want %d to %d", value, lowest, highest)
		}
		return err
	}
}

func (s *subject) awaitValue(lowest, highest int) {
	s.t.Helper()
	rig.Eventually(s.t, s.serves(s.cluster, lowest, highest))
}

func (s *subject) awaitNoValue(from valueReader, text string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		if value, err := from.Value(s.t.Context(), s.ns, "web"); err == nil || !strings.Contains(err.Error(), text) {
			return fmt.Errorf("got %d and %q; want an error that says %q", value, fmt.Sprint(err), text)
		}
		return nil
	})
}

func (s *subject) gauge(replica *rig.Replica, name string) (value float64, series int) {
	s.t.Helper()
	scrape, err := replica.Metrics()
	rig.Must(s.t, err)
	return scrape.Sum(fmt.Sprintf(`%s{policy_namespace=%q,policy="web"}`, name, s.ns))
}

func TestStockHPAScalesOnDesiredReplicas(t *testing.T) {
	s := sharedSubject(t)
	s.hpa.Spec.Metrics = s.hpa.Spec.Metrics[:1] // with no CPU guard, only the policy can move the count
	s.start().awaitValue(4, 4)

	s.web.SetLoad(7)
	rig.Eventually(t, s.web.Between(t.Context(), 9, 50))
	s.web.SetLoad(1.3)
	rig.Eventually(t, s.web.Between(t.Context(), 2, 3))

	s.awaitStatus("Live, with counts and evidence", func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.Mode == v1alpha1.Live && status.CurrentReplicas != nil && *status.CurrentReplicas <= 3 && status.Reason != "" &&
			status.Evidence != nil && status.Evidence.Baseline.Estimated && status.Evidence.Foresail.PodHours > 0
	})
	if since := time.Since(s.policy.Status.Evidence.Since.Time); since < 0 || since > 4*rig.Patience {
		t.Errorf("the evidence dates from %s ago; want wall time, not the fast clock's", since)
	}
	table := strings.Fields(s.cluster.Run(t, "kubectl", "get", "scalingpolicies", "-n", s.ns).OK(t))
	if got := strings.Join(table, " "); len(table) != 14 || !strings.HasPrefix(got, "NAME MODE ALGORITHM CURRENT DESIRED READY AGE web Live bandit ") {
		t.Errorf("kubectl get shows %q", got)
	}
}

func TestShadowValueIsNeverUnderTheCurrentCount(t *testing.T) {
	s := sharedSubject(t)
	s.hpa = rig.HPA(s.ns, "web", rig.CPUMetric(35)) // keeps eight pods, where the policy's baseline wants four
	s.policy.Spec.Baseline.ScaleDownSeconds = new(int32(0))
	s.start()
	rig.Eventually(t, s.web.Between(t.Context(), 8, 8))
	s.awaitStatus("Shadow, asking for under 8", func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.Mode == v1alpha1.Shadow && status.DesiredReplicas != nil && *status.DesiredReplicas < 8 && *status.CurrentReplicas == 8
	})
	s.awaitValue(8, 8)

	s.cluster.Update(t, s.hpa, func() { s.hpa.Spec = rig.LiveHPA(s.ns, "web").Spec })
	rig.Consistently(t, s.cluster.Scaled(45*time.Second), s.web.Between(t.Context(), 8, 8))
	s.awaitEvent(corev1.EventTypeNormal, "Live")
	rig.Eventually(t, s.web.Between(t.Context(), 4, 5))
}

func TestStartupIsMeasuredFromThePods(t *testing.T) {
	s := sharedSubject(t)
	const delay = 4 * time.Second
	s.web.Script(func(pods *rig.Behavior) { pods.StartDelay = delay })
	began := time.Now()
	s.shadow().start()
	shortest, longest := (delay-time.Second)*rig.DefaultTimeScale, (time.Since(began)+time.Second)*rig.DefaultTimeScale
	s.awaitStatus(fmt.Sprintf("a start-up of %s to %s", shortest, longest), func(status *v1alpha1.ScalingPolicyStatus) bool {
		return status.StartupSeconds != nil && float64(*status.StartupSeconds) >= shortest.Seconds() && float64(*status.StartupSeconds) <= longest.Seconds()
	})
}

func expect(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
