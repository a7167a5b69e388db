// Package terminal makes text fit to show: control characters stay text, and long lists are cut short.
package terminal

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// escapes are spelt as JSON and YAML spell them, so that output in those formats keeps its meaning.
var escapes = func() *strings.Replacer {
	pairs := []string{"\r\n", "\r\n"}
	for character := range rune(unicode.MaxLatin1) {
		if unicode.IsControl(character) && character != '\n' && character != '\t' {
			pairs = append(pairs, string(character), fmt.Sprintf(`\u%04x`, character))
		}
	}
	return strings.NewReplacer(pairs...)
}()

// Writer spells out control characters other than tabs and line ends. Names and messages come from files
// and clusters, and could otherwise recolour, retitle or overwrite the user's screen.
type Writer struct{ Out io.Writer }

func (w Writer) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.Out, escapes.Replace(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Behind is the terminal that out leads to, for the program's own escape sequences; nil if there is none.
func Behind(out io.Writer) *os.File {
	if escaping, wraps := out.(Writer); wraps {
		out = escaping.Out
	}
	if file, isFile := out.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// FirstFew lists the first names, and counts the rest.
func FirstFew(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

var word = regexp.MustCompile(`[\w.-]*\w`)

// WithoutNames blanks names and numbers in a message, so that messages with one cause compare equal.
func WithoutNames(message string, names ...string) string {
	return word.ReplaceAllStringFunc(message, func(found string) string {
		if slices.Contains(names, found) || strings.ContainsAny(found, "0123456789") {
			return ""
		}
		return found
	})
}
