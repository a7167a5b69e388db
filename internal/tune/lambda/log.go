package lambda

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/foresail-dev/foresail/internal/tune"
)

// metrics are a report's figures, under their names in the JSON log format. One that is absent is 0.
type metrics struct {
	DurationMs float64 `json:"durationMs"`
	BilledMs   float64 `json:"billedDurationMs"`
	InitMs     float64 `json:"initDurationMs"`
	MemoryMB   float64 `json:"memorySizeMB"`
	UsedMB     float64 `json:"maxMemoryUsedMB"`
}

// report is Lambda's account of one invocation.
type report struct {
	metrics   `json:"metrics"`
	RequestID string `json:"requestId"`
	Status    string `json:"status"`
	ErrorType string `json:"errorType"`
}

var (
	// A line that lost its start is not read: "Billed Duration" cut short would pass for the duration.
	reportStart = regexp.MustCompile(`REPORT RequestId: (\S+)`)
	// A figure needs its unit, which shows that the number is whole.
	reportFigure = regexp.MustCompile(`([A-Z][A-Za-z ]*): (\d+(?:\.\d+)?) (?:ms|MB)`)
	reportStatus = regexp.MustCompile(`Status: (\w+)(?:\s+Error Type: ([\w.]+))?`)
)

// Report is an invocation as a saved log tells it.
type Report struct {
	tune.Invocation
	RequestID string
	MemoryMB  int
	// HasStatus is false where the report leaves out how the run ended. Older ones do so even for a failure.
	HasStatus bool
}

// ReadReport reads a line of a log, in the text or the JSON format, if it is a report.
func ReadReport(line string) (Report, bool) {
	r := parseReport(line)
	read := Report{Invocation: r.invocation(), RequestID: r.RequestID, MemoryMB: int(r.MemoryMB), HasStatus: r.Status != ""}
	// An old log's bill was rounded up to 100 ms, so the cost is worked out from the duration.
	read.BilledMs = 0
	if read.HasStatus && r.Status != "success" {
		read.Outcome, read.Detail = classify(cmp.Or(r.ErrorType, r.Status), r)
	}
	return read, r.DurationMs > 0
}

// invocation takes the run to have succeeded.
func (r report) invocation() tune.Invocation {
	return tune.Invocation{
		Outcome: tune.Succeeded, DurationMs: r.DurationMs, InitMs: r.InitMs, Cold: r.InitMs > 0,
		BilledMs: r.BilledMs, UsedMB: int(r.UsedMB),
	}
}

// findReport returns the request's own report from the tail of a log, or failing that the last one.
func findReport(log, requestID string) (last report, found bool) {
	for line := range strings.Lines(log) {
		next := parseReport(line)
		if next.DurationMs <= 0 {
			continue
		}
		if requestID != "" && next.RequestID == requestID {
			return next, true
		}
		last, found = next, true
	}
	return last, found
}

func parseReport(line string) report {
	if r := parseJSONReport(line); r.DurationMs != 0 {
		return r
	}
	return parseTextReport(line)
}

func parseJSONReport(line string) report {
	var event struct {
		Type   string `json:"type"`
		Record report `json:"record"`
	}
	if json.Unmarshal([]byte(line), &event) != nil || event.Type != "platform.report" {
		return report{}
	}
	return event.Record
}

func parseTextReport(line string) report {
	start := reportStart.FindStringSubmatchIndex(line)
	if start == nil {
		return report{}
	}
	r, rest := report{RequestID: line[start[2]:start[3]]}, line[start[1]:]
	fields := map[string]*float64{
		"Duration": &r.DurationMs, "Billed Duration": &r.BilledMs, "Init Duration": &r.InitMs,
		"Memory Size": &r.MemoryMB, "Max Memory Used": &r.UsedMB,
	}
	for _, figure := range reportFigure.FindAllStringSubmatch(rest, -1) {
		if field := fields[figure[1]]; field != nil {
			*field, _ = strconv.ParseFloat(figure[2], 64) // the pattern admits only numbers
		}
	}
	if status := reportStatus.FindStringSubmatch(rest); status != nil {
		r.Status, r.ErrorType = status[1], status[2]
	}
	return r
}
