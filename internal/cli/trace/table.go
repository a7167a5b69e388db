package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// table is a file's rows, sorted into headings and data.
type table struct {
	// headings are the rows above the data, and names the one among them that names the columns.
	headings []Row
	names    Row
	data     []Row
	width    int
	// when is the column of times. clock is the column of times of day that completes it, or -1.
	when, clock int
}

var (
	timeHeading = regexp.MustCompile(`(?i)time|date|epoch|^ts$|^t$|^seconds?$|^minutes?$`)
	summaryRow  = regexp.MustCompile(`(?i)^((grand )?totals?|sum|average|avg|mean|min(imum)?|max(imum)?|count):?$`)
)

func (r *reader) readTable(text string) ([]series, error) {
	rows, separator, err := splitTable(text)
	if err != nil {
		return nil, err
	}
	r.pointIsDecimal = separator == ','
	t := &table{clock: -1}
	for _, row := range rows {
		t.width = max(t.width, len(row.Cells))
	}
	if t.width*len(rows) > 2*maxCells {
		return nil, fmt.Errorf("it has over %d cells, which is the limit; export fewer series", maxCells)
	}
	if err := r.findTimes(t, rows); err != nil {
		return nil, err
	}
	if err := r.findData(t, rows); err != nil {
		return nil, err
	}
	for _, row := range t.data {
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return strings.Contains(cell, "\n") && strings.ContainsRune(cell, separator) }) {
			return nil, fmt.Errorf("line %d: a quote is not closed, so it takes in the rows below; remove it", row.Line)
		}
		if split := t.splitNumber(row); separator == ',' && split != "" {
			return nil, fmt.Errorf("line %d has more cells than line %d has names; if %s is one number, put it in quotes or separate the columns with semicolons",
				row.Line, t.names.Line, quote(split))
		}
	}
	return t.series()
}

// splitNumber finds the halves of 12,5 or 1,234 in a row that has more cells than there are names.
func (t *table) splitNumber(one Row) string {
	for i := 1; len(t.names.Cells) > 0 && len(one.Cells) > len(t.names.Cells) && i < len(one.Cells); i++ {
		if i != t.when && i-1 != t.when && isNumber(one.Cells[i-1]) && isNumber(one.Cells[i]) {
			return one.Cells[i-1] + "," + one.Cells[i]
		}
	}
	return ""
}

// mostly finds the first column in which most of the sampled cells pass a test, or -1.
func mostly(rows []Row, width int, test func(string) bool) int {
	for column := range width {
		if columnIs(rows, column, test) {
			return column
		}
	}
	return -1
}

func columnIs(rows []Row, column int, test func(string) bool) bool {
	passed, filled := 0, 0
	for i := len(rows) - 1; i >= 0 && filled < sampleRows; i-- {
		if cell := rows[i].cell(column); cell != "" {
			filled++
			if test(cell) {
				passed++
			}
		}
	}
	// A quarter is enough, since in a short file the headings may outnumber the data.
	return passed > 0 && 4*passed >= filled
}

func headed(rows []Row, test func(string) bool) int {
	for _, row := range rows[:min(len(rows), sampleRows)] {
		if column := slices.IndexFunc(row.Cells, test); column >= 0 && len(row.Cells) > 1 {
			return column
		}
	}
	return -1
}

func (r *reader) findTimes(t *table, rows []Row) error {
	body := slices.DeleteFunc(slices.Clone(rows), func(one Row) bool { return !slices.ContainsFunc(one.Cells, isNumber) })
	if len(body) == 0 {
		return errors.New("no row has a number; want a column of times and a column of requests")
	}
	named := headed(rows, timeHeading.MatchString)
	switch number, err := strconv.Atoi(r.TimeColumn); {
	case err == nil && number >= 1 && number <= t.width:
		t.when = number - 1
	case r.TimeColumn != "":
		t.when = headed(rows, func(cell string) bool { return strings.EqualFold(cell, r.TimeColumn) })
		if t.when < 0 {
			return fmt.Errorf("--trace-time-column: no column is named %q", r.TimeColumn)
		}
	default:
		t.when = mostly(body, t.width, isDate)
		if t.when < 0 && named >= 0 && columnIs(body, named, isNumber) {
			t.when = named
		}
		if t.when < 0 {
			t.when = mostly(body, t.width, isEpoch)
		}
		if t.when < 0 && r.Dates != "" {
			t.when = max(0, named)
		}
	}
	if t.when < 0 {
		last := body[min(1, len(body)-1)]
		return fmt.Errorf("line %d: no column holds times (the row starts %s); want dates such as 2026-01-05 09:00 or epoch seconds, or for other numbers --trace-time-column and --trace-dates",
			last.Line, quote(last.cell(0)))
	}
	if !columnIs(body, t.when, func(cell string) bool { return strings.Contains(cell, ":") || isNumber(cell) }) {
		t.clock = mostly(body, t.width, isClock)
	}
	return nil
}

