package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// node is a JSON value that knows its line. Its methods accept nil, so a missing field reads as empty.
type node struct {
	line int
	// text is a scalar as written; items are an array's or an object's values, and keys the object's names.
	text  string
	items []*node
	keys  []string
}

func (n *node) field(name string) *node {
	if n != nil {
		for i, key := range n.keys {
			if key == name {
				return n.items[i]
			}
		}
	}
	return nil
}

func (n *node) list() []*node {
	if n == nil || n.keys != nil {
		return nil
	}
	return n.items
}

func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

type treeReader struct {
	decoder      *json.Decoder
	text         string
	offset, line int
}

// parseJSON reads each of the values in text: one for a document, or many for JSON Lines or pasted pages.
func parseJSON(text string) ([]*node, error) {
	if strings.Count(text, ",") > 2*maxRows {
		return nil, fmt.Errorf("it has over %d values, which is the limit; export a shorter time or fewer series", 2*maxRows)
	}
	t := &treeReader{decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	t.decoder.UseNumber()
	var documents []*node
	for strings.TrimSpace(text[t.offset:]) != "" {
		document, err := t.value(1)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON ends early; export it again")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", t.line, err)
		}
		if documents = append(documents, document); len(documents) > maxRows {
			return nil, fmt.Errorf("it has over %d rows, which is the limit", maxRows)
		}
	}
	return documents, nil
}

func (t *treeReader) token() (json.Token, error) {
	token, err := t.decoder.Token()
	offset := int(t.decoder.InputOffset())
	t.line += strings.Count(t.text[t.offset:offset], "\n")
	t.offset = offset
	return token, err
}

func (t *treeReader) value(depth int) (*node, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("the JSON is nested over %d deep, which is the limit", maxNesting)
	}
	token, err := t.token()
	if err != nil {
		return nil, err
	}
	n := &node{line: t.line}
	opening, nested := token.(json.Delim)
	if !nested {
		if token != nil {
			n.text = fmt.Sprint(token)
		}
		return n, nil
	}
	for t.decoder.More() {
		if opening == '{' {
			if err := t.key(n); err != nil {
				return nil, err
			}
		}
		item, err := t.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.items = append(n.items, item)
	}
	_, err = t.token()
	return n, err
}

func (t *treeReader) key(object *node) error {
	token, err := t.token()
	name, _ := token.(string)
	switch {
	case err != nil:
		return err
	case len(object.keys) == maxFields:
		return fmt.Errorf("an object has over %d fields, which is the limit", maxFields)
	case object.field(name) != nil:
		return fmt.Errorf("the field %s comes twice; keep one", quote(name))
	}
	object.keys = append(object.keys, name)
	return nil
}
