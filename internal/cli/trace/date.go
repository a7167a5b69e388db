package trace

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// date is a written date and time, whose order of day and month may still be open.
type date struct {
	// numbers are year, month and day once order is YearFirst; otherwise they are as written.
	numbers [3]int
	order   Dates
	clock   time.Duration
	// offset is seconds east of UTC, if hasOffset. zoneName is an abbreviation that gives none, such as CST.
	offset    int
	hasOffset bool
	zoneName  string
}

var (
	clockPattern = regexp.MustCompile(`(?i)(?:^|[\sT_:,])(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?` +
		`\s*(z\b|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?\s*(?:\(.*\)|\[.*\]|((?-i:[A-Z]{2,5}))\b)?`)
	dateToken = regexp.MustCompile(`\d+(?:st|nd|rd|th)?|\pL+|[^\s,./-]`)
	months    = strings.Fields("january february march april may june july august september october november december")
	weekdays  = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
	oddSpaces = strings.NewReplacer("\u00a0", " ", "\u202f", " ")
)

// longestDate spares the patterns cells that cannot be dates.
const longestDate = 100

func isDate(text string) bool {
	_, ok := parseDate(text)
	return ok
}

func isClock(text string) bool {
	return text != "" && len(text) < longestDate && clockPattern.FindString(text) == text
}

func parseDate(text string) (date, bool) {
	var d date
	if len(text) > longestDate {
		return d, false
	}
	if at, err := time.Parse("20060102T150405Z0700", text); err == nil {
		text = at.Format(time.RFC3339)
	}
	text = oddSpaces.Replace(text)
	if found := clockPattern.FindStringSubmatch(text); found != nil {
		if !d.readClock(found) {
			return d, false
		}
		text = strings.Replace(text, found[0], " ", 1)
	}
	return d, d.readDay(text)
}

func (d *date) readClock(parts []string) bool {
	number := func(i int) int {
		value, _ := strconv.Atoi(parts[i])
		return value
	}
	hour, minute, second := number(1), number(2), number(3)
	if half := strings.ToLower(parts[5]); half != "" {
		if hour > 12 {
			return false
		}
		if hour %= 12; half == "p" {
			hour += 12
		}
	}
	fraction, _ := time.ParseDuration("0" + strings.Replace(parts[4], ",", ".", 1) + "s")
	d.clock = time.Duration(hour*3600+minute*60+second)*time.Second + fraction
	d.hasOffset, d.zoneName = parts[6] != "" || parts[7] != "", parts[10]
	if d.offset = number(8)*3600 + number(9)*60; parts[7] == "-" {
		d.offset = -d.offset
	}
	return d.clock <= 24*time.Hour && minute < 60 && second <= 60 && number(8) <= 14 && number(9) < 60
}

func (d *date) readDay(text string) bool {
	var numbers, widths []int
	month := 0
	for _, token := range dateToken.FindAllString(strings.ToLower(text), -1) {
		starts := func(name string) bool { return len(token) >= 3 && strings.HasPrefix(name, token) }
		digits := strings.TrimRight(token, "stndrh")
		switch value, err := strconv.Atoi(digits); {
		case err == nil:
			numbers, widths = append(numbers, value), append(widths, len(digits))
		case month == 0 && slices.ContainsFunc(months, starts):
			month = 1 + slices.IndexFunc(months, starts)
		case token != "at" && !slices.ContainsFunc(weekdays, starts):
			return false
		}
	}
	switch {
	case month > 0 && len(numbers) == 2:
		d.numbers, d.order = [3]int{numbers[1], month, numbers[0]}, YearFirst
		if widths[0] == 4 {
			d.numbers = [3]int{numbers[0], month, numbers[1]}
		}
		return true
	// A mark must come twice, which keeps out a number such as 1.234,5.
	case month > 0 || len(numbers) != 3 || max(strings.Count(text, "/"), strings.Count(text, "-"), strings.Count(text, ".")) < 2 || widths[1] > 2:
		return false
	}
	d.numbers = [3]int(numbers)
	switch {
	case widths[0] == 4:
		d.order = YearFirst
		return widths[2] <= 2
	case strings.Contains(text, "."):
		d.order = DayFirst
	}
	return widths[0] <= 2 && (widths[2] == 2 || widths[2] == 4)
}

// wall is the date and time as a clock in UTC would show them; false if there is no such day.
func (d date) wall(order Dates) (time.Time, bool) {
	if d.order == YearFirst || order == "" {
		order = d.order
	}
	year, month, day := d.numbers[0], d.numbers[1], d.numbers[2]
	switch order {
	case DayFirst:
		year, day = day, year
	case MonthFirst:
		year, month, day = day, year, month
	}
	// As strptime reads two digits.
	if year < 69 {
		year += 2000
	} else if year < 100 {
		year += 1900
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return midnight.Add(d.clock), int(midnight.Month()) == month && midnight.Day() == day && year >= 1900 && year < 2200
}
