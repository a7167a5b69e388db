package manifest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cleanFile() string { return string(must(os.ReadFile("testdata/pair.yaml"))) }

func readPair(t *testing.T, text string) (manifest.Pair, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "web.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return manifest.ReadPair(path)
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	clean := cleanFile()
	hpaYAML, policyYAML, _ := strings.Cut(clean, "---\n")
	hpaJSON, policyJSON := string(must(yaml.YAMLToJSON([]byte(hpaYAML)))), string(must(yaml.YAMLToJSON([]byte(policyYAML))))
	list := `{"apiVersion":"v1","kind":"List","items":[` + hpaJSON + "," + policyJSON + "]}"
	saved := func(as encoding.Encoding) string { return must(as.NewEncoder().String(clean)) }
	want := must(readPair(t, clean))
	if *want.HPA.Spec.Metrics[0].Resource.Target.AverageUtilization != 60 || *want.Policy.Spec.StartupSeconds != 45 {
		t.Fatalf("misread the clean file: %+v", want)
	}
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + clean,
		"joined with BOMs": "\ufeff" + hpaYAML + "---\n\ufeff" + policyYAML,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":         saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":         saved(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"Windows-1252":     saved(charmap.Windows1252),
		"markers":          "%YAML 1.2\n--- # first\n" + hpaYAML + "...\n---\n---\n# nothing\n---\n" + policyYAML + "...",
		"policy first":     policyYAML + "---\n" + hpaYAML,
		"v2beta2":          strings.Replace(clean, "autoscaling/v2", "autoscaling/v2beta2", 1),
		"status":           hpaYAML + "status: {currentMetrics: null, fromTheFuture: 1}\n---\n" + policyYAML,
		"JSON List":        list,
		"YAML List":        string(must(yaml.JSONToYAML([]byte(list)))),
		"JSON stream":      hpaJSON + "\n" + policyJSON,
		"JSON array":       "[\n\t" + hpaJSON + ",\n\t" + policyJSON + "]",
		"JSON documents":   hpaJSON + "\n--- " + policyJSON,
		"anchors": strings.NewReplacer("  name: web\n  namespace: shop\nspec:\n  scale", "  name: &app web\n  namespace: shop\nspec:\n  scale",
			"name: web}", "name: *app}", "  minReplicas: 2\n", "  <<: {minReplicas: 2, maxReplicas: 3}\n").Replace(clean),
		"other objects": clean + "---\nkind: PrometheusRule\nspec: {summary: '{{ .Labels.pod }}'}\n---\napiVersion: other.io/v1\nkind: ScalingPolicy\n---\nplain text\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := readPair(t, text)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("error %v\n%s", err, diff)
			}
		})
	}
}

