package render

import (
	"fmt"
	"slices"
	"strings"
)

// lineWidth suits a usual terminal.
const lineWidth = 100

// Wrap breaks a paragraph between words. first starts its first line, and as many spaces the others.
func Wrap(first, paragraph string) string {
	var text strings.Builder
	line := first
	for _, word := range strings.Fields(paragraph) {
		if len(line) > len(first) && len(line)+len(word) > lineWidth {
			fmt.Fprintln(&text, strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(first))
		}
		line += word + " "
	}
	fmt.Fprintln(&text, strings.TrimRight(line, " "))
	return text.String()
}

// List writes items under a heading; nothing if there are none.
func List(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	text := "\n" + heading + "\n"
	for _, item := range items {
		text += Wrap("  - ", item)
	}
	return text
}

// Text writes the table for a terminal.
func (t *Table) Text() string {
	rows := [][]string{t.Header}
	for _, row := range t.Rows {
		rows = append(rows, row.Cells)
	}
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if i == 0 || slices.Contains(t.TextColumns, i) {
				line += fmt.Sprintf("%-*s  ", widths[i], cell)
			} else {
				line += fmt.Sprintf("%*s  ", widths[i], cell)
			}
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}
