// Package recording reads a function's recorded invocations from a CSV file or a log, for the tuner to replay.
package recording

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

// mostMemoryMB is far above any function's, so a size past it is in the wrong unit.
const mostMemoryMB = 1 << 20

// File is the recordings in a CSV file, by function.
type File struct {
	path       string
	recordings map[string]replay.Recording
}

// ReadFile reads one invocation a row. decimal may be empty unless the file's numbers leave their decimal mark open.
func ReadFile(path string, decimal trace.Decimal) (*File, error) {
	sheet, err := trace.ReadSheet(path)
	if err != nil {
		return nil, err
	}
	r := reader{decimal: decimal, unnamed: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), recordings: map[string]replay.Recording{}}
	if err := r.read(sheet); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !r.saysOutcomes {
		for name, recording := range r.recordings {
			inferFailures(&recording)
			r.recordings[name] = recording
		}
	}
	return &File{path: path, recordings: r.recordings}, nil
}

// Functions lists the recorded functions in order.
func (f *File) Functions() []string { return slices.Sorted(maps.Keys(f.recordings)) }

// Recording returns a function's invocations. The name may be empty if the file has only one.
func (f *File) Recording(name string) (replay.Recording, error) {
	functions := f.Functions()
	if name == "" && len(functions) == 1 {
		name = functions[0]
	}
	if recording, found := f.recordings[name]; found {
		return recording, nil
	}
	listed := tune.Brief(strings.Join(functions, ", "))
	if name == "" {
		return replay.Recording{}, fmt.Errorf("%s has %d functions; pass --function with one of: %s", f.path, len(functions), listed)
	}
	return replay.Recording{}, fmt.Errorf("%s has no function %q; it has: %s", f.path, name, listed)
}

type reader struct {
	layout  layout
	header  trace.Row
	decimal trace.Decimal
	// unnamed is the function's name in a file with no column for it.
	unnamed    string
	recordings map[string]replay.Recording
	// saysOutcomes is true of a file that tells failed runs from the rest.
	saysOutcomes bool
}

func (r *reader) read(sheet *trace.Sheet) error {
	layout, at, headerErr := findHeader(sheet.Rows)
	if headerErr != nil {
		if err := r.readReports(sheet); err != nil || len(r.recordings) > 0 {
			return err
		}
		return headerErr
	}
	r.layout, r.header, sheet.Rows = layout, sheet.Rows[at], sheet.Rows[at+1:]
	_, r.saysOutcomes = layout[status]
	if err := r.settleDecimal(sheet); err != nil {
		return err
	}
	for _, row := range withoutTotals(sheet.Rows) {
		if r.isAside(row) {
			continue
		}
		name, size, invocation, err := r.readRow(row)
		if err != nil {
			return fmt.Errorf("line %d: %w", row.Line, err)
		}
		r.add(name, size, invocation)
	}
	if len(r.recordings) == 0 {
		return errors.New("it has no invocations under its header")
	}
	return nil
}

func (r *reader) add(name string, memoryMB int, invocation tune.Invocation) {
	if r.recordings[name].BySize == nil {
		r.recordings[name] = replay.Recording{Function: name, BySize: map[int][]tune.Invocation{}}
	}
	r.recordings[name].BySize[memoryMB] = append(r.recordings[name].BySize[memoryMB], invocation)
}

func (r *reader) settleDecimal(sheet *trace.Sheet) (err error) {
	if r.decimal != "" {
		return nil
	}
	var numeric []int
	for _, f := range []field{memory, duration, used, initTime} {
		if at, found := r.layout[f]; found {
			numeric = append(numeric, at.index)
		}
	}
	r.decimal, err = sheet.Decimal(numeric...)
	if err != nil {
		return fmt.Errorf("%w; name the mark with --replay-decimal point or --replay-decimal comma", err)
	}
	return nil
}

// withoutTotals drops a spreadsheet's rows of totals. A label that repeats is a function that happens to have that name.
func withoutTotals(rows []trace.Row) []trace.Row {
	counts := map[string]int{}
	for _, row := range rows {
		counts[row.Cells[0]]++
	}
	return slices.DeleteFunc(rows, func(row trace.Row) bool {
		return counts[row.Cells[0]] == 1 && slices.Contains([]string{"total", "totals", "grandtotal", "sum", "average"}, letters(row.Cells[0]))
	})
}

// isAside is true of a repeated header, and of a line of prose under the table.
func (r *reader) isAside(row trace.Row) bool {
	if len(row.Cells) == 1 {
		return strings.Contains(row.Cells[0], " ") && !strings.ContainsAny(row.Cells[0], ",;\t|")
	}
	return slices.Equal(row.Cells[1:], r.header.Cells[1:])
}

func (r *reader) readRow(row trace.Row) (name string, memoryMB int, invocation tune.Invocation, err error) {
	if len(row.Cells) > len(r.header.Cells) {
		return "", 0, invocation, fmt.Errorf("it has %d cells under %d headings; quote a value that holds the separator", len(row.Cells), len(r.header.Cells))
	}
	numbers := map[field]float64{}
	for _, f := range []field{memory, duration, used, initTime} {
		numbers[f], err = r.number(row, f)
		if err != nil {
			return "", 0, invocation, fmt.Errorf("%s: %w", f, err)
		}
	}
	size := numbers[memory]
	if size < 1 || size > mostMemoryMB || math.Abs(size-math.Round(size)) > 1e-6 {
		return "", 0, invocation, fmt.Errorf("%s is %q; want a whole number of MB, or a unit in the heading", memory, r.layout.cell(row, memory))
	}
	invocation = tune.Invocation{
		DurationMs: numbers[duration], InitMs: numbers[initTime], Cold: numbers[initTime] > 0,
		UsedMB: int(math.Round(min(numbers[used], mostMemoryMB))),
	}
	invocation.Outcome, invocation.Detail = readStatus(r.layout.cell(row, status))
	if invocation.Outcome == tune.Succeeded && invocation.DurationMs == 0 {
		return "", 0, invocation, fmt.Errorf("it has no %s above 0; remove the row, or give its failure in a %s column", duration, status)
	}
	if _, named := r.layout[function]; named && r.layout.cell(row, function) == "" {
		return "", 0, invocation, fmt.Errorf("it has no %s", function)
	}
	return cmp.Or(r.layout.cell(row, function), r.unnamed), int(math.Round(size)), invocation, nil
}

// number is in ms or MB, and 0 for an empty cell.
func (r *reader) number(row trace.Row, f field) (float64, error) {
	text := r.layout.cell(row, f)
	if text == "" {
		return 0, nil
	}
	value, unit, err := trace.Quantity(text, r.decimal)
	if err != nil || unit == "" {
		return value * r.layout[f].scale, err
	}
	if scale := f.units()[strings.ToLower(unit)]; scale > 0 {
		return value * scale, nil
	}
	return 0, fmt.Errorf("%q is in an unknown unit; use ms or s, and MB or GB", tune.Brief(text))
}

func readStatus(text string) (tune.Outcome, string) {
	word := letters(text)
	switch {
	case slices.Contains([]string{"", "ok", "success", "succeeded", "false", "no", "0", "200"}, strings.ToLower(text)):
		return tune.Succeeded, ""
	case word == "oom" || word == "oomkilled" || strings.Contains(word, "outofmemory"):
		return tune.OutOfMemory, tune.Brief(text)
	case strings.Contains(word, "timeout") || strings.Contains(word, "timedout"):
		return tune.TimedOut, tune.Brief(text)
	default:
		return tune.Crashed, tune.Brief(text)
	}
}
