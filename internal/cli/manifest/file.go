// Package manifest reads and edits Kubernetes manifests as people save them: YAML or JSON,
// in several documents or in Lists.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Limits on a file, well above real use.
const (
	// MaxBytes holds `kubectl get` output for over 5,000 HPAs. It also bounds what aliases may expand to.
	MaxBytes = 32 << 20
	// MaxValues bounds the parser's memory, which follows the number of values. They are counted by line ends and commas.
	MaxValues = 1_000_000
	// MaxHPAs bounds what adoption adds to a file in memory.
	MaxHPAs = 10_000
	// MaxDepth is over twice the nesting of the deepest CRD schemas.
	MaxDepth = 100
)

// The kinds that Foresail reads.
const (
	KindHPA    = "HorizontalPodAutoscaler"
	KindPolicy = "ScalingPolicy"
)

// ErrTemplate means that a file is a Helm template and not yet a manifest.
var ErrTemplate = errors.New("this is an unrendered Helm template, whose values are not known; render it with `helm template`")

// File is a manifest file.
type File struct {
	// Name is how messages refer to the file.
	Name string
	// Objects are in the order of the file, with each List replaced by its items.
	Objects []*Object

	documents []*document
	crlf      bool
	// undecodable says why the file must not be written back; nil if all its bytes were decoded.
	undecodable error
	// fromServer is true for objects from the API server, which may know fields that this build does not.
	fromServer bool
	// aliasBytes is how much the aliases have been expanded so far.
	aliasBytes int
}

// Object is one Kubernetes object in a File.
type Object struct {
	APIVersion, Kind, Namespace, Name string

	file     *File
	document *document
	node     *yaml.Node
	// list is the sequence that holds node, if it is an item of a List.
	list *yaml.Node
}

// ReadFile reads the file at path.
func ReadFile(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	if info, err := source.Stat(); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; name one file", path)
	}
	return Read(path, source)
}

// Read reads a file from source. name is how messages refer to it.
func Read(name string, source io.Reader) (*File, error) {
	data, err := io.ReadAll(io.LimitReader(source, MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxBytes>>20)
	}
	file := &File{Name: name}
	if err := file.parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

func (f *File) parse(data []byte) error {
	text, err := f.decodeText(data)
	if err != nil {
		return err
	}
	if countValues(text) > MaxValues {
		return fmt.Errorf("more than the limit of %d lines and commas", MaxValues)
	}
	f.documents, err = parseDocuments(text)
	if err != nil {
		return err
	}
	for _, doc := range f.documents {
		if doc.root == nil {
			continue
		}
		if err := f.checkExpansion(doc.root, 0, false); err != nil {
			return err
		}
		if err := expandAliases(doc.root); err != nil {
			return err
		}
		f.collect(Object{file: f, document: doc, node: doc.root.Content[0]})
	}
	if len(f.OfKind(KindHPA)) > MaxHPAs {
		return fmt.Errorf("more than the limit of %d HPAs", MaxHPAs)
	}
	return nil
}

func countValues(text string) int { return strings.Count(text, "\n") + strings.Count(text, ",") }

// collect adds an object, or the items of a List. found carries the type that a typed List gives its items.
func (f *File) collect(found Object) {
	items := found.node
	item := Object{file: f, document: found.document}
	if found.node.Kind != yaml.SequenceNode {
		found.identify()
		itemKind, isList := strings.CutSuffix(found.Kind, "List")
		items = Get(found.node, "items")
		if !isList || items == nil || items.Kind != yaml.SequenceNode {
			f.Objects = append(f.Objects, &found)
			return
		}
		item.APIVersion, item.Kind = found.APIVersion, itemKind
	}
	for _, node := range items.Content {
		if node.Kind == yaml.MappingNode {
			item.node, item.list = node, items
			f.collect(item)
		}
	}
}

func (o *Object) identify() {
	read := func(into *string, path ...string) {
		if node := Get(o.node, path...); node != nil && node.Tag != kyaml.NodeTagNull {
			*into = node.Value
		}
	}
	read(&o.APIVersion, "apiVersion")
	read(&o.Kind, "kind")
	read(&o.Namespace, "metadata", "namespace")
	read(&o.Name, "metadata", "name")
}

// OfKind lists the objects of one kind. Another project's kind of the same name as Foresail's is left out.
func (f *File) OfKind(kind string) []*Object {
	var found []*Object
	for _, object := range f.Objects {
		if object.Kind == kind && !object.isOfOtherGroup() {
			found = append(found, object)
		}
	}
	return found
}

func (o *Object) isOfOtherGroup() bool {
	group, _, _ := strings.Cut(o.APIVersion, "/")
	return o.Kind == KindPolicy && strings.Contains(group, ".") && !strings.Contains(group, "foresail")
}

// InNamespace is true if the object would land in namespace. An empty one, on either side, matches any.
func (o *Object) InNamespace(namespace string) bool {
	return o.Namespace == namespace || o.Namespace == "" || namespace == ""
}

func (o *Object) fail(err error) error {
	return fmt.Errorf("%s: %s %q: %w", o.file.Name, o.Kind, o.Name, err)
}
