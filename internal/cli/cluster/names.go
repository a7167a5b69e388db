package cluster

import (
	"slices"
	"strings"
)

// SplitName reads kubectl's KIND/NAME. The kind comes back in lower case with no group, and is empty for a bare name.
func SplitName(argument string) (kind, name string) {
	kind, name, hasKind := strings.Cut(argument, "/")
	if !hasKind {
		return "", argument
	}
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	return kind, name
}

// IsScaledObjectKind is true of the ways in which kubectl spells a ScaledObject's kind.
func IsScaledObjectKind(kind string) bool {
	return slices.Contains([]string{"so", "scaledobject", "scaledobjects"}, kind)
}

// IsHPAKind is true of the ways in which kubectl spells an HPA's kind.
func IsHPAKind(kind string) bool {
	return slices.Contains([]string{"hpa", "horizontalpodautoscaler", "horizontalpodautoscalers"}, kind)
}
