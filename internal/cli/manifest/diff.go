package manifest

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// Diff is a unified diff of two texts; empty if they are the same.
func Diff(beforeName, before, afterName, after string) (string, error) {
	const contextLines = 3
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: diffLines(before), FromFile: beforeName, B: diffLines(after), ToFile: afterName, Context: contextLines,
	})
}

// diffLines marks a last line that has no end, as patch expects.
func diffLines(text string) []string {
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
	}
	return lines
}
