package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxTypos is how many letters may differ for a field to be suggested.
const maxTypos = 3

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
	stated := *o.node
	stated.Content = slices.Clone(stated.Content)
	Delete(&stated, "status")
	if err := check(&stated, reflect.TypeOf(into), ""); err != nil && !o.file.checked {
		return o.fail(err)
	}
	if err := json.Unmarshal(JSON(&stated), into); err != nil {
		return o.fail(err)
	}
	return nil
}

// refuseTemplate finds the template actions that happen to be valid YAML: a bare one reads as a mapping used as a key.
func (o *Object) refuseTemplate() error {
	var found *yaml.Node
	walk(o.node, func(node *yaml.Node) {
		if found == nil && node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode {
			found = node
		}
	})
	for _, part := range []*yaml.Node{Get(o.node, "metadata", "name"), Get(o.node, "metadata", "namespace"), Get(o.node, "spec")} {
		if part != nil {
			walk(part, func(node *yaml.Node) {
				if found == nil && helmAction.MatchString(node.Value) {
					found = node
				}
			})
		}
	}
	if found != nil {
		return fmt.Errorf("%s: line %d: %w", o.file.Name, found.Line, ErrTemplate)
	}
	return nil
}

// check compares a node with the Go type that it will fill, so that an error can give the line and the field.
func check(node *yaml.Node, want reflect.Type, path string) error {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	node = resolve(node)
	_, decodesItself := reflect.New(want).Interface().(json.Unmarshaler)
	switch kind := want.Kind(); {
	case !decodesItself && node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		return checkMapping(node, want, path)
	case !decodesItself && node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		for i, item := range node.Content {
			if err := check(item, want.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return err
			}
		}
	case json.Unmarshal(JSON(node), reflect.New(want).Interface()) != nil:
		return fmt.Errorf("line %d: %s is %.60s; want %s", node.Line, path, string(JSON(node)), describe(want))
	}
	return nil
}

func checkMapping(node *yaml.Node, want reflect.Type, path string) error {
	fields := fieldsOf(want)
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, line := resolve(pair[0]).Value, pair[0].Line
		field := strings.TrimPrefix(path+"."+key, ".")
		if first, repeated := seen[key]; repeated {
			return fmt.Errorf("line %d: %s is already set on line %d", line, field, first)
		}
		seen[key] = line
		fieldType, known := fields[key]
		switch {
		case want.Kind() == reflect.Map:
			fieldType = want.Elem()
		case !known && (path == "metadata" || (path == "" && strings.HasPrefix(key, "x-"))):
			// Old servers wrote metadata that is gone from the API, and x- keys hold anchors.
			continue
		case !known:
			return fmt.Errorf("line %d: unknown field %q; %s", line, field, suggest(key, slices.Sorted(maps.Keys(fields))))
		}
		if err := check(pair[1], fieldType, field); err != nil {
			return err
		}
	}
	return nil
}

func fieldsOf(holder reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	if holder.Kind() != reflect.Struct {
		return fields
	}
	for field := range holder.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	return fields
}

func describe(want reflect.Type) string {
	switch want {
	case reflect.TypeFor[resource.Quantity]():
		return "a quantity such as 500m"
	case reflect.TypeFor[metav1.Duration]():
		return "a duration such as 2h30m"
	case reflect.TypeFor[metav1.Time]():
		return "a time such as 2026-01-05T09:00:00Z"
	}
	switch want.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string, in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number, with no quotes"
	default:
		return "a whole number, with no quotes"
	}
}

func suggest(key string, known []string) string {
	key = strings.ToLower(key[:min(len(key), 64)])
	typos := func(name string) int { return editDistance(key, strings.ToLower(name)) }
	closest := slices.MinFunc(known, func(a, b string) int { return typos(a) - typos(b) })
	if typos(closest) <= min(maxTypos, len(key)/2) {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "the fields here are " + strings.Join(known, ", ")
}

// editDistance is Levenshtein's.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
