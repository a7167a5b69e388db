package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// document is one YAML document or JSON value, with its text, so that one which is not edited is written back as it was.
type document struct {
	// opening and closing are the marker lines round body, or the white space between JSON values.
	opening, body, closing string
	// root is nil for a document that holds only comments.
	root   *yaml.Node
	isJSON bool
	edited bool
	// unedited is root as the encoder wrote it before the first edit.
	unedited string
	layout   layout
}

var (
	startMarker  = regexp.MustCompile(`^---(\s|$)`)
	bareMarker   = regexp.MustCompile(`^(---|\.\.\.)(\s+(#.*)?)?\n?$`)
	contentLine  = regexp.MustCompile(`(?m)^([^\s#%]|[ \t]+[^\s#])`)
	helmAction   = regexp.MustCompile(`(?m)^[^#\n]*\{\{-?\s*(\.[A-Za-z]|/\*|\$\.|(if|end|range|with|include|template|define|toYaml|tpl|default)\b)`)
	lineInErrors = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// commonMistakes are causes of a syntax error that the parser's message would not reveal.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	message string
}{
	{regexp.MustCompile(`(?m)^ *\t\s*[^\s#]`), "is indented with a tab; YAML allows only spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{a0}`), "has a no-break space, as text copied from a web page does; replace it with a plain one"},
	{regexp.MustCompile("(?m)^```"), "is a Markdown code fence; remove it"},
}

func parseDocuments(text string) ([]*document, error) {
	if !looksLikeJSON.MatchString(text) {
		return parseYAML(text)
	}
	documents, jsonErr := parseJSON(text)
	if jsonErr == nil {
		return documents, nil
	}
	// YAML in flow style starts in the same way.
	documents, err := parseYAML(text)
	if err == nil || errors.Is(err, ErrTemplate) || errors.Is(err, errTooDeep) {
		return documents, err
	}
	return nil, jsonErr
}

func parseYAML(text string) ([]*document, error) {
	documents := splitYAML(text)
	line := 0
	for _, doc := range documents {
		line += strings.Count(doc.opening, "\n")
		if err := doc.parse(line); err != nil {
			return nil, err
		}
		line += strings.Count(doc.body, "\n") + strings.Count(doc.closing, "\n")
	}
	return documents, nil
}

// splitYAML cuts at the document markers, which YAML allows nowhere else at the start of a line.
func splitYAML(text string) []*document {
	documents := []*document{{}}
	start, end := 0, 0
	for line := range strings.Lines(text) {
		current := documents[len(documents)-1]
		mayMark := strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")
		switch bare := mayMark && bareMarker.MatchString(line); {
		case bare && line[0] == '.':
			current.body, current.closing = text[start:end], line
			documents, start = append(documents, &document{}), end+len(line)
		case bare:
			current.body = text[start:end]
			documents, start = append(documents, &document{opening: line}), end+len(line)
		case mayMark && startMarker.MatchString(line):
			current.body = text[start:end]
			documents, start = append(documents, &document{}), end
		}
		end += len(line)
	}
	documents[len(documents)-1].body = text[start:]
	return documents
}

// parse parses a document that has linesBefore lines of the file above it.
func (d *document) parse(linesBefore int) error {
	if !contentLine.MatchString(d.body) {
		return nil
	}
	source := d.body
	if d.isJSON {
		source = jsonAsYAML(source)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(source), &root); err != nil {
		return d.syntaxError(err, linesBefore)
	}
	if len(root.Content) > 0 {
		d.root = &root
		for node := range nodesIn(d.root) {
			node.Line += linesBefore
		}
	}
	return nil
}

func (d *document) syntaxError(cause error, linesBefore int) error {
	lineAt := func(offset int) int { return linesBefore + 1 + strings.Count(d.body[:offset], "\n") }
	if at := helmAction.FindStringIndex(d.body); at != nil {
		return fmt.Errorf("line %d: %w", lineAt(at[0]), ErrTemplate)
	}
	for _, mistake := range commonMistakes {
		if at := mistake.pattern.FindStringIndex(d.body); at != nil {
			return fmt.Errorf("line %d %s", lineAt(at[0]), mistake.message)
		}
	}
	if strings.Contains(cause.Error(), "exceeded max depth") {
		return errTooDeep
	}
	line, message := 1, cause.Error()
	if match := lineInErrors.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	return fmt.Errorf("line %d: not valid YAML: %s", linesBefore+line, message)
}
