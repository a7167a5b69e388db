package manifest

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// textForm is how a file was saved, so that it can be saved that way again.
type textForm struct {
	encoding encoding.Encoding
	marked   bool
	newline  string
}

// decodeText returns UTF-8 with no byte order mark and a line feed at the end of each line.
func decodeText(data []byte) (string, textForm, error) {
	form := textForm{encoding: encodingOf(data), newline: "\n"}
	decoded, err := form.encoding.NewDecoder().Bytes(data)
	if err != nil || bytes.IndexByte(decoded, 0) >= 0 {
		return "", form, errors.New("not a text file; want YAML or JSON")
	}
	var text string
	text, form.marked = strings.CutPrefix(string(decoded), byteOrderMark)
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		form.newline = "\r\n"
	}
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	// Files that were joined with cat keep their own marks, and DOS tools end a file with Ctrl-Z.
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
	return strings.TrimSuffix(text, "\x1a"), form, nil
}

// encodingOf goes by the byte order mark or, as a manifest starts with ASCII, by where the zero bytes are.
func encodingOf(data []byte) encoding.Encoding {
	head := string(data[:min(len(data), 4)]) + "...."
	switch {
	case head[:2] == "\x00\x00":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case head[2:4] == "\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head[:2] == "\xfe\xff" || head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case head[:2] == "\xff\xfe" || head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
		return encoding.Nop
	}
	return charmap.Windows1252
}

func (f textForm) encode(text string) ([]byte, error) {
	if f.marked {
		text = byteOrderMark + text
	}
	return f.encoding.NewEncoder().Bytes([]byte(text))
}
