package adopt

import (
	"fmt"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// File adopts the selected HPAs of a file. It edits file.
func File(file *manifest.File, selection cluster.Selection, options Options) (*Result, error) {
	if err := file.RefusePatch(); err != nil {
		return nil, err
	}
	entries, err := Entries(file, selection)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	var policies []*manifest.Object
	for _, entry := range entries {
		if patch := entry.HPAObject.MetricsPatch; patch != "" {
			return nil, skip{"MetricsPatched", fmt.Errorf("%s: %s replaces the %s of %s, and would drop Foresail's; see Kustomize in docs/gitops.md",
				file.Name, patch, entry.HPAObject.MetricsKey(), nameOf(entry))}
		}
		work := adoption{options: options, entry: entry, pod: TemplateIn(file, entry.HPA), nameTaken: func(name string) bool {
			return objectIn(file, func(other *manifest.Object) bool {
				return other.Name == name && other.Kind == manifest.KindPolicy && other.Namespace == entry.HPA.Namespace
			}) != nil
		}}
		if err := work.run(); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		if work.Outcome == Adopted && file.IsKustomized() {
			work.note("Kustomized", "an overlay that sets spec.%s would drop the new metric; if one does, see Kustomize in docs/gitops.md", entry.HPAObject.MetricsKey())
		}
		result.add(work.Change, entry)
		policies = append(policies, work.policy)
	}
	if options.Shadow {
		result.Manifest, err = textOf(policies...)
		return result, err
	}
	return result, result.setManifest(file)
}

// ReleaseFile restores the selected HPAs of a file. It edits file.
func ReleaseFile(file *manifest.File, selection cluster.Selection) (*Result, error) {
	return editEach(file, selection, func(change *Change, entry manifest.Entry) error {
		saved, err := change.release(entry, false)
		if saved == nil {
			return err
		}
		return change.dropPolicy(entry, saved)
	})
}

// ConvertFile rewrites HPAs as autoscaling/v2, and changes nothing about how they scale. It edits file.
func ConvertFile(file *manifest.File, selection cluster.Selection) (*Result, error) {
	return editEach(file, selection, func(change *Change, entry manifest.Entry) error {
		change.start(entry)
		if entry.Scaled == nil && entry.HPAObject.APIVersion != manifest.V2 {
			tidy(entry.HPAObject.Edit())
			upgrade(entry.HPAObject.Edit(), &entry.HPA.Spec)
			change.Outcome = Converted
		}
		return nil
	})
}

func editEach(file *manifest.File, selection cluster.Selection, edit func(*Change, manifest.Entry) error) (*Result, error) {
	entries, err := Entries(file, selection)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, entry := range entries {
		var change Change
		if err := edit(&change, entry); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		result.add(change, entry)
	}
	return result, result.setManifest(file)
}

// add records a change, and the files that it leaves to be saved.
func (r *Result) add(change Change, entry manifest.Entry) {
	r.HPAs = append(r.HPAs, change)
	if change.Outcome == Unchanged || change.Outcome == LeftToOwner {
		return
	}
	for _, object := range []*manifest.Object{entry.HPAObject, entry.PolicyObject} {
		if object != nil && !slices.Contains(r.Edited, object.File()) {
			r.Edited = append(r.Edited, object.File())
		}
	}
}

func (r *Result) setManifest(file *manifest.File) (err error) {
	if r.Count(LeftToOwner) < len(r.HPAs) {
		r.Manifest, err = file.Text()
	}
	return err
}

// Entries reads the selected HPAs of a file. It is an error if there are none, or if a name is not among them.
func Entries(file *manifest.File, selection cluster.Selection) ([]manifest.Entry, error) {
	entries, err := file.Entries()
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry manifest.Entry) bool { return !selection.Picks(entry.HPA) })
	return entries, checkFound(file.Name, selection, entries)
}

func checkFound(source string, selection cluster.Selection, found []manifest.Entry) error {
	for _, name := range selection.Names {
		holds := func(name string) bool {
			return slices.ContainsFunc(found, func(entry manifest.Entry) bool { return cluster.Selection{Names: []string{name}}.Picks(entry.HPA) })
		}
		switch scaled, isScaled := strings.CutPrefix(name, cluster.ScaledPrefix); {
		case holds(name):
		case isScaled:
			return fmt.Errorf("%s holds no ScaledObject named %q", source, scaled)
		default:
			return fmt.Errorf("%s holds no HPA named %q; for a ScaledObject, write %s%s", source, name, cluster.ScaledPrefix, name)
		}
	}
	if len(found) == 0 && selection.Labels != nil {
		return fmt.Errorf("%s holds no HPA with the labels %s", source, selection.Labels)
	}
	return nil
}

// nameOf is how kubectl names an entry's object.
func nameOf(entry manifest.Entry) string {
	if entry.Scaled != nil {
		return cluster.ScaledPrefix + entry.Scaled.Name
	}
	return "hpa/" + entry.HPA.Name
}

// objectIn finds the first match in a file, or else beside it; nil if there is none.
func objectIn(file *manifest.File, matches func(*manifest.Object) bool) *manifest.Object {
	for _, objects := range [][]*manifest.Object{file.Objects, file.Beside} {
		if at := slices.IndexFunc(objects, matches); at >= 0 {
			return objects[at]
		}
	}
	return nil
}

// workload is the part that Deployments, StatefulSets, Rollouts and most other scalable kinds share.
type workload struct {
	Spec struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// WorkloadIn finds an HPA's workload; nil if the file has none.
func WorkloadIn(file *manifest.File, autoscaler *autoscalingv2.HorizontalPodAutoscaler) *manifest.Object {
	target := autoscaler.Spec.ScaleTargetRef
	return objectIn(file, func(object *manifest.Object) bool {
		return target.Name != "" && object.Name == target.Name && object.Kind == target.Kind && object.InNamespace(autoscaler.Namespace)
	})
}

// TemplateIn finds the pod template of an HPA's workload; nil if the file has none that can be read.
func TemplateIn(file *manifest.File, autoscaler *autoscalingv2.HorizontalPodAutoscaler) *corev1.PodTemplateSpec {
	var found workload
	if object := WorkloadIn(file, autoscaler); object == nil || object.Decode(&found) != nil {
		return nil
	}
	return &found.Spec.Template
}
