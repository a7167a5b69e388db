package trace

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// date is a written date and time, whose order of day and month may still be open.
type date struct {
	// day is three numbers with spaces between, and order is their order if the text shows it.
	day   string
	order Dates
	clock time.Duration
	// offset is east of UTC, if hasOffset. zoneName is an abbreviation that gives none, such as CST.
	offset    time.Duration
	hasOffset bool
	zoneName  string
}

var (
	// clockPattern cuts a cell round its time of day, so that each part needs only a few layouts.
	clockPattern = regexp.MustCompile(`^(?P<before>.*?)(?:^|[ T_:,])(?P<clock>\d\d?:\d\d[\d:.,]*?),? *(?P<half>[AP]M)? *` +
		`(?P<utc>Z|UTC|GMT)? *(?:(?P<hours>[-+]\d\d?):?(?P<minutes>[0-5]\d)?)? *(?:\(.*\)|\[.*\]|(?P<zone>[A-Z]{2,5}))?(?P<after> [\d/.-]+)?$`)
	// A mark must come twice, which keeps out a number such as 1.234,5.
	numericDay = regexp.MustCompile(`^(\d{4}[/.-] ?\d\d?[/.-] ?\d\d?|\d\d?[/.-] ?\d\d?[/.-] ?(\d\d|\d{4}))[., -]*$`)
	// filler is what time.Parse has no use for: a weekday, "at", and the end of "14th".
	filler    = regexp.MustCompile(`\b(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|\bAT\b|(\d)(?:ST|ND|RD|TH)\b`)
	spellings = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "A.M.", "AM", "P.M.", "PM", "SEPTEMBER", "SEP", "SEPT", "SEP")

	clockLayouts   = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	numericLayouts = map[Dates][]string{YearFirst: {"2006 1 2", "06 1 2"}, DayFirst: {"2 1 2006", "2 1 06"}, MonthFirst: {"1 2 2006", "1 2 06"}}
	namedLayouts   = []string{
		"Jan 2 2006", "2 Jan 2006", "2006 Jan 2", "Jan 2 06", "2 Jan 06",
		"January 2 2006", "2 January 2006", "2006 January 2", "January 2 06", "2 January 06",
	}
)

// longestDate spares the patterns cells that cannot be dates.
const longestDate = 100

func isDate(text string) bool {
	_, ok := parseDate(text)
	return ok
}

func isClock(text string) bool { return strings.Contains(text, ":") && isDate("2006-01-02 "+text) }

func parseDate(text string) (d date, ok bool) {
	if len(text) > longestDate {
		return d, false
	}
	if at, err := time.Parse("20060102T150405Z0700", text); err == nil {
		text = at.Format(time.RFC3339)
	}
	text = spellings.Replace(strings.ToUpper(text))
	if found := clockPattern.FindStringSubmatch(text); found != nil {
		part := func(name string) string { return found[clockPattern.SubexpIndex(name)] }
		clock, ok := parseAny(clockLayouts, part("clock")+part("half"))
		if !ok {
			return d, false
		}
		d.clock = clock.Sub(clock.Truncate(24 * time.Hour))
		d.offset, _ = time.ParseDuration(cmp.Or(part("hours"), "0") + "h0" + part("minutes") + "m") // the pattern admits only digits
		d.hasOffset, d.zoneName = part("utc") != "" || part("hours") != "", part("zone")
		text = part("before") + part("after")
	}
	text = strings.Trim(filler.ReplaceAllString(text, "$1"), " ,")
	d.day = strings.Join(strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" ,./-", c) }), " ")
	ok = true
	switch {
	case !numericDay.MatchString(text):
		var day time.Time
		day, ok = parseAny(namedLayouts, d.day)
		d.day, d.order = day.Format("2006 1 2"), YearFirst
	case strings.Index(d.day, " ") == len("2006"):
		d.order = YearFirst
	case strings.Contains(text, "."):
		d.order = DayFirst
	}
	const widestOffset = 15 * time.Hour
	return d, ok && d.offset.Abs() < widestOffset
}

// wall is the date and time as a clock in UTC would show them; false if there is no such day.
func (d date) wall(order Dates) (time.Time, bool) {
	if d.order == YearFirst || order == "" {
		order = d.order
	}
	midnight, ok := parseAny(numericLayouts[order], d.day)
	return midnight.Add(d.clock), ok && midnight.Year() >= 1900 && midnight.Year() < 2200
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
