package manifest_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestAFolderPairsAnHPAWithThePolicyBesideIt(t *testing.T) {
	autoscaler, policy, _ := strings.Cut(cleanFile(), "---\n")
	folder := must(manifest.ReadFolder(folderOf(t, map[string]string{
		"a/hpa.yml": autoscaler, "a/policy.yaml": policy, "b/HPA.YAML": autoscaler,
		".git/hpa.yaml": autoscaler, "README.md": autoscaler, "values.yaml": "not: [valid",
	})))
	if len(folder.Files) != 2 || len(folder.Refused) > 0 {
		t.Fatalf("got %d files, and refused %v", len(folder.Files), folder.Refused)
	}
	if a, b := must(folder.Files[0].Entries())[0], must(folder.Files[1].Entries())[0]; a.Policy == nil || b.Policy != nil {
		t.Errorf("a has policy %v, and b has %v", a.Policy, b.Policy)
	}
}

func TestAFolderHasTheLimitsOfOneFile(t *testing.T) {
	half := cleanFile() + "---\n" + strings.Repeat("\n", manifest.MaxValues/2)
	if _, err := manifest.ReadFolder(folderOf(t, map[string]string{"a.yaml": half, "b.yaml": half})); err == nil || !strings.Contains(err.Error(), "more than the limit") {
		t.Errorf("got error %v", err)
	}
}

func TestPatchesAreKnownByTheirKustomizationOrTheirGaps(t *testing.T) {
	const partial = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: {minReplicas: 3}\n"
	root := folderOf(t, map[string]string{
		"eu/kustomization.yaml": "resources: [../common, ingress.yaml, whole.yaml]\npatches: [{path: ./patches/hpa.yaml}, {patch: '[]'}]\n",
		"eu/patches/hpa.yaml":   cleanFile(), "eu/whole.yaml": cleanFile(),
		"us/kustomization.yml": "bases: [../old]\npatchesStrategicMerge: [hpa.yaml]\n", "us/hpa.yaml": partial,
		"loose.yaml": partial,
	})
	for name, want := range map[string]string{"eu/patches/hpa.yaml": "its base, ../common, or", "us/hpa.yaml": "its base, ../old,", "loose.yaml": "no spec.scaleTargetRef"} {
		if err := must(manifest.ReadFile(filepath.Join(root, name))).RefusePatch(); !errors.Is(err, manifest.ErrPatch) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", name, err, want)
		}
	}
	if whole := must(manifest.ReadFile(filepath.Join(root, "eu/whole.yaml"))); whole.RefusePatch() != nil || !whole.IsKustomized() {
		t.Errorf("a resource was taken for a patch, or for no part of the kustomization: %v", whole.RefusePatch())
	}
}
