package recording_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/foresail-dev/foresail/internal/cli/recording"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

const header = "Function,Memory Size,Max Memory Used,Duration\n"

func read(t *testing.T, text, function string) (replay.Recording, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := recording.ReadFile(path, "")
	if err != nil {
		return replay.Recording{}, err
	}
	return file.Recording(function)
}

func TestEverySpellingGivesTheSameInvocation(t *testing.T) {
	const row = "f,1024,62,1250.5\n"
	want := map[int][]tune.Invocation{1024: {{Outcome: tune.Succeeded, DurationMs: 1250.5, UsedMB: 62}}}
	for name, text := range map[string]string{
		"plain":              header + row + "g,128,60,9.5\n",
		"billed comes first": "Billed Duration," + header + "1300," + row,
		"Windows":            "\ufeff" + strings.ReplaceAll(header+row, "\n", "\r\n"),
		"decimal comma":      strings.ReplaceAll(header, ",", ";") + "f;1.024;62;1.250,5\n",
		"title and totals":   "Exported on Monday\n\n" + header + row + header + "Total,,62,1250.5\nEnd of report\n",
		"units in cells":     header + "f,1 GB,62 MB,\"1,250.5 ms\"\n",
		"units in headings":  "duration_s,Memory (GB),max_memory_used_mb\n1.2505,1,62\n",
		"Logs Insights":      "@memorySize,@maxMemoryUsed,@duration,@initDuration\n1024000000,62000000,1250.5,\n",
	} {
		got, err := read(t, text, "f")
		if diff := cmp.Diff(want, got.BySize); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAFunctionMayBeNamedLikeARowOfTotals(t *testing.T) {
	if got, err := read(t, header+"sum,128,60,5\nsum,128,60,6\nTotal,256,120,11\n", ""); err != nil || len(got.BySize[128]) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestColdStartsAndFailuresAreRead(t *testing.T) {
	got, err := read(t, "Memory Size,Duration,Init Duration,Status\n128,5,200,success\n128,,,Runtime.OutOfMemory\n128,3000,,timeout\n128,7,,KeyError\n", "")
	want := []tune.Invocation{
		{Outcome: tune.Succeeded, DurationMs: 5, InitMs: 200, Cold: true},
		{Outcome: tune.OutOfMemory, Detail: "Runtime.OutOfMemory"},
		{Outcome: tune.TimedOut, DurationMs: 3000, Detail: "timeout"},
		{Outcome: tune.Crashed, DurationMs: 7, Detail: "KeyError"},
	}
	if diff := cmp.Diff(want, got.BySize[128]); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                         "it is empty",
		header:                                     "no invocations",
		"Function,Memory Size\nf,128\n":            `"Memory Size" and "Duration"`,
		header + "f,128,60,fast\n":                 `line 2: Duration: "fast" is not a number`,
		header + "f,128,60,-5\n":                   "is negative",
		header + "f,128,60,\n":                     "line 2: it has no Duration",
		header + "f,128,60,5 min\n":                "unknown unit",
		header + "f,128,60,12,5\n":                 "5 cells under 4 headings",
		header + "f,0.5,60,5\n":                    "whole number of MB",
		header + ",128,60,5\n":                     "no Function",
		header + "f,128,60,5\ng,128,60,5\n":        "pass --function with one of: f, g",
		"Memory Size;Duration\n128;1.250\n":        "--replay-decimal",
		"Memory Size;Duration\n128;1.5\n128;1,5\n": "decimal marks differ",
		"Memory Size,Duration (ticks)\n128,5\n":    "unknown unit",
		"Memory Size,Duration,Duration\n128,5,6\n": "remove one",
	} {
		if _, err := read(t, text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
	}
}
