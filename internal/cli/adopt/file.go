package adopt

import (
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// File adopts the HPA of that name in a file, or every HPA if name is empty. It edits file.
func File(file *manifest.File, name string, options Options) (*Result, error) {
	entries, err := entriesOf(file, name)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	var policies []*manifest.Object
	for _, entry := range entries {
		work := adoption{options: options, entry: entry, pod: TemplateIn(file, entry.HPA), nameTaken: func(name string) bool {
			return slices.ContainsFunc(file.Objects, func(other *manifest.Object) bool {
				return other.Name == name && other.Kind == manifest.KindPolicy && other.Namespace == entry.HPA.Namespace
			})
		}}
		if err := work.run(); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		result.HPAs = append(result.HPAs, work.Change)
		policies = append(policies, work.policy)
	}
	if options.Shadow {
		result.Manifest, err = textOf(policies...)
		return result, err
	}
	return result, result.setManifest(file)
}

// ReleaseFile restores the HPA of that name in a file, or every HPA if name is empty. It edits file.
func ReleaseFile(file *manifest.File, name string) (*Result, error) {
	return editEach(file, name, func(change *Change, entry manifest.Entry) error {
		saved, err := change.release(entry, false)
		if saved == nil {
			return err
		}
		return change.dropPolicy(entry, saved)
	})
}

// ConvertFile rewrites HPAs as autoscaling/v2, and changes nothing about how they scale. It edits file.
func ConvertFile(file *manifest.File, name string) (*Result, error) {
	return editEach(file, name, func(change *Change, entry manifest.Entry) error {
		change.Namespace, change.Name, change.Outcome = entry.HPA.Namespace, entry.HPA.Name, Unchanged
		if entry.HPAObject.APIVersion != manifest.V2 {
			tidy(entry.HPAObject.Edit())
			upgrade(entry.HPAObject.Edit(), &entry.HPA.Spec)
			change.Outcome = Converted
		}
		return nil
	})
}

func editEach(file *manifest.File, name string, edit func(*Change, manifest.Entry) error) (*Result, error) {
	entries, err := entriesOf(file, name)
	if err != nil {
		return nil, err
	}
	result := &Result{HPAs: make([]Change, len(entries))}
	for i, entry := range entries {
		if err := edit(&result.HPAs[i], entry); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return result, result.setManifest(file)
}

func (r *Result) setManifest(file *manifest.File) (err error) {
	if r.Count(LeftToOwner) < len(r.HPAs) {
		r.Manifest, err = file.Text()
	}
	return err
}

func entriesOf(file *manifest.File, name string) ([]manifest.Entry, error) {
	entries, err := file.Entries()
	if scaled := file.OfKind(kedaKind); len(scaled) > 0 && len(file.OfKind(manifest.KindHPA)) == 0 {
		return nil, fmt.Errorf("%w; KEDA makes one from its ScaledObject, and `foresail adopt hpa/keda-hpa-%s` prints the trigger to add", err, scaled[0].Name)
	}
	if err != nil || name == "" {
		return entries, err
	}
	entries = slices.DeleteFunc(entries, func(entry manifest.Entry) bool { return entry.HPA.Name != name })
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no HPA named %q", file.Name, name)
	}
	return entries, nil
}

// workload is the part that Deployments, StatefulSets, Rollouts and most other scalable kinds share.
type workload struct {
	Spec struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// TemplateIn finds the pod template of an HPA's workload; nil if the file has none that can be read.
func TemplateIn(file *manifest.File, autoscaler *autoscalingv2.HorizontalPodAutoscaler) *corev1.PodTemplateSpec {
	target := autoscaler.Spec.ScaleTargetRef
	for _, object := range file.Objects {
		if object.Name != target.Name || object.Kind != target.Kind || !object.InNamespace(autoscaler.Namespace) {
			continue
		}
		var found workload
		if object.Decode(&found) == nil {
			return &found.Spec.Template
		}
	}
	return nil
}
