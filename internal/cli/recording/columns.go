package recording

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/foresail-dev/foresail/internal/cli/trace"
)

// field is something that a recording's column can hold.
type field string

const (
	function field = "Function"
	memory   field = "Memory Size"
	duration field = "Duration"
	used     field = "Max Memory Used"
	initTime field = "Init Duration"
	status   field = "Status"
)

// names are the headings of each field, in lower case and without spaces, punctuation or a unit.
var names = map[field][]string{
	function: {"function", "functionname", "name", "log", "loggroup", "loggroupname"},
	memory:   {"memorysize", "memory", "size"},
	duration: {"duration", "executiontime"},
	used:     {"maxmemoryused", "memoryused", "maxmemory"},
	initTime: {"initduration", "init"},
	status:   {"status", "error", "errortype", "outcome"},
}

// units scale to ms and MB. Lambda's MB is 2^20 bytes, but Logs Insights reports each as a million.
var (
	timeUnits = map[string]float64{"ms": 1, "millis": 1, "milliseconds": 1, "s": 1000, "sec": 1000, "seconds": 1000}
	sizeUnits = map[string]float64{"mb": 1, "mib": 1, "gb": 1024, "gib": 1024, "bytes": 1e-6}
)

func (f field) units() map[string]float64 {
	switch f {
	case duration, initTime:
		return timeUnits
	case memory, used:
		return sizeUnits
	default:
		return nil
	}
}

// column is where a field is, and the scale of its bare numbers.
type column struct {
	index int
	scale float64
}

type layout map[field]column

func (l layout) cell(row trace.Row, f field) string {
	if at, found := l[f]; found {
		return row.Value(at.index)
	}
	return ""
}

var bracketed = regexp.MustCompile(`\s*[(\[](.*)[)\]]$`)

// recognise reads a heading such as "Duration", "duration_ms", "Memory Size (GB)" or "@maxMemoryUsed".
func recognise(heading string) (f field, scale float64, err error) {
	for f, spellings := range names {
		for _, name := range spellings {
			unit, found := strings.CutPrefix(letters(heading), name)
			if unit == "" && f.units()["bytes"] > 0 && strings.HasPrefix(heading, "@") {
				unit = "bytes"
			}
			switch {
			case !found:
			case unit == "":
				return f, 1, nil
			case f.units()[unit] > 0:
				return f, f.units()[unit], nil
			case f.units() != nil && letters(bracketed.ReplaceAllString(heading, "")) == name:
				return "", 0, fmt.Errorf("the column %q is in an unknown unit; use ms or s, and MB or GB", heading)
			}
		}
	}
	return "", 0, nil
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

var errNoHeader = fmt.Errorf("no header row names the columns %q and %q, and no line is one of Lambda's REPORT lines", memory, duration)

// findHeader returns the layout and the index of the first row that names a size and a duration.
func findHeader(rows []trace.Row) (layout, int, error) {
	// A title block is never longer than this.
	const mostTitleRows = 50
	for i, row := range rows[:min(len(rows), mostTitleRows)] {
		found, err := readHeader(row)
		if err != nil {
			return nil, 0, fmt.Errorf("line %d: %w", row.Line, err)
		}
		if found[memory].scale > 0 && found[duration].scale > 0 {
			return found, i, nil
		}
	}
	return nil, 0, errNoHeader
}

func readHeader(row trace.Row) (layout, error) {
	found, ranks := layout{}, map[field]int{}
	for index, heading := range row.Cells {
		f, scale, err := recognise(heading)
		if err != nil {
			return nil, err
		}
		if f == "" {
			continue
		}
		// "Memory Size" wins over "Size", but of two equally good headings neither can be chosen.
		rank := slices.IndexFunc(names[f], func(name string) bool { return strings.HasPrefix(letters(heading), name) })
		earlier, repeated := found[f]
		if repeated && rank == ranks[f] {
			return nil, fmt.Errorf("both %q and %q could be the %s; remove one", row.Cells[earlier.index], heading, f)
		}
		if !repeated || rank < ranks[f] {
			found[f], ranks[f] = column{index: index, scale: scale}, rank
		}
	}
	return found, nil
}
