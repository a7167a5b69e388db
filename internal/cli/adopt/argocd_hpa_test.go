package adopt_test

import (
	"fmt"
	"os"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestArgoCDExcusesOnlyForesailsMissingValue(t *testing.T) {
	var settings corev1.ConfigMap
	if err := yaml.UnmarshalStrict(must(os.ReadFile("../../../manifests/examples/gitops/argocd-cm-hpa.yaml")), &settings); err != nil {
		t.Fatal(err)
	}
	autoscaler := func(metric, condition, status, reason string) string {
		return fmt.Sprintf(`{spec = {metrics = {{resource = {name = "cpu"}}, {external = {metric = {name = %q}}}}}, status = {conditions = {
			{type = "ScalingLimited", status = "False", reason = "DesiredWithinRange"}, {type = %q, status = %q, reason = %q, message = "why"}}}}`,
			metric, condition, status, reason)
	}
	for _, c := range []struct{ object, want string }{
		{`{spec = {}}`, "Progressing"},
		{`{apiVersion = "autoscaling/v1", spec = {}, status = {}}`, "Healthy"},
		{autoscaler("desired-replicas", "ScalingActive", "True", "ValidMetricFound"), "Healthy"},
		{autoscaler("desired-replicas", "ScalingActive", "False", "FailedGetExternalMetric"), "Healthy"},
		{autoscaler("desired-replicas", "ScalingActive", "False", "ScalingDisabled"), "Healthy"},
		{autoscaler("desired-replicas", "ScalingActive", "False", "FailedGetResourceMetric"), "Degraded"},
		{autoscaler("desired-replicas", "AbleToScale", "False", "FailedGetScale"), "Degraded"},
		{autoscaler("queue-length", "ScalingActive", "False", "FailedGetExternalMetric"), "Degraded"},
	} {
		state := lua.NewState(lua.Options{SkipOpenLibs: true})
		lua.OpenBase(state)
		if err := state.DoString("obj = " + c.object + "\n" + settings.Data["resource.customizations.health.autoscaling_HorizontalPodAutoscaler"]); err != nil {
			t.Fatal(err)
		}
		health := state.Get(-1)
		if got := state.GetField(health, "status").String(); got != c.want || state.GetField(health, "message").Type() != lua.LTString {
			t.Errorf("%s is %s, want %s with a message", c.object, got, c.want)
		}
		state.Close()
	}
}
