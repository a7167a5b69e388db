package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

var looksLikeJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// jsonReader builds YAML nodes from JSON. The YAML parser refuses some JSON, such as surrogate pairs and streams.
type jsonReader struct {
	*json.Decoder
	text string
	// line is the number of the line that holds the byte at counted.
	line, counted int
}

func newJSONReader(text string) *jsonReader {
	reader := &jsonReader{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	reader.UseNumber()
	return reader
}

// parseJSON reads one JSON value or several in a row.
func parseJSON(text string) ([]*document, error) {
	if !looksLikeJSON.MatchString(text) {
		return nil, errors.New("not JSON")
	}
	reader := newJSONReader(text)
	var documents []*document
	for start := 0; strings.TrimSpace(text[start:]) != ""; start = int(reader.InputOffset()) {
		node, err := reader.value(0)
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: not valid JSON: %w", reader.currentLine(), err)
		}
		spaced := text[start:reader.InputOffset()]
		body := strings.TrimSpace(spaced)
		root := &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{node}}
		documents = append(documents, &document{opening: strings.TrimSuffix(spaced, body), body: body, root: root, isJSON: true})
	}
	documents[len(documents)-1].closing = text[reader.InputOffset():]
	return documents, nil
}

func (r *jsonReader) currentLine() int {
	offset := int(r.InputOffset())
	r.line += strings.Count(r.text[r.counted:offset], "\n")
	r.counted = offset
	return r.line
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := r.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token), Line: r.currentLine()}
	switch token := token.(type) {
	case nil:
		node.Tag, node.Value = nullTag, "null"
	case string:
		// Kubernetes reads YAML 1.1, where a bare "no" or "on" is not a string.
		if node.Tag = stringTag; len(token) <= len("false") && kyaml.IsValueNonString(token) {
			node.Style = yaml.DoubleQuotedStyle
		}
	case json.Delim:
		node.Kind, node.Value = yaml.MappingNode, ""
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for r.More() {
			child, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.Token()
	}
	return node, err
}

// NodeOf turns a value into a node by way of its JSON encoding, which keeps the order of its fields.
func NodeOf(value any) (*yaml.Node, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return newJSONReader(string(encoded)).value(0)
}

// JSON encodes a node, with its keys in their order. A nil node gives nil.
func JSON(node *yaml.Node) json.RawMessage {
	if node == nil {
		return nil
	}
	var out bytes.Buffer
	writeJSON(&out, node)
	return out.Bytes()
}

func writeJSON(out *bytes.Buffer, node *yaml.Node) {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		out.WriteByte('{')
		for i := 0; i < len(node.Content); i += 2 {
			if i > 0 {
				out.WriteByte(',')
			}
			writeJSONString(out, resolve(node.Content[i]).Value)
			out.WriteByte(':')
			writeJSON(out, node.Content[i+1])
		}
		out.WriteByte('}')
	case yaml.SequenceNode:
		out.WriteByte('[')
		for i, item := range node.Content {
			if i > 0 {
				out.WriteByte(',')
			}
			writeJSON(out, item)
		}
		out.WriteByte(']')
	default:
		writeJSONScalar(out, node)
	}
}

func writeJSONScalar(out *bytes.Buffer, node *yaml.Node) {
	if tag := node.ShortTag(); tag != stringTag && tag != "!!timestamp" {
		var value any
		if node.Decode(&value) == nil {
			if encoded, err := json.Marshal(value); err == nil {
				out.Write(encoded)
				return
			}
		}
	}
	writeJSONString(out, node.Value)
}

func writeJSONString(out *bytes.Buffer, text string) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a buffer always takes it
	out.Truncate(out.Len() - len("\n"))
}
