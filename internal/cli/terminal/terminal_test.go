package terminal_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/internal/cli/terminal"
)

func TestControlCharactersStayText(t *testing.T) {
	for text, want := range map[string]string{
		"a\x1b[2Jb":              `a\u001b[2Jb`,
		"\x1b]0;title\a":         `\u001b]0;title\u0007`,
		"failed\rok\b\x7f":       `failed\u000dok\u0008\u007f`,
		"\u009b31m":              `\u009b31m`,
		"a\tb\r\nc\n":            "a\tb\r\nc\n",
		"café 日本 שלום\u200f \\n": "café 日本 שלום\u200f \\n",
	} {
		var got strings.Builder
		if written, err := fmt.Fprint(terminal.Writer{Out: &got}, text); err != nil || written != len(text) || got.String() != want {
			t.Errorf("%q: wrote %d bytes as %q, %v", text, written, got.String(), err)
		}
	}
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	const want = "\x1b\x7f\\\u009b\r"
	var encoded strings.Builder
	if err := json.NewEncoder(terminal.Writer{Out: &encoded}).Encode(want); err != nil {
		t.Fatal(err)
	}
	var got string
	if err := json.Unmarshal([]byte(encoded.String()), &got); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}
