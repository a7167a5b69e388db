package adopt_test

import (
	"os"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// The script runs on Argo CD's own interpreter and, as there, without Lua's standard libraries for strings and files.
func TestArgoCDHealthCheck(t *testing.T) {
	var settings corev1.ConfigMap
	if err := yaml.UnmarshalStrict(must(os.ReadFile("../../../manifests/examples/gitops/argocd-cm.yaml")), &settings); err != nil {
		t.Fatal(err)
	}
	script := settings.Data["resource.customizations.health."+v1alpha1.GroupVersion.Group+"_ScalingPolicy"]
	ready := func(status, reason string) string {
		return `{observedGeneration = 2, mode = "Live", conditions = {{type = "State", status = "False"}, ` +
			`{type = "Ready", status = "` + status + `", reason = "` + reason + `", message = "why"}}}`
	}
	for status, want := range map[string]string{
		"nil": "Progressing",
		`{observedGeneration = 1, conditions = {{type = "Ready", status = "True"}}}`: "Progressing",
		`{observedGeneration = 2, conditions = {}}`:                                  "Progressing",
		ready("True", v1alpha1.ReasonServing):                                        "Healthy",
		ready("False", v1alpha1.ReasonScaledToZero):                                  "Healthy",
		ready("False", v1alpha1.ReasonHPANotFound):                                   "Progressing",
		ready("False", v1alpha1.ReasonTargetNotFound):                                "Progressing",
		ready("False", v1alpha1.ReasonNoSignal):                                      "Progressing",
		ready("False", v1alpha1.ReasonNoCPURequest):                                  "Degraded",
	} {
		state := lua.NewState(lua.Options{SkipOpenLibs: true})
		lua.OpenBase(state)
		if err := state.DoString("obj = {metadata = {generation = 2}, status = " + status + "}\n" + script); err != nil {
			t.Fatal(err)
		}
		health := state.Get(-1)
		if got := state.GetField(health, "status").String(); got != want || state.GetField(health, "message").Type() != lua.LTString {
			t.Errorf("status %s is %s, want %s with a message", status, got, want)
		}
		state.Close()
	}
}
