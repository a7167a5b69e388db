package recording_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/internal/tune"
)

// runs writes ten rows whose durations rise in equal steps.
func runs(memoryMB, usedMB int, firstMs, stepMs float64) (rows string) {
	for i := range 10 {
		rows += fmt.Sprintf("f,%d,%d,%.2f\n", memoryMB, usedMB, firstMs+stepMs*float64(i))
	}
	return rows
}

func TestFailuresAreInferredWhereNoStatusIsGiven(t *testing.T) {
	works := runs(1024, 200, 4210, 13)
	for name, c := range map[string]struct {
		rows string
		want map[string]int
	}{
		"all work":                     {runs(512, 200, 8300, 31) + works, nil},
		"as fast with less memory":     {runs(512, 200, 3900, 31) + works, nil},
		"on the timeout":               {runs(512, 200, 6000, 0) + works, map[string]int{"512 timed out": 10}},
		"just past the timeout":        {runs(512, 200, 30_028, 0.4) + works, map[string]int{"512 timed out": 10}},
		"some time out":                {runs(512, 200, 5700, 21) + runs(512, 200, 6003, 0.3) + works, map[string]int{"512 timed out": 10}},
		"one at a larger size too":     {runs(512, 200, 6003, 0) + works + "f,1024,200,6004.1\n", map[string]int{"512 timed out": 10, "1024 timed out": 1}},
		"a timeout that was raised":    {runs(512, 200, 4000, 0) + works, map[string]int{"512 timed out": 10}},
		"a straggler on a second":      {works + "f,1024,200,5004.4\n", nil},
		"a spread that meets a second": {runs(1024, 200, 1975, 3.3), nil},
		"a function that waits":        {runs(128, 60, 2011, 9) + runs(1024, 60, 2001, 0.2), nil},
		"memory full":                  {runs(128, 127, 5100, 9) + works, map[string]int{"128 out of memory": 10}},
		"died early":                   {runs(128, 90, 640, 9) + runs(256, 190, 710, 9) + works, map[string]int{"128 crashed": 10, "256 crashed": 10}},
		"fast at every size at times":  {runs(512, 200, 8300, 31) + "f,512,200,14\n" + works + "f,1024,200,12\n", nil},
	} {
		recording, err := read(t, header+c.rows, "")
		got := map[string]int{}
		for size, invocations := range recording.BySize {
			for _, invocation := range invocations {
				if invocation.Outcome != tune.Succeeded {
					got[fmt.Sprint(size, " ", invocation.Outcome)]++
				}
			}
		}
		if err != nil || !maps.Equal(got, c.want) || len(recording.Warnings) != min(1, len(c.want)) {
			t.Errorf("%s: got %v, %v, with warnings %q; want %v", name, got, err, recording.Warnings, c.want)
		}
	}
}

func TestAStatusColumnIsBelieved(t *testing.T) {
	got, err := read(t, strings.TrimSpace(header)+",Status\n"+runs(128, 128, 2000, 0), "")
	if err != nil || got.BySize[128][0].Outcome != tune.Succeeded || got.Warnings != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestReportsAreReadFromAnyLog(t *testing.T) {
	const (
		cold   = "REPORT RequestId: a\tDuration: 812.05 ms\tBilled Duration: 900 ms\tMemory Size: 512 MB\tMax Memory Used: 61 MB\tInit Duration: 140.5 ms\t"
		killed = "REPORT RequestId: b\tDuration: 90.5 ms\tBilled Duration: 91 ms\tMemory Size: 128 MB\tMax Memory Used: 99 MB\tStatus: error\tError Type: Runtime.OutOfMemory"
		events = `{"type":"platform.report","record":{"requestId":"a","status":"success","metrics":{"durationMs":812.05,"memorySizeMB":512,"maxMemoryUsedMB":61,"initDurationMs":140.5}}}
{"type":"platform.report","record":{"requestId":"b","status":"error","errorType":"Runtime.OutOfMemory","metrics":{"durationMs":90.5,"memorySizeMB":128,"maxMemoryUsedMB":99}}}`
	)
	want := map[int][]tune.Invocation{
		512: {{Outcome: tune.Succeeded, DurationMs: 812.05, Cold: true, InitMs: 140.5, UsedMB: 61}},
		128: {{Outcome: tune.OutOfMemory, DurationMs: 90.5, UsedMB: 99, Detail: "Runtime.OutOfMemory"}},
	}
	for name, text := range map[string]string{
		"CSV":           "timestamp,message\n1710421200000,\"START RequestId: a\n\"\n1710421201000,\"" + cold + "\n\"\n1710421202000,\"" + killed + "\"\n",
		"two functions": "@log,@message\nf," + cold + "\ng," + strings.Replace(cold, "512", "256", 1) + "\nf," + killed + "\n",
		"plain log":     "2024-03-14T13:00:00 stream said \"hello, world\n2024-03-14T13:00:01 stream " + cold + "\n2024-03-14T13:00:02 stream " + killed,
		"overlap":       cold + "\n" + killed + "\n" + cold,
		"JSON log":      events,
		"JSON in CSV":   "timestamp,message\n1710421200000,\"" + strings.NewReplacer(`"`, `""`, "\n", "\"\n1710421201000,\"").Replace(events) + "\"\n",
	} {
		got, err := read(t, text, "f")
		if diff := cmp.Diff(want, got.BySize); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if _, err := read(t, cold+"\nREPORT RequestId: c\tDuration: 5.1 ms\tBilled Dur", ""); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a report that is cut short: %v", err)
	}
}
