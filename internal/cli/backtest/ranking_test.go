package backtest

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/scaling/podsize"
	"github.com/foresail-dev/foresail/internal/sim"
)

// rankingOf200 repeats one result at 140 prices, and skips 60 HPAs for two causes. The dearest ten have no verdict.
func rankingOf200(t *testing.T) *Ranking {
	subject := subjectOf(t, "maxReplicas: 60, metrics: ["+cpuAt(30)+"]")
	one, _ := mustRun(t, subject, traceOf(t, 12*time.Hour, sim.Daily(200, 900), 100), Options{CorePrice: podsize.DefaultPrices.Core})
	ranking := &Ranking{}
	for i := 1; i <= 200; i++ {
		subject.HPA.Name = fmt.Sprint("app", strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i)))
		result, comparison := *one, *one.Comparison
		result.HPA, result.Comparison, result.Verdict.Outcome = subject.name(), &comparison, Saves
		result.Saving.MonthlyCost = float64(i)
		var err error
		switch {
		case i > 190:
			err = errors.New("the pods' CPU request is unknown")
		case i > 140:
			err = fmt.Errorf("there is no CPU history for Deployment shop/%s", subject.HPA.Name)
		case i > 130:
			result.Verdict.Outcome = Inconclusive
		}
		ranking.add(&subject, &result, err)
	}
	ranking.finish()
	return ranking
}

func TestARankingOf200FitsAScreenAndItsPageHasThemAll(t *testing.T) {
	ranking := rankingOf200(t)
	if first := ranking.HPAs[0].Saving.MonthlyCost; first != 130 || ranking.MonthlySaving != 130*131/2 {
		t.Errorf("the first saves %v, and all save %v", first, ranking.MonthlySaving)
	}
	var short, long strings.Builder
	err := ranking.WriteText(&short)
	ranking.Details = true
	path := filepath.Join(t.ArtifactDir(), "ranking.html")
	if err := errors.Join(err, ranking.WriteText(&long), ranking.Page().Save(path)); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(short.String(), "\n"); lines > 35 || strings.Count(long.String(), "shop/app") < 200 {
		t.Errorf("got %d lines:\n%s\nand with details:\n%s", lines, short.String(), long.String())
	}
	wantText(t, strings.Join(strings.Fields(short.String()), " "), "and 125 more", "$8,515 a month, on 130 of 200 HPAs", "10 inconclusive, 60 skipped", "and 46 more.", "and 6 more.")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range []string{`<a href="#hpa-`, `<section id="hpa-`, `"Chart: Pods"`} {
		if count := strings.Count(string(page), each); count != 140 {
			t.Errorf("the page has %s %d times", each, count)
		}
	}
}

func TestAQuickSweepFindsAboutTheSameBestTarget(t *testing.T) {
	subject, source := subjectOf(t, "maxReplicas: 60, metrics: ["+cpuAt(33)+"]"), traceOf(t, 12*time.Hour, sim.Daily(300, 2000), 100)
	full, _ := mustRun(t, subject, source, Options{})
	quick, _ := mustRun(t, subject, source, Options{quickSweep: true})
	if tried := len(quick.drawing.runs.sweep); tried > 30 || quick.Saving != full.Saving || math.Abs(quick.Best.PodHours/full.Best.PodHours-1) > 0.01 {
		t.Errorf("%d targets gave %+v, and all gave %+v", tried, quick.Comparison, full.Comparison)
	}
}
