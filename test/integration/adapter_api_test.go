package integration

import (
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

func TestMetricErrorsNameTheirCause(t *testing.T) {
	s := sharedSubject(t).shadow().start()
	s.cluster.Create(t, rig.Policy(s.ns, "orphan"))
	s.awaitValue(4, 4)
	elsewhere := s.cluster.Namespace(t)
	for _, c := range []struct {
		namespace, metric, selector string
		reason                      metav1.StatusReason
		says                        string
	}{
		{s.ns, "queue-length", "policy=web", metav1.StatusReasonNotFound, `only the metric "desired-replicas"`},
		{s.ns, v1alpha1.MetricName, "", metav1.StatusReasonBadRequest, "no selector"},
		{s.ns, v1alpha1.MetricName, "policy in (web,orphan)", metav1.StatusReasonBadRequest, "matchLabels"},
		{s.ns, v1alpha1.MetricName, "policy=cart", metav1.StatusReasonNotFound, `no ScalingPolicy "cart"`},
		{elsewhere, v1alpha1.MetricName, "policy=web", metav1.StatusReasonNotFound, elsewhere},
		{s.ns, v1alpha1.MetricName, "policy=orphan", metav1.StatusReasonServiceUnavailable, `no HorizontalPodAutoscaler "orphan"`},
	} {
		rig.Eventually(t, func() error {
			err := s.cluster.Clientset.Discovery().RESTClient().Get().
				AbsPath("/apis/external.metrics.k8s.io/v1beta1/namespaces", c.namespace, c.metric).Param("labelSelector", c.selector).Do(t.Context()).Error()
			return expect(apierrors.ReasonForError(err) == c.reason && strings.Contains(err.Error(), c.says), "%+v gave %v", c, err)
		})
	}
}

func TestMetricIsInDiscoveryAndOpenAPI(t *testing.T) {
	discovery := sharedSubject(t).cluster.Clientset.Discovery()
	resources, err := discovery.ServerResourcesForGroupVersion("external.metrics.k8s.io/v1beta1")
	rig.Must(t, err)
	if len(resources.APIResources) != 1 || resources.APIResources[0].Name != v1alpha1.MetricName {
		t.Errorf("discovery lists %+v", resources.APIResources)
	}
	for _, path := range []string{"/openapi/v2", "/openapi/v3/apis/external.metrics.k8s.io/v1beta1"} {
		rig.Eventually(t, func() error {
			schema, err := discovery.RESTClient().Get().AbsPath(path).DoRaw(t.Context())
			return expect(strings.Contains(string(schema), "ExternalMetricValueList"), "%s lacks the metric's schema: %v", path, err)
		})
	}
}

func TestPolicyValidationNamesTheField(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster(t)
	ns := cluster.Namespace(t)
	create := func(name, spec string) error {
		var object unstructured.Unstructured
		rig.Must(t, yaml.Unmarshal([]byte("{apiVersion: foresail.dev/v1alpha1, kind: ScalingPolicy, spec: {"+spec+"}}"), &object))
		object.SetNamespace(ns)
		object.SetName(name)
		return cluster.Client.Create(t.Context(), &object, client.DryRunAll)
	}
	for spec, says := range map[string]string{
		`algorithm: magic`:                                             "spec.algorithm",
		`hpa: Web/1`:                                                   "spec.hpa",
		`seedFrom: ../seed`:                                            "spec.seedFrom",
		`container: "my app"`:                                          "spec.container",
		`maxSaving: 101`:                                               "from 0 to 100",
		`maxSaving: -1`:                                                "from 0 to 100",
		`maxSaving: "130%"`:                                            "from 0 to 100",
		`maxSaving: half`:                                              "from 0 to 100",
		`maxSaving: 0.3`:                                               "spec.maxSaving",
		`startupSeconds: -1`:                                           "spec.startupSeconds",
		`baseline: {cpuUtilization: 0}`:                                "spec.baseline.cpuUtilization",
		`baseline: {cpuAverageValue: 0}`:                               "spec.baseline.cpuAverageValue",
		`baseline: {cpuAverageValue: "1e999999999"}`:                   "spec.baseline.cpuAverageValue",
		`baseline: {cpuAverageValue: "1e1.5"}`:                         "spec.baseline.cpuAverageValue",
		`drone: {mode: private, maxCPU: "1e1.5"}`:                      "spec.drone.maxCPU",
		`drone: {mode: private, maxMemory: "1e-999999999"}`:            "spec.drone.maxMemory",
		`baseline: {cpuUtilization: 70, cpuAverageValue: 500m}`:        "not both",
		`objective: {target: "100%", requests: a, bad: b}`:             "spec.objective.target",
		`objective: {target: "0.998", requests: a, bad: b}`:            "spec.objective.target",
		`objective: {target: "99%", requests: a}`:                      "exactly one of bad and good",
		`objective: {target: "99%", requests: a, backlog: b}`:          "go together",
		`objective: {target: "99%", requests: a, bad: b, maxWait: 1m}`: "go together",
		`objective: {target: "99%", requests: a, bad: b, backlog: c, maxWait: 1m}`: "exactly one of bad and good",
		`objective: {target: "99%", requests: a, backlog: b, maxWait: 1d}`:         "spec.objective.maxWait",
		`baseline: {backlogPerPod: 0}`:                                             "positive number of messages",
		`objective: {target: "99%", requests: a, bad: b, good: c}`:                 "exactly one of bad and good",
		`schedules: [{cron: "0 9 * * *", duration: 1d, minReplicas: 2}]`:           "duration",
	} {
		if err := create("web", spec); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v; want a refusal that names %s", spec, err, says)
		}
	}
	for _, spec := range []string{`maxSaving: 0`, `maxSaving: 30`, `maxSaving: "30%"`, `maxSaving: "12.5%"`, `maxSaving: "100%"`} {
		if err := create("web", spec); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
	if err := create(strings.Repeat("a", 64), ""); err == nil || !strings.Contains(err.Error(), "63 characters") {
		t.Errorf("a name too long for a label gave %v", err)
	}
	for _, spec := range []string{
		"", `baseline: {cpuAverageValue: 2}`, `baseline: {cpuAverageValue: "0.5"}`, `baseline: {cpuAverageValue: 250m}`, `drone: {mode: private, maxMemory: 1.5Gi, maxCPU: 40}`,
		`hpa: web.v2, container: app, algorithm: dqn, objective: {target: "99.8%", requests: a, good: b}`,
	} {
		if err := create("web", spec); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}

func TestSetupProblemsShowAndClear(t *testing.T) {
	s := sharedSubject(t)
	s.cluster.Create(t, s.policy)
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonHPANotFound, `"web"`)

	s.hpa.Spec.Metrics[0].External.Target = autoscalingv2.MetricTarget{Type: autoscalingv2.ValueMetricType, Value: new(resource.MustParse("1"))}
	s.cluster.Create(t, s.hpa)
	s.awaitProblem(v1alpha1.ConditionReady, "WrongTargetType", "AverageValue")
	s.awaitNoValue(s.cluster, "AverageValue")

	s.cluster.Update(t, s.hpa, func() { s.hpa.Spec.Metrics = []autoscalingv2.MetricSpec{rig.PolicyMetric("web"), rig.CPUMetric(70)} })
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonTargetNotFound, `Deployment "web"`)

	s.cluster.Deploy(t, rig.Deployment(s.ns, "web", 4))
	s.awaitProblem(v1alpha1.ConditionConfigured, "CPUTargetTooLow", "not Foresail")
	s.awaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, v1alpha1.ReasonServing, "")
	s.awaitEvent(corev1.EventTypeNormal, "Recovered")

	s.cluster.Update(t, s.policy, func() { s.policy.Spec.Container = "sidecar" })
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonContainerNotFound, `"sidecar"`)

	rig.Must(t, s.cluster.Client.Delete(t.Context(), s.policy))
	s.awaitNoValue(s.cluster, "no ScalingPolicy")
}

