package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIntervalsMatchTheTTable(t *testing.T) {
	// The deviation is 1.581, and t with 4 degrees of freedom is 2.776.
	if got := meanOf([]float64{1, 2, 3, 4, 5}).plusMinus(3); got != "3.000 ± 1.963" {
		t.Errorf("the mean is %s", got)
	}
	if got := ratioOf([]float64{9, 90, 900}, []float64{10, 100, 1000}).change(); got != "-10.0% (-10.0 to -10.0)" {
		t.Errorf("the paired ratio is %s", got)
	}
}

func TestRewritesOnlyBetweenItsMarkers(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte("before\n<!-- bench:a -->old<!-- /bench:a -->\nafter <!-- bench:b -->\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	figures := newTable("Name", "Figure")
	figures.add("x", "1")
	for range 2 {
		if err := rewritePage(path, "a", figures.String()); err != nil {
			t.Fatal(err)
		}
	}
	if rewritePage(path, "b", "lost") == nil {
		t.Error("a section with no closing marker was written")
	}
	want := "before\n<!-- bench:a -->\n| Name | Figure |\n| --- | ---: |\n| x | 1 |\n\n<!-- /bench:a -->\nafter <!-- bench:b -->\n"
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("the page is\n%s", got)
	}
}

func TestEverySectionHasItsMarkers(t *testing.T) {
	if _, err := chooseSections("", "../../docs"); err != nil {
		t.Error(err)
	}
}

func TestBadArgumentsAreNamedBeforeAnythingRuns(t *testing.T) {
	short := t.TempDir()
	rows := "timestamp,requests\n2026-01-05T00:00:00Z,5\n2026-01-05T00:01:00Z,6\n"
	if err := os.WriteFile(filepath.Join(short, "brief.csv"), []byte(rows), 0o644); err != nil {
		t.Fatal(err)
	}
	usual := sizes{seeds: 10, services: 30}
	for want, err := range map[string]error{
		`no section "nope"`:  runBench("", "nope", "../../docs", usual),
		"at least 2 seeds":   runBench("", "", "../../docs", sizes{seeds: 1, services: 2}),
		"2 services":         runBench("", "", "../../docs", sizes{seeds: 2}),
		"holds no .csv file": runBench(t.TempDir(), "", "../../docs", usual),
		"brief is 2m0s long": runBench(short, "", "../../docs", usual),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
