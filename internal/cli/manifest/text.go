package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\ufeff"
	// replacement is what the decoder puts in place of bytes that it cannot decode.
	replacement = "\ufffd"
)

// markedEncodings are those that a byte order mark announces. A file is written back with the mark that it had.
var markedEncodings = map[string]encoding.Encoding{
	byteOrderMark: unicode.UTF8BOM,
	"\xff\xfe":    unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":    unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// decodeText reads UTF-8, or UTF-16 with a byte order mark, as kubectl does. Every line of the text ends in a line feed.
func (f *File) decodeText(data []byte) (string, error) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), string(data))
	if err != nil || strings.Contains(text, "\x00") {
		return "", errors.New("not a text file in UTF-8; want YAML or JSON, saved as UTF-8")
	}
	f.encoding = encoding.Nop
	for mark, marked := range markedEncodings {
		if bytes.HasPrefix(data, []byte(mark)) {
			f.encoding = marked
		}
	}
	f.crlf = 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	if strings.Count(text, replacement) > bytes.Count(data, []byte(replacement)) {
		line := 1 + strings.Count(text[:strings.Index(text, replacement)], "\n")
		f.undecodable = fmt.Errorf("%s: line %d is not valid UTF-8, and writing it back would change it; save the file as UTF-8", f.Name, line)
	}
	// Files that were joined with cat keep their own marks.
	return strings.ReplaceAll(text, "\n"+byteOrderMark, "\n"), nil
}