func TestContainerWithNoRequestIsNamed(t *testing.T) {
	s := sharedSubject(t).shadow()
	deployment := rig.Deployment(s.ns, "web", 4)
	deployment.Spec.Template.Spec.Containers = append(deployment.Spec.Template.Spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
	s.web.Script(func(pods *rig.Behavior) { pods.SidecarCPU = 2 })
	s.cluster.Deploy(t, deployment)
	s.cluster.Create(t, s.hpa, s.policy)
	s.awaitProblem(v1alpha1.ConditionReady, v1alpha1.ReasonNoCPURequest, `"proxy"`)
	s.awaitNoValue(s.cluster, `"proxy" has no CPU request`)

	s.cluster.Update(t, s.policy, func() { s.policy.Spec.Container = "app" })
	s.awaitValue(4, 4)
}

func TestRelayedPolicyIsLive(t *testing.T) {
	s := sharedSubject(t)
	s.hpa.Spec.Metrics[0].External.Metric = autoscalingv2.MetricIdentifier{Name: "s0-prometheus"}
	inMode := func(mode v1alpha1.Mode) {
		s.awaitStatus(string(mode), func(status *v1alpha1.ScalingPolicyStatus) bool { return status.Mode == mode })
	}
	s.start()
	inMode(v1alpha1.Shadow)
	s.cluster.Update(t, s.policy, func() { s.policy.Spec.Relay = &v1alpha1.Relay{Metric: "s0-prometheus"} })
	inMode(v1alpha1.Live)
}
