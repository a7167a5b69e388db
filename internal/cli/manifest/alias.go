package manifest

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// nodeBytes is roughly what a node costs, so that aliases of empty values count towards the limit too.
const nodeBytes = 160

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

// expandAliases replaces aliases and merge keys by copies, so that an edit in one place changes no other.
func (f *File) expandAliases(root *yaml.Node) error {
	// DeAnchor copies every mapping, which is slow in a long List.
	if find(root, func(node *yaml.Node) bool { return node.Kind == yaml.AliasNode || node.Tag == kyaml.MergeTag }) == nil {
		return nil
	}
	f.size.aliasedNodes += countNodes(root)
	if err := f.size.check(); err != nil {
		return err
	}
	return kyaml.NewRNode(root).DeAnchor()
}

// checkExpansion applies the limits to a node as expandAliases would leave it. kyaml has none, even for a cycle.
func (f *File) checkExpansion(node *yaml.Node, depth int, inAlias bool) error {
	if inAlias {
		f.size.aliasBytes += nodeBytes + len(node.Value)
	}
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("line %d: %w", node.Line, errTooDeep)
	case f.size.aliasBytes > MaxBytes:
		return f.size.check()
	case node.Kind == yaml.AliasNode:
		return f.checkExpansion(node.Alias, depth, true)
	}
	for _, child := range node.Content {
		if err := f.checkExpansion(child, depth+1, inAlias); err != nil {
			return err
		}
	}
	return nil
}
