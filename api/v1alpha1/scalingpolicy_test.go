package v1alpha1_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

func maxSavingOf(t *testing.T, text string) (float64, error) {
	t.Helper()
	var spec v1alpha1.ScalingPolicySpec
	if err := yaml.UnmarshalStrict([]byte("maxSaving: "+text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec.MaxSavingShare()
}

func TestMaxSavingIsAPercentageHoweverItIsTyped(t *testing.T) {
	for text, want := range map[string]float64{"null": 1, "0": 0, "30": 0.3, "30%": 0.3, `"30"`: 0.3, "12.5%": 0.125, "100": 1, "100%": 1} {
		if got, err := maxSavingOf(t, text); err != nil || got != want {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "101", "101%", "-5%", `""`, `"%"`, "30%%", "NaN%", "half"} {
		if got, err := maxSavingOf(t, text); err == nil || !strings.Contains(err.Error(), "from 0 to 100") {
			t.Errorf("%s gives %v, %v; want an error that gives the range", text, got, err)
		}
	}
}
