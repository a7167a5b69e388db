package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag   = "!!null"
	stringTag = "!!str"
	mergeTag  = "!!merge"
	// nodeBytes is roughly what a node costs, so that aliases of empty values count towards the limit too.
	nodeBytes = 160
)

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

// Get follows keys down from a node. It returns nil if one is absent.
func Get(node *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		at := indexOf(node, key)
		if at < 0 {
			return nil
		}
		node = resolve(node.Content[at+1])
	}
	return node
}

// Set gives a key of a mapping its value. A key that is there keeps its place and its comments; a new one goes last.
func Set(mapping *yaml.Node, key string, value *yaml.Node) {
	at := indexOf(mapping, key)
	if at < 0 {
		if len(mapping.Content) == 0 {
			mapping.Style = 0
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: key}, value)
		return
	}
	old := mapping.Content[at+1]
	mapping.Content[at].FootComment = joinComments(commentsIn(old), mapping.Content[at].FootComment)
	if value.Kind == yaml.ScalarNode || len(value.Content) == 0 {
		value.LineComment += old.LineComment
	} else {
		mapping.Content[at].LineComment += old.LineComment
	}
	if value.Tag == stringTag && old.Tag == stringTag && value.Style == 0 {
		value.Style = old.Style
	}
	mapping.Content[at+1] = value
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
	if at := indexOf(mapping, from); at >= 0 {
		mapping.Content[at].Value = to
	}
}

// Delete removes keys from a mapping, which may be nil. Comments on lines of their own stay, as they may be about a neighbour.
func Delete(mapping *yaml.Node, keys ...string) {
	for _, key := range keys {
		if at := indexOf(mapping, key); at >= 0 {
			comments := commentsIn(mapping.Content[at : at+2]...)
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
}

func commentsIn(nodes ...*yaml.Node) (comments string) {
	for _, node := range nodes {
		walk(node, func(inner *yaml.Node) { comments = joinComments(comments, inner.HeadComment, inner.FootComment) })
	}
	return comments
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

func indexOf(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		if resolve(mapping.Content[i]).Value == key {
			return i
		}
	}
	return -1
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// expand replaces merge keys and aliases of collections by copies, so that an edit in one place changes no other.
// Aliases of scalars stay, because edits replace a scalar and never change it.
func (f *File) expand(node *yaml.Node, depth int) error {
	if depth > MaxDepth {
		return fmt.Errorf("line %d: %w", node.Line, errTooDeep)
	}
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			copied, err := f.copyOf(child.Alias, depth)
			if err != nil {
				return fmt.Errorf("line %d: %w", child.Line, err)
			}
			if copied.Kind != yaml.ScalarNode {
				node.Content[i] = copied
			}
		}
		if err := f.expand(node.Content[i], depth+1); err != nil {
			return err
		}
	}
	if node.Kind == yaml.MappingNode {
		merge(node)
	}
	return nil
}

func (f *File) copyOf(node *yaml.Node, depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	if f.aliasBytes += nodeBytes + len(resolve(node).Value); f.aliasBytes > MaxBytes {
		return nil, fmt.Errorf("aliases expand to more than the limit of %d MiB", MaxBytes>>20)
	}
	copied := *node
	copied.Anchor, copied.Content = "", make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if copied.Content[i], err = f.copyOf(child, depth+1); err != nil {
			return nil, err
		}
	}
	return &copied, nil
}

// merge applies a mapping's merge key. Its own keys win, and then those of the earliest source.
func merge(mapping *yaml.Node) {
	at := indexOf(mapping, "<<")
	if at < 0 || mapping.Content[at].Tag != mergeTag {
		return
	}
	sources := []*yaml.Node{mapping.Content[at+1]}
	if sources[0].Kind == yaml.SequenceNode {
		sources = sources[0].Content
	}
	taken := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		taken[mapping.Content[i].Value] = true
	}
	var merged []*yaml.Node
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if !taken[pair[0].Value] {
				taken[pair[0].Value], merged = true, append(merged, pair...)
			}
		}
	}
	mapping.Content = slices.Replace(mapping.Content, at, at+2, merged...)
}
