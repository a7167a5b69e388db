package decide_test

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/foresail-dev/foresail/internal/cli/decide"
	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// echo answers with the ready pods, or with no value when CPU is absent.
type echo struct{}

func (echo) Decide(o policy.Observation) policy.Decision {
	if o.CPU == nil {
		return policy.Decision{Reason: "no CPU"}
	}
	return policy.Decision{Replicas: &o.Ready, Reason: "a < b"}
}

const line = `{"time":"2026-01-05T09:00:00Z","replicas":8,"cpu":0,"laterField":1}`

func TestAnswersEachLineBeforeReadingTheNext(t *testing.T) {
	input, feed := io.Pipe()
	answers, output := io.Pipe()
	go func() { output.CloseWithError(decide.Stream(t.Context(), echo{}, input, output)) }()
	reader := bufio.NewReader(answers)
	for _, exchange := range [][2]string{
		{"\ufeff" + line + "\r\n", `{"replicas":8,"reason":"a < b"}`},
		{"\n" + `{"time":"2026-01-05T09:00:15Z","replicas":8,"ready":0,"cpu":null}` + "\n", `{"replicas":null,"reason":"no CPU"}`},
	} {
		if _, err := io.WriteString(feed, exchange[0]); err != nil {
			t.Fatal(err)
		}
		if got, err := reader.ReadString('\n'); err != nil || got != exchange[1]+"\n" {
			t.Errorf("got %q, %v; want %s", got, err, exchange[1])
		}
	}
	feed.Close()
}

func TestUTF16FromPowerShellIsRead(t *testing.T) {
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n" + line + "\r\n")
	var out strings.Builder
	if err := decide.Stream(t.Context(), echo{}, strings.NewReader(text), &out); err != nil || strings.Count(out.String(), `"replicas":8`) != 2 {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestBadLineIsNamedAndEarlierAnswersStand(t *testing.T) {
	for bad, want := range map[string]string{
		`{"replicas":8}`:                     `line 2: "time" is missing`,
		`{"time":"2026-01-05T09:00:15Z"}`:    `line 2: "replicas" is missing`,
		`{"time":"Monday","replicas":8}`:     "Monday",
		`{"replicas":"8"}`:                   "line 2: replicas is a JSON string; want int",
		`replicas=8`:                         "line 2: not a JSON observation",
		strings.Repeat(" ", 1<<20) + `{"a"}`: "line 2 is longer than 256 KiB",
	} {
		var out strings.Builder
		err := decide.Stream(t.Context(), echo{}, strings.NewReader(line+"\n"+bad+"\n"), &out)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(out.String(), "\n") != 1 {
			t.Errorf("got %v after %q; want %s", err, out.String(), want)
		}
	}
}
