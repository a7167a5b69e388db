package backtest

import (
	"fmt"
	"slices"

	"github.com/foresail-dev/foresail/internal/cli/render"
)

// worthACurve is how many savings it takes for a chart to show more than the table does.
const worthACurve = 6

func sectionID(rank int) string { return fmt.Sprintf("hpa-%d", rank+1) }

// Page is the ranking as a report: totals, the table, what was skipped, and a section for each HPA.
func (r *Ranking) Page() render.Page {
	page := render.Page{Title: "Backtest, ranked by saving", Summary: r.summary(), Tone: render.Warning, Footer: footer()}
	if r.count(Saves) > 0 {
		page.Tone = render.Good
	}
	if len(r.HPAs) > 0 {
		page.Subtitle, page.Figures = r.period()+" "+rankingNote, r.figures()
		if r.count(Saves) >= worthACurve {
			page.Sections = append(page.Sections, render.Section{Charts: []render.Chart{r.runningTotal()}})
		}
		page.Sections = append(page.Sections, render.Section{
			Title: "Ranking", Table: r.table(),
			Paragraphs: []string{"Target is the HPA's, in percent of CPU or in a queue's messages a pod, and Best the cheapest in hindsight. Bad now is under the HPA, and Bad then under Foresail."},
		})
	}
	if len(r.Skipped) > 0 {
		skipped := render.Section{Title: "Skipped", List: r.causeLines()}
		if len(skipped.List) < len(r.Skipped) {
			skipped.Fold = &render.Fold{Title: fmt.Sprintf("All %d", len(r.Skipped)), List: r.skippedLines()}
		}
		page.Sections = append(page.Sections, skipped)
	}
	for i, one := range r.HPAs {
		paragraphs := append([]string{one.Verdict.Summary, one.describeCheck()}, one.proposalSummary()...)
		if one.Size != nil {
			paragraphs = append(paragraphs, "Pod size: "+one.Size.Brief())
		}
		page.Sections = append(page.Sections, render.Section{
			ID: sectionID(i), Title: fmt.Sprintf("%d. %s", i+1, one.HPA), Paragraphs: paragraphs,
			Table: one.table(), Charts: []render.Chart{one.overview}, List: one.Warnings,
			Fold: &render.Fold{Title: "Details and assumptions", List: slices.Concat(one.Verdict.Details, one.Assumptions)},
		})
	}
	return page
}

func (r *Ranking) period() string {
	from := slices.MinFunc(r.HPAs, func(a, b *Result) int { return a.From.Compare(b.From) }).From
	to := slices.MaxFunc(r.HPAs, func(a, b *Result) int { return a.To.Compare(b.To) }).To
	return fmt.Sprintf("Load from %s to %s UTC.", from.UTC().Format(timeLayout), to.UTC().Format(timeLayout))
}

func (r *Ranking) figures() []render.Figure {
	var podHours, saved float64
	for _, one := range r.HPAs {
		podHours += one.Current.PodHours
		if one.Verdict.Outcome == Saves {
			saved += one.Saving.PodHours
		}
	}
	var tone render.Tone
	if saved > 0 {
		tone = render.Good
	}
	return []render.Figure{
		{Label: "Saved a month", Value: money(r.MonthlySaving), Detail: "of " + money(r.MonthlyCost) + " for the HPAs replayed", Tone: tone},
		{Label: "Pod-hours", Value: moreOrFewer(-shareOf(saved, podHours)), Detail: fmt.Sprintf("%s against %s", amount(podHours-saved), amount(podHours)), Tone: tone},
		{Label: "HPAs that save", Value: fmt.Sprintf("%d of %d", r.count(Saves), len(r.HPAs)+len(r.Skipped)), Detail: r.otherVerdicts()},
	}
}

func (r *Ranking) runningTotal() render.Chart {
	running, total := render.Series{X: []float64{0}, Y: []float64{0}}, 0.0
	for _, one := range r.HPAs {
		if one.Verdict.Outcome == Saves {
			total += one.Saving.MonthlyCost
			running.X, running.Y = append(running.X, float64(len(running.X))), append(running.Y, total)
		}
	}
	return render.Chart{Title: "Dollars saved a month, adopting from the top", XLabel: "HPAs adopted", Short: true, Series: []render.Series{running}}
}
