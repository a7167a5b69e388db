package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// steadyRun is how many rows at another spacing show a change of step rather than a few missing rows.
	steadyRun = 12
	// longRise is how many rising values suggest a running total.
	longRise = 100
)

// reading is a cell that has been read.
type reading struct {
	at    position
	time  time.Time
	value float64
}

func (r *reader) assemble(chosen []series) (*Trace, error) {
	trace := &Trace{Name: chosen[0].name, zeroGaps: r.ZeroGaps}
	if len(chosen) > 1 {
		trace.Name = fmt.Sprintf("the sum of %d series", len(chosen))
	}
	columns, inCells, err := r.readColumns(chosen)
	if err != nil {
		return nil, err
	}
	if err := r.settleUnit(trace, chosen, inCells); err != nil {
		return nil, err
	}
	rows := addUp(columns)
	trace.Samples = len(rows)
	for _, one := range rows {
		trace.Total += one.value
	}
	if trace.Unit == Counter {
		for i := range columns {
			columns[i] = differences(columns[i])
		}
		rows = addUp(columns)
	}
	trace.Step, err = r.settleStep(rows, trace.Unit)
	if err != nil {
		return nil, err
	}
	for _, one := range rows {
		trace.Points = append(trace.Points, Point{one.time, one.value / trace.Unit.seconds(trace.Step)})
	}
	r.noteFindings(trace)
	trace.Notes = r.notes
	return trace, nil
}

// readColumns reads each series, oldest first, and the unit that the cells name, if they do.
func (r *reader) readColumns(chosen []series) ([][]reading, Unit, error) {
	texts := make([][]cell, len(chosen))
	for i, one := range chosen {
		texts[i] = one.cells()
	}
	decimal := r.Decimal
	if decimal == "" {
		var err error
		decimal, err = findDecimal(texts, r.pointIsDecimal)
		if err != nil {
			return nil, "", fmt.Errorf("%w; name the mark with --trace-decimal point or --trace-decimal comma", err)
		}
	}
	values := valueReader{decimal: decimal}
	columns := make([][]reading, len(chosen))
	local := false
	for i, cells := range texts {
		times, err := r.newTimeReader(cells)
		if err != nil {
			return nil, "", err
		}
		columns[i], err = r.readColumn(cells, times, &values)
		if err != nil {
			return nil, "", err
		}
		local = local || times.sawLocal
	}
	if local && r.TimeZone == "" {
		r.note("The times name no zone, and were read as UTC (--trace-time-zone).")
	}
	return columns, values.unit, nil
}

// valueReader reads values, and holds them to one unit.
type valueReader struct {
	decimal Decimal
	unit    Unit
}

func (v *valueReader) read(text string) (float64, error) {
	value, unit, err := parseValue(text, v.decimal)
	v.unit = cmp.Or(v.unit, unit)
	if unit != "" && unit != v.unit {
		return 0, fmt.Errorf("%s is not in %s, as the rows before it are", quote(text), v.unit.Describe())
	}
	return value, err
}

