package trace

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Unit is what a file's values measure.
type Unit string

// The units. There is also one for any other period, such as "per-5m".
const (
	// Count is the requests in each step.
	Count     Unit = "count"
	PerSecond Unit = "per-second"
	PerMinute Unit = "per-minute"
	PerHour   Unit = "per-hour"
	// Counter is a running total, which may restart.
	Counter Unit = "counter"
)

// Describe puts the unit in words.
func (u Unit) Describe() string {
	switch u {
	case Count:
		return "requests in each step"
	case Counter:
		return "a running total of requests"
	}
	return "requests " + strings.ReplaceAll(string(u), "-", " ")
}

// seconds is the time that a value is spread over.
func (u Unit) seconds(step time.Duration) float64 {
	switch u {
	case Count:
		return step.Seconds()
	case Counter:
		return 1 // its differences are rates already
	}
	return u.period().Seconds()
}

var (
	suffixPattern = regexp.MustCompile(`^(k|K|Mil|M|Bil|G|m|µ|μ)?[\s\x{a0}]*(?i:(req(?:uest)?s?|ops?|c|counts?|calls|hits|msgs?|messages|events?|evts?|r|q|t)?` +
		`(?:\s*(?:/|per |p)\s*(s|sec|second|m|min|minute|h|hr|hour))?)$`)
	powers  = map[string]int{"k": 3, "K": 3, "M": 6, "Mil": 6, "G": 9, "Bil": 9, "m": -3, "µ": -6, "μ": -6}
	periods = map[string]Unit{"s": PerSecond, "m": PerMinute, "h": PerHour}
)

// readSuffix reads what follows a number: a power of ten, a unit, or both.
func readSuffix(suffix string) (power int, unit Unit, known bool) {
	if suffix == "" {
		return 0, "", true
	}
	parts := suffixPattern.FindStringSubmatch(suffix)
	if parts == nil {
		return 0, "", false
	}
	prefix, noun, period := parts[1], parts[2], strings.ToLower(parts[3])
	if period != "" {
		// A bare m could be milli, million or metres.
		return powers[prefix], periods[period[:1]], prefix != "m" || noun != ""
	}
	return powers[prefix], "", powers[prefix] >= 0 && len(noun) != 1
}

// unitHints are tried in order on a name that has no window or period in it.
var unitHints = []struct {
	pattern *regexp.Regexp
	unit    Unit
}{
	{regexp.MustCompile(`(?i)(/|per[ _-]?)min(ute)?([^a-z]|$)|/m([^a-z]|$)|(^|[^a-z])[rq]pm([^a-z]|$)|rate\(.*\*\s*60\b|\b60\s*\*.*rate\(`), PerMinute},
	{regexp.MustCompile(`(?i)(/|per[ _-]?)(hr|hour)([^a-z]|$)|/h([^a-z]|$)`), PerHour},
	{regexp.MustCompile(`(?i)(/|per[ _-]?)s(ec|econd)?([^a-z]|$)|(^|[^a-z])([rqt]ps|reqps|i?rate)([^a-z]|$)|(?-i:[a-z]Rate)`), PerSecond},
	{regexp.MustCompile(`(?i)increase\(`), Count},
	{regexp.MustCompile(`[a-z]_[a-z_]+_total\b|_seconds_count\b`), Counter},
	// A longer name with messages in it, such as messages_ready, may be a backlog and not traffic.
	{regexp.MustCompile(`(?i)count|requests|hits|calls|invocations|^\s*(messages|published)\s*$|messagessent|(^|[^a-z])sum($|[^a-z(])`), Count},
}

// labelSet matches a PromQL series' labels, whose values (a path such as /s) say nothing of its unit.
var labelSet = regexp.MustCompile(`\{[^}]*\}`)

// settleUnit says what the values are. The flag comes first, then a unit in the cells, the series' name, and the format.
func (r *reader) settleUnit(trace *Trace, chosen []series, inCells Unit) error {
	if r.Unit != "" {
		trace.Unit, trace.UnitSource = r.Unit, "--trace-values"
		return nil
	}
	if inCells != "" {
		trace.Unit, trace.UnitSource = inCells, "the unit in its cells"
		return nil
	}
	var named series
	for _, one := range chosen {
		unit := unitOfName(one.hint)
		if unit != "" && trace.Unit != "" && unit != trace.Unit {
			return fmt.Errorf("%s is %s and %s is %s, so they cannot be added; pick one with --trace-column, or give --trace-values",
				quote(named.name), trace.Unit.Describe(), quote(one.name), unit.Describe())
		}
		if unit != "" {
			trace.Unit, trace.UnitSource, named = unit, "its name", one
		}
	}
	switch {
	case trace.Unit != "":
	case chosen[0].usual != "":
		trace.Unit, trace.UnitSource = chosen[0].usual, "its format"
	default:
		trace.Unit, trace.UnitSource, trace.UnitAssumed = Count, "the default", true
	}
	return nil
}

func unitOfName(name string) Unit {
	name = labelSet.ReplaceAllString(name, "")
	if unit, isQuery := unitOfQuery(strings.ToLower(name)); isQuery {
		return unit
	}
	if unit := unitOfStatedPeriod(name); unit != "" {
		return unit
	}
	for _, hint := range unitHints {
		if hint.pattern.MatchString(name) {
			return hint.unit
		}
	}
	return ""
}
