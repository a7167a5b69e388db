package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runBacktest(t *testing.T, input string, args ...string) (string, error) {
	var out strings.Builder
	command := NewCommand("foresail")
	command.SetArgs(append([]string{"backtest"}, args...))
	command.SetIn(strings.NewReader(input))
	command.SetOut(&out)
	command.SetErr(io.Discard)
	err := command.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBacktestReadsATraceAndWritesAReport(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	out, err := runBacktest(t, "time;hits\n14.03.2024 13:00;1,5\n14.03.2024 13:01;2 K\n", "--trace", "-", "-o", "json", "--report", page)
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Trace struct{ Samples, Total float64 }
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil || got.Trace.Samples != 2 || got.Trace.Total != 2001.5 {
		t.Errorf("got %s, %v", out, err)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "<svg") {
		t.Errorf("the report has no chart: %v", err)
	}
}

func TestBacktestRefusesFlagsThatDoNotFit(t *testing.T) {
	noCluster := httptest.NewServer(http.NotFoundHandler())
	defer noCluster.Close()
	for arguments, want := range map[string]string{
		"hpa/web --server " + noCluster.URL:                   "--prometheus URL",
		"deploy/web --trace t":                                "not one HPA",
		"-A --trace t":                                        "cannot go with -A",
		"--prometheus http://localhost":                       "whose history",
		"--prometheus http://localhost --trace t":             "not both",
		"--trace t --selector a=b":                            "--selector needs --prometheus",
		"--trace t --backlog q":                               "--backlog needs --prometheus",
		"--pod-rate 5":                                        "--pod-rate needs --trace",
		"--max-wait soon":                                     "such as 60s",
		"-A --prometheus " + noCluster.URL + " --max-wait 1m": "comes from its policy",
		"--trace-sum":                                         "--trace-sum needs --trace",
		"--trace t --since 2y":                                "400d",
		"--cpu-request lots":                                  "500m",
		"--report no/such/folder.html":                        "no folder",
	} {
		if _, err := runBacktest(t, "", strings.Fields(arguments)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
