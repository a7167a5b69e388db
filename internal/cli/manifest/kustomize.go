package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// ErrPatch means that a file holds only changes to an HPA.
var ErrPatch = errors.New("this is a patch, not a whole HPA")

// kustomization is the fields of a kustomization.yaml that name files.
type kustomization struct {
	Resources             []string `json:"resources"`
	Bases                 []string `json:"bases"`
	PatchesStrategicMerge []string `json:"patchesStrategicMerge"`
	Patches               []struct {
		Path string `json:"path"`
	} `json:"patches"`
}

// kustomizationIn reads a folder's kustomization. It is empty if there is none that Kustomize could read.
func kustomizationIn(folder string) (found kustomization) {
	for _, name := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
		if text, err := os.ReadFile(filepath.Join(folder, name)); err == nil && yaml.Unmarshal(text, &found) == nil {
			return found
		}
	}
	return kustomization{}
}

// kustomizeRole is what a file is to the kustomization that lists it. The zero value means that none does.
type kustomizeRole struct {
	isResource, isPatch bool
	// folder holds the kustomization, and file is the file. Both paths are absolute.
	folder, file string
	// bases are the folders, and the remote bases, that the kustomization builds on.
	bases []string
}

// roleOf looks in the file's folder and in those above it, since Kustomize reads no file outside its own folder.
func roleOf(path string) kustomizeRole {
	path, err := filepath.Abs(path)
	for folder := filepath.Dir(path); err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		listed := kustomizationIn(folder)
		isFile := func(entry string) bool { return filepath.Join(folder, entry) == path }
		role := kustomizeRole{isResource: slices.ContainsFunc(listed.Resources, isFile), isPatch: slices.ContainsFunc(listed.PatchesStrategicMerge, isFile)}
		for _, patch := range listed.Patches {
			role.isPatch = role.isPatch || isFile(patch.Path)
		}
		if role.isResource || role.isPatch {
			role.folder, role.file = folder, path
			role.bases = slices.DeleteFunc(slices.Concat(listed.Bases, listed.Resources), hasManifestExtension)
			return role
		}
	}
	return kustomizeRole{}
}

// addResources adds all that the kustomization in a folder lists as a resource, and all that its bases do.
func addResources(resources map[string]bool, folder string) {
	listed := kustomizationIn(folder)
	for _, entry := range slices.Concat(listed.Bases, listed.Resources) {
		if path := filepath.Join(folder, entry); !resources[path] {
			resources[path] = true
			addResources(resources, path)
		}
	}
}

// patches is true if the file with this role is a patch that can apply to the other file.
func (r kustomizeRole) patches(other kustomizeRole) bool {
	resources := map[string]bool{}
	if r.isPatch {
		addResources(resources, r.folder)
	}
	// A component names no base, and may be applied to any.
	return resources[other.file] || (len(resources) == 0 && other.isResource)
}

// IsKustomized is true if a kustomization lists the file as a resource.
func (f *File) IsKustomized() bool { return f.role.isResource }

// RefusePatch fails for a file that a kustomization lists as a patch, or that has an HPA with no workload to scale.
func (f *File) RefusePatch() error {
	partial := slices.ContainsFunc(f.Autoscalers(), func(autoscaler *Object) bool {
		return Get(autoscaler.node, "spec", "scaleTargetRef") == nil && autoscaler.refuseTemplate() == nil
	})
	switch {
	case f.role.isPatch && len(f.role.bases) > 0:
		return fmt.Errorf("%s: %w; use the HPA in its base, %s, or see Kustomize in docs/gitops.md", f.Name, ErrPatch, strings.Join(f.role.bases, " or "))
	case f.role.isPatch:
		return fmt.Errorf("%s: %w; use the HPA in its base, or see Kustomize in docs/gitops.md", f.Name, ErrPatch)
	case partial:
		return fmt.Errorf("%s: %w, as it has no spec.scaleTargetRef; use the HPA in its base, or see Kustomize in docs/gitops.md", f.Name, ErrPatch)
	}
	return nil
}
