package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Old servers wrote metadata that is gone from the API, and x- keys hold anchors.
var harmlessField = regexp.MustCompile(`^unknown field "(metadata\.[^.]*|x-.*)"$`)

var typeNames = map[reflect.Kind]string{
	reflect.Struct: "a mapping", reflect.Map: "a mapping", reflect.Slice: "a list", reflect.String: "a string, in quotes", reflect.Bool: "true or false",
	reflect.Float64: "a number, with no quotes", reflect.Int32: "a whole number, with no quotes", reflect.Int64: "a whole number, with no quotes",
}

// Decode fills into from the object, and ignores fields that into lacks.
func (o *Object) Decode(into any) error {
	if err := json.Unmarshal(JSON(o.node), into); err != nil {
		return o.fail(err)
	}
	return nil
}

// decodeStrictly is Decode for the kinds that decide how a workload scales, where a misspelt field must not pass.
// The status is left out, since each version has its own and no file's is current.
func (o *Object) decodeStrictly(into any) error {
	isHarmless := func(err error) bool {
		return o.file.fromServer || harmlessField.MatchString(err.Error()) || (o.Kind == KindScaledObject && unreadKEDAField.MatchString(err.Error()))
	}
	withoutStatus := &yaml.Node{Kind: yaml.MappingNode, Content: slices.Clone(o.node.Content)}
	if err := kyaml.NewRNode(withoutStatus).PipeE(kyaml.Clear("status")); err != nil {
		return o.fail(err)
	}
	fieldErrors, err := strictjson.UnmarshalStrict(JSON(withoutStatus), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && typeNames[wrong.Type.Kind()] != "" {
		return o.failAt(wrong.Field, fmt.Errorf("%s: got %s; want %s", wrong.Field, wrong.Value, typeNames[wrong.Type.Kind()]))
	}
	if err != nil {
		return o.fail(err)
	}
	for _, err := range fieldErrors {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok && !isHarmless(err) {
			return o.failAt(field.FieldPath(), err)
		}
	}
	return nil
}

// failAt gives the line of a field such as spec.metrics[0].type, or of as much of that path as can be followed.
func (o *Object) failAt(path string, err error) error {
	node, line := o.node, o.node.Line
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		parent := node
		for i, child := range parent.Content {
			switch {
			case parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == step:
				node, line = child, child.Line
			case parent.Kind == yaml.MappingNode && i%2 == 0 && child.Value == step:
				node, line = parent.Content[i+1], child.Line
			}
		}
	}
	return fmt.Errorf("%s: line %d: %s %q: %w", o.file.Name, line, o.Kind, o.Name, err)
}

// refuseEmbedded finds an HPA inside another object, such as an OpenShift Template.
func (f *File) refuseEmbedded() error {
	for _, object := range f.Objects {
		inner := find(object.node, func(node *yaml.Node) bool {
			if node.Kind != yaml.MappingNode || node == object.node {
				return false
			}
			kind := Get(node, "kind")
			return kind != nil && (kind.Value == KindHPA || kind.Value == KindScaledObject) && Get(node, "spec") != nil
		})
		switch {
		case inner == nil:
		case object.Kind == "Template":
			return fmt.Errorf("%s: line %d: %w, an OpenShift Template; render the template first, with `oc process --local -o yaml -f FILE`", f.Name, inner.Line, ErrEmbedded)
		default:
			return fmt.Errorf("%s: line %d: %w, %s %q; render it first, or name the HPA in the cluster", f.Name, inner.Line, ErrEmbedded, object.Kind, object.Name)
		}
	}
	return nil
}

// refuseTemplate finds the template actions that happen to be valid YAML: a bare one reads as a mapping used as a key.
func (o *Object) refuseTemplate() error {
	found := find(o.node, func(node *yaml.Node) bool {
		return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
	})
	for _, part := range []*yaml.Node{Get(o.node, "metadata", "name"), Get(o.node, "metadata", "namespace"), Get(o.node, "spec")} {
		if found == nil && part != nil {
			found = find(part, func(node *yaml.Node) bool { return helmAction.MatchString(node.Value) })
		}
	}
	if found != nil {
		return fmt.Errorf("%s: line %d: %w", o.file.Name, found.Line, ErrTemplate)
	}
	return nil
}
