package trace

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A bare number is an epoch if it falls from 1990 to 2100, in seconds or any thousandth of them.
const (
	earliestEpoch = 631152000
	latestEpoch   = 4102444800
)

// compactLayouts are dates with no marks, by length.
var compactLayouts = map[int]string{8: "20060102", 10: "2006010215", 12: "200601021504", 14: "20060102150405"}

func bareNumber(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value, err == nil && value >= 0 && value < math.MaxInt64
}

func parseEpoch(text string) (time.Time, bool) {
	value, ok := bareNumber(text)
	for scale := 1.0; ok && scale <= 1e9; scale *= 1000 {
		if seconds := value / scale; seconds >= earliestEpoch && seconds < latestEpoch {
			return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC(), true
		}
	}
	return time.Time{}, false
}

func isEpoch(text string) bool {
	_, ok := parseEpoch(text)
	return ok
}

func parseCompact(text string) (time.Time, bool) {
	layout, known := compactLayouts[len(text)]
	if !known {
		return time.Time{}, false
	}
	at, err := time.Parse(layout, text)
	return at, err == nil && at.Unix() >= earliestEpoch && at.Unix() < latestEpoch
}

// timeReader reads one series' times, in the file's order.
type timeReader struct {
	dates     Dates
	zone      *time.Location
	zoneGiven bool
	compact   bool
	// sawLocal is true once a time has named no zone.
	sawLocal bool
	// last is the time read before, and backwards is true in a file that has the newest first.
	last      time.Time
	backwards bool
}

// newTimeReader settles what only the whole column can show.
func (r *reader) newTimeReader(cells []cell) (*timeReader, error) {
	t := &timeReader{dates: r.Dates, zone: r.zone, zoneGiven: r.TimeZone != "", compact: true}
	for _, one := range cells {
		_, t.compact = parseCompact(one.time)
		if !t.compact {
			break
		}
	}
	if t.dates == "" && !t.compact {
		var err error
		t.dates, err = settleOrder(cells)
		if err != nil {
			return nil, err
		}
	}
	if len(cells) > 1 {
		first, errFirst := t.read(cells[0].time)
		last, errLast := t.read(cells[len(cells)-1].time)
		t.backwards, t.last = errFirst == nil && errLast == nil && last.Before(first), time.Time{}
	}
	return t, nil
}

// settleOrder finds whether the day or the month comes first, from a day over 12.
func settleOrder(cells []cell) (Dates, error) {
	var unsure *cell
	for i, one := range cells {
		if _, err := time.Parse(time.RFC3339, one.time); err == nil || isEpoch(one.time) {
			continue
		}
		d, ok := parseDate(one.time)
		if !ok || d.order != "" {
			continue
		}
		asDay, dayFits := d.wall(DayFirst)
		asMonth, monthFits := d.wall(MonthFirst)
		_, yearFits := d.wall(YearFirst)
		switch {
		// 24-03-01 could start with its year, and no other row can tell.
		case yearFits && strings.Count(one.time, "-") >= 2 && !strings.Contains(one.time, "/"):
			return "", fmt.Errorf("%s: %s could start with the day, the month or the year; give --trace-dates dmy, mdy or ymd", one.at, quote(one.time))
		case dayFits && !monthFits:
			return DayFirst, nil
		case monthFits && !dayFits:
			return MonthFirst, nil
		case unsure == nil && dayFits && !asDay.Equal(asMonth):
			unsure = &cells[i]
		}
	}
	if unsure != nil {
		return "", fmt.Errorf("%s: %s could start with the day or the month; give --trace-dates dmy or --trace-dates mdy", unsure.at, quote(unsure.time))
	}
	return DayFirst, nil
}

// ambiguity is an error that a flag settles, so skipping the row is no remedy.
type ambiguity struct{ error }

func (t *timeReader) read(text string) (time.Time, error) {
	at, err := t.parse(text)
	if err == nil {
		t.last = at
	}
	return at.UTC(), err
}

func (t *timeReader) parse(text string) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil && at.Year() >= 1900 && at.Year() < 2200 {
		return at, nil
	}
	if number, ok := bareNumber(text); ok {
		return t.parseNumber(text, number)
	}
	d, ok := parseDate(text)
	if !ok {
		return time.Time{}, fmt.Errorf("%s is not a time", quote(text))
	}
	wall, ok := d.wall(cmp.Or(t.dates, d.order))
	switch {
	case !ok && d.order == YearFirst:
		return wall, fmt.Errorf("%s is not a day of the calendar", quote(text))
	case !ok:
		return wall, fmt.Errorf("%s is not a day of the calendar, read as %s (--trace-dates)", quote(text), t.dates)
	case d.hasOffset:
		return wall.Add(-d.offset), nil
	case d.zoneName != "" && !t.zoneGiven:
		return wall, ambiguity{fmt.Errorf("%s names its zone as %s, and such names are not unique; give --trace-time-zone, such as America/Chicago", quote(text), d.zoneName)}
	}
	return t.local(wall), nil
}

func (t *timeReader) parseNumber(text string, number float64) (time.Time, error) {
	const day = 24 * time.Hour
	unit := map[Dates]time.Duration{Seconds: time.Second, Minutes: time.Minute, Spreadsheet: day}[t.dates]
	switch {
	case unit != 0 && number*float64(unit) >= math.MaxInt64:
		return time.Time{}, fmt.Errorf("%s is too large for --trace-dates %s", quote(text), t.dates)
	case unit == day:
		dayZero := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
		return t.local(dayZero.Add(time.Duration(number * float64(day))).Round(time.Second)), nil
	case unit != 0:
		return time.Unix(0, int64(number*float64(unit))).Round(time.Millisecond), nil
	case len(text) < len("1.71042120E+09") && strings.ContainsAny(text, "eE"):
		return time.Time{}, ambiguity{fmt.Errorf("%s is a time that a spreadsheet has rounded; format the column as a whole number, and save it again", quote(text))}
	case t.compact:
		wall, _ := parseCompact(text)
		return t.local(wall), nil
	}
	if at, ok := parseEpoch(text); ok {
		return at, nil
	}
	return time.Time{}, ambiguity{fmt.Errorf("%s is not a date or an epoch time; say what it counts with --trace-dates seconds, minutes or spreadsheet", quote(text))}
}

// local places a wall-clock time in the zone. Where the clocks go back it happens twice, and the file's order tells which is meant.
func (t *timeReader) local(wall time.Time) time.Time {
	t.sawLocal = true
	if t.zone == time.UTC {
		return wall
	}
	var fits []time.Time
	var at time.Time
	for _, nearby := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(nearby).In(t.zone).Zone()
		at = wall.Add(-time.Duration(offset) * time.Second)
		if _, actual := at.In(t.zone).Zone(); actual == offset {
			fits = append(fits, at)
		}
	}
	if len(fits) == 0 {
		return at
	}
	early, late := fits[0], fits[len(fits)-1]
	if t.backwards && (t.last.IsZero() || late.Before(t.last)) || !t.backwards && !early.After(t.last) {
		return late
	}
	return early
}