func TestOlderVersionsConvert(t *testing.T) {
	const metrics = `[{"type":"Pods","pods":{"metricName":"rps","targetAverageValue":"10"}},
      {"type":"External","external":{"metricName":"lag","metricSelector":{"matchLabels":{"q":"a"}},"targetValue":"5"}},
      {"type":"Object","object":{"target":{"kind":"Ingress","name":"web"},"metricName":"hits","targetValue":"0","averageValue":"2k"}},
      {"type":"ContainerResource","containerResource":{"name":"memory","container":"app","targetAverageValue":"1Gi"}}`
	const head = "kind: HorizontalPodAutoscaler\nmetadata:\n  name: web\n  annotations:\n" +
		`    autoscaling.alpha.kubernetes.io/behavior: '{"ScaleUp":null,"ScaleDown":{"StabilizationWindowSeconds":60}}'` + "\n"
	var want autoscalingv2.HorizontalPodAutoscalerSpec
	if err := yaml.UnmarshalStrict([]byte(`
maxReplicas: 9
behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
metrics:
- {type: Pods, pods: {metric: {name: rps}, target: {type: AverageValue, averageValue: "10"}}}
- {type: External, external: {metric: {name: lag, selector: {matchLabels: {q: a}}}, target: {type: Value, value: "5"}}}
- {type: Object, object: {describedObject: {kind: Ingress, name: web}, metric: {name: hits}, target: {type: AverageValue, averageValue: 2k}}}
- {type: ContainerResource, containerResource: {name: memory, container: app, target: {type: AverageValue, averageValue: 1Gi}}}
- {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 55}}}
`), &want); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"apiVersion: autoscaling/v1\n" + head + "    autoscaling.alpha.kubernetes.io/metrics: '" + metrics + "]'\nspec: {maxReplicas: 9, targetCPUUtilizationPercentage: 55}",
		"apiVersion: autoscaling/v2beta1\n" + head + "spec:\n  maxReplicas: 9\n  metrics: " + metrics + ", {type: Resource, resource: {name: cpu, targetAverageUtilization: 55}}]",
	} {
		got := must(readPair(t, text)).HPA
		if diff := cmp.Diff(want, got.Spec); diff != "" || len(got.Annotations) > 0 {
			t.Errorf("annotations %v\n%s", got.Annotations, diff)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	clean := cleanFile()
	with := func(from, to string) string { return strings.Replace(clean, from, to, 1) }
	hpaYAML, _, _ := strings.Cut(clean, "---\n")
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for want, text := range map[string]string{
		`line 25: ScalingPolicy "web": unknown field "spec.startupSecond"`: with("startupSeconds", "startupSecond"),
		`unknown field "spec.MinReplicas"`:                                 with("minReplicas", "MinReplicas"),
		`unknown field "spec.metrics[0].resource.namee"`:                   with("name: cpu", "namee: cpu"),
		"spec.maxReplicas: got string; want a whole":                       with("40", `"40"`),
		`duplicate field "spec.maxReplicas"`:                               with("minReplicas", "maxReplicas"),
		"saved as UTF-8":                                                   must(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(clean)),
		"not a text file in UTF-8":                                         must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(clean)),
		"limit of 10000 HPAs":                                              strings.Repeat("- kind: HorizontalPodAutoscaler\n", manifest.MaxHPAs+1),
		"spec.minReplicas is 2; want 0 to":                                 with("40", "1"),
		"spec.maxReplicas is missing":                                      with("  maxReplicas: 40\n", ""),
		"needs a target above 0":                                           with("60", "0"),
		`has type "Pods", and no source`:                                   with("type: Resource", "type: Pods"),
		`apiVersion is "autoscaling/v3"`:                                   with("autoscaling/v2", "autoscaling/v3"),
		"want foresail.dev/v1alpha1":                                       with("v1alpha1", "v1"),
		`set spec.hpa to "api"`:                                            with("name: web", "name: api"),
		"line 25 is indented with a tab":                                   with("  startupSeconds", "\tstartupSeconds"),
		"line 3 has a no-break space":                                      with("kind: H", "kind:\u00a0H"),
		"line 1 is a Markdown code fence":                                  "```yaml\n" + clean + "```",
		"line 25: not valid YAML":                                          with("45", "a: b"),
		"line 2: not valid JSON":                                           "{\n\"kind\": \"List\"",
		"holds 2 HPAs (web, api)":                                          hpaYAML + "---\n" + strings.ReplaceAll(hpaYAML, "web", "api"),
		"holds no HorizontalPodAutoscaler":                                 "",
		"not a text file":                                                  "PK\x03\x04\x00\x00",
		"larger than the limit of 32 MiB":                                  strings.Repeat("#", manifest.MaxBytes+1),
		"more than the limit of 1000000":                                   "[" + strings.Repeat("1,", manifest.MaxValues+1) + "]",
		"1000000 lines, commas, brackets":                                  strings.Repeat("- - - - [{a: []}]\n", manifest.MaxValues/7),
		"with aliases have more than":                                      "a: &a 1\nb: [*a" + strings.Repeat(",1", manifest.MaxAliasedNodes) + "]",
		"want cpu or memory":                                               with("name: cpu", "name: CPU"),
		"aliases expand to more than":                                      bomb,
		"line 1: nested deeper than the limit":                             "a: &a [*a]",
		"nested deeper than the limit of 100":                              strings.Repeat("[", 1e6),
		"deeper than the limit of 100 levels":                              strings.Repeat(`{"a":`, 1e6),
	} {
		if _, err := readPair(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}

func TestAFieldsErrorGivesItsLine(t *testing.T) {
	const form = "# first\n---\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec:\n  maxReplicas: 9\n" +
		"  metrics:\n  - type: Pods\n  - type: Pods\n"
	for _, last := range []string{"    pod: {}", "    type: Object", "  minReplicas: two"} {
		if _, err := readPair(t, form+last); err == nil || !strings.Contains(err.Error(), "line 11: ") {
			t.Errorf("%q: got error %v", last, err)
		}
	}
}

func TestHelmTemplatesAreRecognised(t *testing.T) {
	clean := cleanFile()
	for _, text := range []string{
		"{{- if .Values.autoscaling.enabled }}\n" + clean + "{{- end }}\n",
		strings.Replace(clean, "40", "{{ .Values.max }}", 1),
		strings.Replace(clean, "name: web", `name: "{{ .Release.Name }}"`, 1),
		strings.Replace(clean, "autoscaling/v2", `{{ include "hpa.version" . }}`, 1),
	} {
		if _, err := readPair(t, text); !errors.Is(err, manifest.ErrTemplate) {
			t.Errorf("got error %v for\n%s", err, text)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(cleanFile())
	f.Add(`{"kind":"HorizontalPodAutoscalerList","apiVersion":"autoscaling/v1","items":[{"metadata":{"name":"a"},"spec":{"maxReplicas":1}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := manifest.Read("fuzz", strings.NewReader(text))
		if err != nil {
			return
		}
		entries, err := file.Entries()
		if err != nil {
			return
		}
		manifest.Set(manifest.Ensure(entries[0].HPAObject.Edit(), "metadata", "labels"), "edited", manifest.String("yes"))
		edited := must(file.Text())
		again := must(must(manifest.Read("edited", strings.NewReader(edited))).Entries())
		if diff := cmp.Diff(entries[0].HPA.Spec, again[0].HPA.Spec); diff != "" || again[0].HPA.Labels["edited"] != "yes" {
			t.Errorf("the edit gave\n%s\n%s", edited, diff)
		}
	})
}
