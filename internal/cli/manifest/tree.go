package manifest

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// Get follows keys down from a node. It returns nil if one is absent.
func Get(node *yaml.Node, path ...string) *yaml.Node {
	// kyaml's error for a list holds the whole list, encoded.
	if node != nil && node.Kind == yaml.SequenceNode {
		return nil
	}
	found, _ := kyaml.NewRNode(node).Pipe(kyaml.Lookup(path...)) // it fails only at a node that has no keys
	return found.YNode()
}

// Set gives a key of a mapping its value. A key that is there keeps its place and its comments, which kyaml.SetField would drop.
func Set(mapping *yaml.Node, key string, value *yaml.Node) {
	field := kyaml.NewRNode(mapping).Field(key)
	if field == nil {
		if len(mapping.Content) == 0 {
			mapping.Style = 0
		}
		mapping.Content = append(mapping.Content, kyaml.NewStringRNode(key).YNode(), value)
		return
	}
	name, old := field.Key.YNode(), field.Value.YNode()
	name.FootComment = joinComments(commentsIn(old), name.FootComment)
	if len(value.Content) == 0 {
		value.LineComment += old.LineComment
	} else {
		name.LineComment += old.LineComment
	}
	if kyaml.IsYNodeString(value) && old.Tag == kyaml.NodeTagString && (value.Style == 0 || IsQuoted(old)) {
		value.Style = old.Style
	}
	field.Value.SetYNode(value)
}

// IsQuoted is true of a scalar that is written in quotes.
func IsQuoted(node *yaml.Node) bool {
	return node != nil && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// Ensure follows keys down from a mapping, and makes each mapping on the way that is absent or null.
func Ensure(mapping *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		if child := Get(mapping, key); child == nil || child.Kind != yaml.MappingNode {
			Set(mapping, key, &yaml.Node{Kind: yaml.MappingNode})
		}
		mapping = Get(mapping, key)
	}
	return mapping
}

// Rename changes a key of a mapping, if it is there.
func Rename(mapping *yaml.Node, from, to string) {
	if field := kyaml.NewRNode(mapping).Field(from); field != nil {
		field.Key.YNode().Value = to
	}
}

// Delete removes keys from a mapping, which may be nil. Comments on lines of their own stay, as they may be about a neighbour.
func Delete(mapping *yaml.Node, keys ...string) {
	for _, key := range keys {
		field := kyaml.NewRNode(mapping).Field(key)
		if field == nil {
			continue
		}
		at := slices.Index(mapping.Content, field.Key.YNode())
		comments := joinComments(commentsIn(field.Key.YNode()), commentsIn(field.Value.YNode()))
		mapping.Content = slices.Delete(mapping.Content, at, at+2)
		switch {
		case at < len(mapping.Content):
			mapping.Content[at].HeadComment = joinComments(comments, mapping.Content[at].HeadComment)
		case at > 0:
			mapping.Content[at-2].FootComment = joinComments(mapping.Content[at-2].FootComment, comments)
		default:
			mapping.FootComment = joinComments(mapping.FootComment, comments)
		}
	}
}

func commentsIn(root *yaml.Node) (comments string) {
	for node := range nodesIn(root) {
		comments = joinComments(comments, node.HeadComment, node.FootComment)
	}
	return comments
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

// find is the first node that matches, depth first; nil if none does.
func find(node *yaml.Node, matches func(*yaml.Node) bool) *yaml.Node {
	if matches(node) {
		return node
	}
	for _, child := range node.Content {
		if found := find(child, matches); found != nil {
			return found
		}
	}
	return nil
}

// nodesIn yields a node and all those below it, depth first.
func nodesIn(root *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) {
		find(root, func(node *yaml.Node) bool { return !yield(node) })
	}
}

func countNodes(root *yaml.Node) (count int) {
	for range nodesIn(root) {
		count++
	}
	return count
}
