package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits. A year of rows 15 s apart is 2.1 million rows and about 60 MiB.
const (
	maxBytes   = 128 << 20
	maxRows    = 3_000_000
	maxCells   = 12_000_000
	maxSeries  = 5000
	maxNesting = 32
	maxSpan    = 400 * 24 * time.Hour
)

// ReadFile reads the trace in a file.
func ReadFile(path string, options Options) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	trace, err := Read(file, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

// Read reads a trace, telling its format from its content.
func Read(in io.Reader, options Options) (*Trace, error) {
	r, err := newReader(options)
	if err != nil {
		return nil, err
	}
	text, err := readText(in)
	if err != nil {
		return nil, err
	}
	parse := r.readTable
	if jsonStart.MatchString(text) {
		parse = r.readJSON
	}
	all, err := parse(text)
	if err != nil {
		return nil, err
	}
	chosen, err := r.choose(all)
	if err != nil {
		return nil, err
	}
	return r.assemble(chosen)
}

// jsonStart does not match a title such as "[prod] requests" or a header such as {job="web"}.
var jsonStart = regexp.MustCompile(`^\s*(//.*\s+)*(\{\s*["}]|\[\s*[\[{\]])`)

// reader holds one reading's options and findings.
type reader struct {
	Options
	zone *time.Location
	// pointIsDecimal is true where the format makes 1.234 a fraction: in JSON, and between commas.
	pointIsDecimal bool
	notes          []string
	// skipped counts the rows left out, by cause.
	empty, invalid, repeated tally
}

// tally counts rows, and remembers the first.
type tally struct {
	count int
	first position
}

func (t *tally) add(at position) {
	t.count++
	if t.count == 1 {
		t.first = at
	}
}

func newReader(options Options) (*reader, error) {
	zone, err := time.LoadLocation(options.TimeZone)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--trace-time-zone %q is not an IANA name such as Europe/Paris", options.TimeZone)
	case options.Sum && options.Column != "":
		return nil, errors.New("use --trace-column or --trace-sum, not both")
	case options.Step != 0 && (options.Step < time.Millisecond || options.Step > maxSpan):
		return nil, fmt.Errorf("--trace-step is %s; want a duration such as 1m", options.Step)
	}
	return &reader{Options: options, zone: zone}, nil
}

func (r *reader) note(format string, arguments ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, arguments...))
}

// reject fails on a row that cannot be read, unless such rows are to be skipped.
func (r *reader) reject(at position, cause error) error {
	if r.SkipInvalid {
		r.invalid.add(at)
		return nil
	}
	return fmt.Errorf("%s: %w; correct it, or leave such rows out with --trace-skip-invalid", at, cause)
}

var fence = regexp.MustCompile("(?m)^```.*$")

// undecodable stands for a byte that is not UTF-8.
const undecodable = "\ufffd"

// readText decodes UTF-8, or UTF-16 with a byte order mark, and makes the line ends plain. Every line keeps its number.
func readText(in io.Reader) (string, error) {
	content, err := io.ReadAll(io.LimitReader(in, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(content) > maxBytes:
		return "", fmt.Errorf("it is over the limit of %d MiB; export a shorter time or a longer step", maxBytes>>20)
	case bytes.HasPrefix(content, []byte("PK\x03\x04")), bytes.HasPrefix(content, []byte("\xd0\xcf\x11\xe0")):
		return "", errors.New("it is a workbook or a zip archive; save the sheet as CSV")
	case bytes.HasPrefix(content, []byte("\x1f\x8b")):
		return "", errors.New("it is compressed; unpack it with gunzip")
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil || bytes.IndexByte(content, 0) >= 0 {
		return "", errors.New("it is not text; save it as CSV in UTF-8")
	}
	text := strings.TrimLeft(string(content), "\ufeff")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if strings.Contains(text, "```") {
		text = fence.ReplaceAllString(text, "")
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// quote shows a cell in a message, cut short if need be.
func quote(text string) string {
	const longest = 60
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	if strings.Contains(text, undecodable) {
		return fmt.Sprintf("%q (not UTF-8; save the file as UTF-8)", text)
	}
	return fmt.Sprintf("%q", text)
}
