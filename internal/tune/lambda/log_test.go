package lambda

import (
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/internal/tune"
)

const (
	textReport = "REPORT RequestId: a\tDuration: 102.25 ms\tBilled Duration: 234 ms\tMemory Size: 512 MB\tMax Memory Used: 70 MB\tInit Duration: 131.50 ms\t\n"
	jsonReport = `{"time":"2026-01-05T09:00:00Z","type":"platform.report","record":{"requestId":"a","metrics":{"durationMs":102.25,` +
		`"billedDurationMs":234,"memorySizeMB":512,"maxMemoryUsedMB":70,"initDurationMs":131.5},"status":"success"}}` + "\n"
)

var whole = metrics{DurationMs: 102.25, BilledMs: 234, MemoryMB: 512, UsedMB: 70, InitMs: 131.5}

func TestFindReport(t *testing.T) {
	other := "REPORT RequestId: b\tDuration: 9.00 ms\t\n"
	for name, test := range map[string]struct {
		log  string
		want metrics
	}{
		"text":                   {"END RequestId: a\n" + textReport, whole},
		"JSON":                   {`{"type":"platform.start"}` + "\n" + jsonReport, whole},
		"spaces for tabs":        {strings.ReplaceAll(textReport, "\t", " "), whole},
		"among others":           {other + textReport + other + "XRAY TraceId: 1\n", whole},
		"after an unended line":  {"no newline" + textReport, whole},
		"fields absent":          {other, metrics{DurationMs: 9}},
		"only an init report":    {"INIT_REPORT Init Duration: 10000.00 ms\tPhase: init\tStatus: timeout\n", metrics{}},
		"restore is not the run": {"REPORT RequestId: a\tDuration: 5.00 ms\tRestore Duration: 7.00 ms\tBilled Restore Duration: 8 ms", metrics{DurationMs: 5}},
	} {
		if got, found := findReport(test.log, "a"); got.metrics != test.want || found != (test.want != metrics{}) {
			t.Errorf("%s: got %+v (%t), want %+v", name, got.metrics, found, test.want)
		}
	}
}

func TestALogCutAnywhereGivesNoWrongFigure(t *testing.T) {
	for _, log := range []string{textReport, jsonReport} {
		for cut := range len(log) {
			for _, part := range []string{log[cut:], log[:cut]} {
				got, _ := findReport(part, "a")
				for _, figure := range [][2]float64{
					{got.DurationMs, whole.DurationMs}, {got.BilledMs, whole.BilledMs}, {got.InitMs, whole.InitMs},
					{got.MemoryMB, whole.MemoryMB}, {got.UsedMB, whole.UsedMB},
				} {
					if figure[0] != 0 && figure[0] != figure[1] {
						t.Fatalf("%q gave %+v", part, got.metrics)
					}
				}
			}
		}
	}
}

func TestClassify(t *testing.T) {
	full := report{metrics: metrics{MemoryMB: 128, UsedMB: 128}}
	for _, test := range []struct {
		body   string
		report report
		want   tune.Outcome
	}{
		{`{"errorType":"Sandbox.Timedout"}`, report{}, tune.TimedOut},
		{`{"errorMessage":"2026-01-05 a Task timed out after 3.00 seconds"}`, report{}, tune.TimedOut},
		{`{"errorType":"Sandbox.Timedout"}`, full, tune.OutOfMemory},
		{`{"errorType":"Runtime.OutOfMemory"}`, report{}, tune.OutOfMemory},
		{`{"errorType":"Runtime.ExitError","errorMessage":"Runtime exited with error: signal: killed"}`, report{}, tune.OutOfMemory},
		{`{"errorType":"java.lang.OutOfMemoryError"}`, report{}, tune.OutOfMemory},
		{`{}`, parseTextReport("REPORT RequestId: a\tDuration: 1.00 ms\tStatus: error\tError Type: Runtime.OutOfMemory"), tune.OutOfMemory},
		{`{}`, parseTextReport("REPORT RequestId: a\tDuration: 1.00 ms\tStatus: timeout"), tune.TimedOut},
		{`{"errorType":"TimeoutError","errorMessage":"the database timed out"}`, report{}, tune.Crashed},
		{`not JSON`, report{}, tune.Crashed},
	} {
		if got, _ := classify(describeFailure([]byte(test.body)), test.report); got != test.want {
			t.Errorf("%s with %+v is %q, want %q", test.body, test.report, got, test.want)
		}
	}
}