// findData sorts the rows. The data starts at the first run of times that has a number beside it.
func (r *reader) findData(t *table, rows []Row) error {
	timed := func(one Row) bool { return isDate(one.cell(t.when)) || isNumber(one.cell(t.when)) }
	valued := func(one Row) bool {
		for column, cell := range one.Cells {
			if column != t.when && isNumber(cell) {
				return true
			}
		}
		return false
	}
	first := slices.IndexFunc(rows, func(one Row) bool { return timed(one) && valued(one) })
	if first < 0 {
		return errors.New("no row has both a time and a number; want a column of times and a column of requests")
	}
	// A row with a number and a garbled time is data to complain of, not a title.
	for first > 0 && (timed(rows[first-1]) || (valued(rows[first-1]) && strings.ContainsAny(rows[first-1].cell(t.when), "0123456789#"))) {
		first--
	}
	t.headings = rows[:first]
	t.names = t.findNames()
	for _, one := range rows[first:] {
		switch {
		case summaryRow.MatchString(cmp.Or(one.cell(t.when), one.cell(0))):
			r.note("Line %d is a summary (%s), and was left out.", one.Line, quote(cmp.Or(one.cell(t.when), one.cell(0))))
		case !slices.Equal(one.Cells, t.names.Cells):
			t.data = append(t.data, one)
		}
	}
	return nil
}

// findNames prefers the last heading that names the times: a row of units may follow it.
func (t *table) findNames() Row {
	for _, test := range []func(string) bool{timeHeading.MatchString, func(string) bool { return true }} {
		for _, heading := range slices.Backward(t.headings[max(0, len(t.headings)-2):]) {
			if len(heading.Cells) > 1 && test(heading.cell(t.when)) {
				return heading
			}
		}
	}
	return Row{}
}

// series takes each column of numbers as a series. Where times repeat, the columns of text split it further.
func (t *table) series() ([]series, error) {
	var numbers, labels []int
	for column := range t.width {
		switch {
		case column == t.when || column == t.clock || columnIs(t.data, column, isDate):
		case columnIs(t.data, column, isEpoch) && timeHeading.MatchString(t.names.cell(column)):
		case slices.ContainsFunc(t.data, func(one Row) bool { return isNumber(one.cell(column)) }) &&
			columnIs(t.data, column, func(cell string) bool { return isNumber(cell) || isMissing(cell) }):
			numbers = append(numbers, column)
		default:
			labels = append(labels, column)
		}
	}
	var all []series
	for _, group := range t.groups(labels) {
		for _, column := range numbers {
			one := series{name: cmp.Or(t.names.cell(column), fmt.Sprintf("column %d", column+1))}
			for _, heading := range t.headings {
				if heading.Line >= t.names.Line && t.names.Line > 0 {
					one.hint += " " + heading.cell(column)
				}
			}
			if group.label != "" {
				one.hint += " " + group.label
				one.name = group.label + " " + one.name
				if len(numbers) == 1 {
					one.name = group.label
				}
			}
			one.cells = func() []cell { return t.cells(group.rows, column) }
			all = append(all, one)
			if len(all) > maxSeries {
				return nil, errTooManySeries
			}
		}
	}
	return all, nil
}

func (t *table) timeOf(one Row) string {
	if t.clock >= 0 {
		return one.cell(t.when) + " " + one.cell(t.clock)
	}
	return one.cell(t.when)
}

func (t *table) cells(rows []Row, column int) []cell {
	cells := make([]cell, len(rows))
	for i, one := range rows {
		cells[i] = cell{position{number: one.Line}, t.timeOf(one), one.cell(column)}
	}
	return cells
}

type group struct {
	label string
	rows  []Row
}

// groups splits a long table, which has a row for each series at each time. Remarks beside unique times split nothing.
func (t *table) groups(labels []int) []group {
	whole := []group{{rows: t.data}}
	if len(labels) == 0 {
		return whole
	}
	var groups []group
	index, labelAt, repeats := map[string]int{}, map[string]string{}, false
	for _, one := range t.data {
		var parts []string
		for _, column := range labels {
			parts = append(parts, one.cell(column))
		}
		label := strings.TrimSpace(strings.Join(parts, " "))
		if earlier, seen := labelAt[t.timeOf(one)]; seen && earlier != label {
			repeats = true
		}
		labelAt[t.timeOf(one)] = label
		if _, known := index[label]; !known {
			index[label], groups = len(groups), append(groups, group{label: label})
		}
		groups[index[label]].rows = append(groups[index[label]].rows, one)
	}
	if !repeats {
		return whole
	}
	return groups
}
