package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// ofOurKinds finds the files that cannot be passed over in silence, even if they do not parse.
	ofOurKinds = regexp.MustCompile(`kind["']?\s*:\s*["']?(` + KindHPA + `|` + KindScaledObject + `|` + KindPolicy + `)`)
	// ofWorkloads finds the files that may hold a pod template.
	ofWorkloads = regexp.MustCompile(`containers["']?\s*:`)
)

// Folder is the manifests in a folder and in those below it.
type Folder struct {
	Name string
	// Files are those that hold whole HPAs, in the order of their paths.
	Files []*File
	// Refused are those that seem to hold an HPA or a policy, and cannot be used.
	Refused []Refusal

	// beside holds the objects of the files with no HPA.
	beside map[neighbour][]*Object
	// metricsPatches holds, for an HPA's name, the patches that replace its metrics. Their content is not kept.
	metricsPatches map[string][]*File
	// kept is the size of the files that stay in memory. Together they have the limits of one file.
	kept size
}

// neighbour is an object's folder, and its name or that of the HPA that it is for.
type neighbour struct{ folder, name string }

// Refusal is a file, and why it cannot be used.
type Refusal struct {
	Path string
	Err  error
}

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// ReadFolder reads the YAML and JSON files under a folder, except hidden ones. An HPA's policy and
// workload are looked for in its own file, and then in the files beside it that hold no HPA.
func ReadFolder(name string) (*Folder, error) {
	folder := &Folder{Name: name, beside: map[neighbour][]*Object{}, metricsPatches: map[string][]*File{}}
	err := fs.WalkDir(os.DirFS(name), ".", func(below string, entry fs.DirEntry, err error) error {
		path, hidden := filepath.Join(name, below), below != "." && strings.HasPrefix(filepath.Base(below), ".")
		switch {
		case err != nil:
			folder.Refused = append(folder.Refused, Refusal{path, err})
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && hasManifestExtension(path):
			return folder.read(path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	folder.Files = slices.DeleteFunc(folder.Files, func(file *File) bool {
		folder.link(file)
		_, err := file.Entries()
		if err != nil {
			folder.Refused = append(folder.Refused, Refusal{file.Name, err})
		}
		return err != nil
	})
	if len(folder.Files) == 0 && len(folder.Refused) == 0 {
		return nil, fmt.Errorf("%s holds no %s in a .yaml, .yml or .json file, and no %s", name, KindHPA, KindScaledObject)
	}
	return folder, nil
}

// read fails only if the folder as a whole is over a limit.
func (f *Folder) read(path string) error {
	file := &File{Name: path, path: path, size: f.kept}
	text, err := file.load()
	ours := ofOurKinds.MatchString(text)
	if err == nil && !ours && !ofWorkloads.MatchString(text) {
		return nil
	}
	if err == nil {
		err = file.parse(text)
	}
	_, unopened := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errOverLimit) && text != "":
		return fmt.Errorf("%s, read as far as %s: %w; name a folder inside it", f.Name, path, err)
	case err == nil:
		file.role = roleOf(path)
		f.add(file)
	case ours || unopened:
		f.Refused = append(f.Refused, Refusal{path, fmt.Errorf("%s: %w", path, err)})
	}
	return nil
}

func (f *Folder) add(file *File) {
	autoscalers, refusal := file.Autoscalers(), file.RefusePatch()
	switch {
	case refusal != nil && len(autoscalers) > 0:
		f.Refused = append(f.Refused, Refusal{file.Name, refusal})
		for _, patch := range autoscalers {
			if Get(patch.node, "spec", patch.MetricsKey()) != nil {
				f.metricsPatches[patch.Name] = append(f.metricsPatches[patch.Name], &File{Name: file.Name, role: file.role})
			}
		}
	case refusal != nil:
	case len(autoscalers) > 0:
		f.Files, f.kept = append(f.Files, file), file.size
	case file.refuseEmbedded() != nil:
		f.Refused = append(f.Refused, Refusal{file.Name, file.refuseEmbedded()})
	default:
		f.addNeighbours(file)
	}
}

// everyName stands for the name of an object that bears on all its neighbours. No object can have it.
const everyName = "/"

func (f *Folder) addNeighbours(file *File) {
	for _, object := range file.Objects {
		if object.Kind == kindLimitRange {
			key := neighbour{filepath.Dir(file.path), everyName}
			f.kept, f.beside[key] = file.size, append(f.beside[key], object)
		}
		if object.Kind != KindPolicy && Get(object.node, "spec", "template") == nil {
			continue
		}
		f.kept = file.size
		for _, name := range []string{object.Name, object.valueAt("spec", "hpa")} {
			key := neighbour{filepath.Dir(file.path), name}
			f.beside[key] = append(f.beside[key], object)
		}
	}
}

// link gives a file what the rest of the folder says about its HPAs.
func (f *Folder) link(file *File) {
	for _, autoscaler := range file.Autoscalers() {
		for _, patch := range f.metricsPatches[autoscaler.Name] {
			if patch.role.patches(file.role) {
				autoscaler.MetricsPatch = patch.Name
			}
		}
		for _, name := range []string{autoscaler.Name, autoscaler.hpaName(), autoscaler.valueAt("spec", "scaleTargetRef", "name"), everyName} {
			for _, object := range f.beside[neighbour{filepath.Dir(file.path), name}] {
				if name != "" && !slices.Contains(file.Beside, object) {
					file.Beside = append(file.Beside, object)
				}
			}
		}
	}
}
