package cli

import (
	"strings"
	"testing"
)

func TestHPAsAreNamedAsKubectlNamesThem(t *testing.T) {
	for typed, want := range map[string]string{
		"web": "web", "hpa": "hpa", "hpa web api": "web api", "hpa/web api hpa/web": "web api", "HorizontalPodAutoscaler.autoscaling web": "web",
		"so web api": "scaledobject/web scaledobject/api", "ScaledObject.keda.sh/web hpa/web": "scaledobject/web web",
	} {
		var source hpaSource
		if err := source.readArgs(strings.Fields(typed)); err != nil || strings.Join(source.selection.Names, " ") != want {
			t.Errorf("%s: got %v, %v", typed, source.selection.Names, err)
		}
	}
}

func TestSelectionsThatCouldTakeTheWrongHPAsAreRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"":                   "name an HPA",
		"deployment web":     "not one HPA",
		"hpa/web deploy/api": "not one HPA",
		"scaledjob/report":   "a ScaledJob",
		"sj report":          "a ScaledJob",
		"./manifests":        "-f PATH",
		"web -A":             "not both",
		"web -l a=b":         "not both",
		"--labels=":          "it is empty",
		"-l a==b==c":         "invalid argument",
		"-A -f web.yaml":     "are for a cluster",
		"-A -i":              "--in-place needs -f",
	} {
		for _, verb := range []string{"adopt", "release"} {
			command := NewCommand("foresail")
			command.SetArgs(strings.Fields(verb + " --server=http://127.0.0.1:0 " + arguments))
			if err := command.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %s: got %v, want %q", verb, arguments, err, want)
			}
		}
	}
}