func (r *reader) readColumn(cells []cell, times *timeReader, values *valueReader) ([]reading, error) {
	readings := make([]reading, 0, len(cells))
	for _, one := range cells {
		when, err := times.read(one.time)
		if isMissing(one.value) {
			r.empty.add(one.at)
			continue
		}
		if errors.As(err, new(ambiguity)) {
			return nil, fmt.Errorf("%s: %w", one.at, err)
		}
		var value float64
		if err == nil {
			value, err = values.read(one.value)
		}
		if err == nil {
			readings = append(readings, reading{one.at, when, value})
		} else if err := r.reject(one.at, err); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(readings, byTime)
	if r.Sum {
		return readings, nil
	}
	return r.dropRepeats(readings, times.sawLocal)
}

func byTime(a, b reading) int { return a.time.Compare(b.time) }

// dropRepeats keeps one of the rows that overlapping exports share.
func (r *reader) dropRepeats(readings []reading, local bool) ([]reading, error) {
	kept := readings[:0]
	for _, one := range readings {
		if len(kept) == 0 || !kept[len(kept)-1].time.Equal(one.time) {
			kept = append(kept, one)
			continue
		}
		if earlier := kept[len(kept)-1]; earlier.value != one.value {
			remedy := "to add such rows up, give --trace-sum"
			if local && r.TimeZone == "" {
				remedy = "if the clocks went back, give --trace-time-zone; " + remedy
			}
			return nil, fmt.Errorf("%s has the time of %s (%s) but another value; %s", one.at, earlier.at, one.time.Format(time.DateTime), remedy)
		}
		r.repeated.add(one.at)
	}
	return kept, nil
}

// addUp sums the values at each time. A series with none at a time adds nothing, as when its pod has gone.
func addUp(columns [][]reading) []reading {
	all := slices.Concat(columns...)
	slices.SortStableFunc(all, byTime)
	sums := all[:0]
	for _, one := range all {
		if last := len(sums) - 1; last >= 0 && sums[last].time.Equal(one.time) {
			sums[last].value += one.value
		} else {
			sums = append(sums, one)
		}
	}
	return sums
}

// differences turns a running total into rates. After a restart, the new total is the increase.
func differences(totals []reading) []reading {
	totals = addUp([][]reading{totals})
	var rates []reading
	for i := 1; i < len(totals); i++ {
		before, increase := totals[i-1], totals[i].value
		if increase >= before.value {
			increase -= before.value
		}
		rates = append(rates, reading{before.at, before.time, increase / totals[i].time.Sub(before.time).Seconds()})
	}
	return rates
}

// settleStep finds the usual time between rows, and checks the whole span.
func (r *reader) settleStep(rows []reading, unit Unit) (time.Duration, error) {
	if len(rows) < 2 {
		return 0, errors.New("it has too few rows with a value to show traffic over time")
	}
	spacings := make([]time.Duration, len(rows)-1)
	for i := range spacings {
		spacings[i] = rows[i+1].time.Sub(rows[i].time)
	}
	if rows[len(rows)-1].time.Sub(rows[0].time) > maxSpan {
		widest := slices.Index(spacings, slices.Max(spacings))
		return 0, fmt.Errorf("it spans over %d days, which is the limit; the widest gap is from %s (%s) to %s (%s)", maxSpan/(24*time.Hour),
			rows[widest].at, rows[widest].time.Format(time.DateTime), rows[widest+1].at, rows[widest+1].time.Format(time.DateTime))
	}
	if r.Step != 0 {
		return r.Step, nil
	}
	step := slices.Sorted(slices.Values(spacings))[(len(spacings)-1)/2]
	run := 0
	for i, spacing := range spacings {
		if i > 0 && spacing != spacings[i-1] {
			run = 0
		}
		run++
		if unit == Count && run == steadyRun && (spacing > step*3/2 || spacing < step*2/3) {
			return 0, fmt.Errorf("%s: the rows are %s apart here and %s apart elsewhere, so it is unclear how long a count covers; give --trace-step, or --trace-values if they are rates",
				rows[i+1-run].at, spacing, step)
		}
	}
	return step, nil
}

func (r *reader) noteFindings(trace *Trace) {
	for _, skipped := range []struct {
		tally
		what string
	}{{r.empty, "Empty cells"}, {r.invalid, "Unreadable rows"}, {r.repeated, "Repeated rows"}} {
		if skipped.count > 0 {
			r.note("%s left out: %d, the first on %s.", skipped.what, skipped.count, skipped.first)
		}
	}
	if gaps := trace.Gaps(); len(gaps) > 0 {
		var missing time.Duration
		for _, gap := range gaps {
			missing += gap.To.Sub(gap.From)
		}
		r.note("Gaps bridged by a straight line: %d, %s in all. If they mean no traffic, give --trace-zero-gaps.", len(gaps), missing)
	}
	rising := slices.IsSortedFunc(trace.Points, func(a, b Point) int { return cmp.Compare(a.Rate, b.Rate) })
	if last := len(trace.Points) - 1; rising && r.Unit == "" && last >= longRise && trace.Points[0].Rate < trace.Points[last].Rate {
		r.note("The values never fall. If they are a running total, give --trace-values counter.")
	}
}
