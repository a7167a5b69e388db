package trace

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// per is the unit of values that each count the requests in a period, whatever the time between rows.
func per(period time.Duration) Unit {
	for unit, named := range namedPeriods {
		if named == period {
			return unit
		}
	}
	return Unit("per-" + model.Duration(period).String())
}

var namedPeriods = map[Unit]time.Duration{PerSecond: time.Second, PerMinute: time.Minute, PerHour: time.Hour}

// period is the inverse of per. It is 0 for any other unit.
func (u Unit) period() time.Duration {
	if text, found := strings.CutPrefix(string(u), "per-"); found && namedPeriods[u] == 0 {
		period, _ := model.ParseDuration(text) // 0 if it is not one
		return time.Duration(period)
	}
	return namedPeriods[u]
}

var (
	// rangeCall matches a PromQL or LogQL function, and its window: a duration, or one of Grafana's variables.
	rangeCall = regexp.MustCompile(`\b(i?rate|increase\w*|i?delta|(?:count|sum)_over_time)\s*\([^\[]*\[\s*([\d$][^\]:\s]*)[^\]]*\]`)
	// constantFactor matches "* 60", "/ 300" and "60 *".
	constantFactor = regexp.MustCompile(`([*/])[\s(]*(\d[\d.]*)|\b(\d[\d.]*)\s*\*`)
	// statedPeriod matches "per 5 minutes", "/10s" and a recording rule's ":increase5m".
	statedPeriod = regexp.MustCompile(`(?i)(?:/|per[ _-]?|increase_?)([1-9]\d*)[ _-]?(s|m|h|d)(?:ec(?:ond)?|in(?:ute)?|r|our|ay)?s?(?:[^a-z0-9]|$)`)
)

// unitOfQuery reads a name that is a query. The unit is empty if the query leaves it open.
func unitOfQuery(name string) (unit Unit, isQuery bool) {
	calls := rangeCall.FindAllStringSubmatch(name, -1)
	if calls == nil {
		return "", false
	}
	unit = unitOfCall(calls[0][1], calls[0][2])
	for _, call := range calls[1:] {
		if unitOfCall(call[1], call[2]) != unit {
			return "", true
		}
	}
	factors := constantFactor.FindAllStringSubmatch(name, -1)
	if factors == nil {
		return unit, true
	}
	seconds := unit.period().Seconds()
	for _, factor := range factors {
		value, _ := strconv.ParseFloat(factor[2]+factor[3], 64) // 0 if it is not one, which gives no unit
		if factor[1] == "/" {
			value = 1 / value
		}
		seconds *= value
	}
	// A factor that gives no usual unit may be anything, such as a percentage.
	for unit, period := range namedPeriods {
		if math.Abs(seconds/period.Seconds()-1) < 1e-9 {
			return unit, true
		}
	}
	return "", true
}

func unitOfCall(function, window string) Unit {
	switch period := Unit("per-" + window).period(); {
	case function == "rate" || function == "irate":
		return PerSecond
	case function == "idelta" || function == "sum_over_time":
		// These depend on the scrape interval, which the name does not give.
		return ""
	case window == "$__interval":
		return Count
	case period > 0:
		return per(period)
	}
	return ""
}

func unitOfStatedPeriod(name string) Unit {
	if stated := statedPeriod.FindStringSubmatch(name); stated != nil {
		return unitOfCall("increase", stated[1]+strings.ToLower(stated[2]))
	}
	return ""
}
