package backtest

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/cli/render"
	"github.com/foresail-dev/foresail/internal/cli/terminal"
)

// mostRows and mostCauses keep the text to a screen.
const mostRows, mostCauses = 15, 5

const rankingNote = "All figures are simulated. Bad is the share of bad requests or late messages, or of overload where there is no objective. " +
	"Without the objective's queries, it comes from an assumed curve."

func (r *Ranking) summary() string {
	total, saving := len(r.HPAs)+len(r.Skipped), r.count(Saves)
	summary := fmt.Sprintf("Foresail would have saved about %s a month, on %d of %d HPAs.", money(r.MonthlySaving), saving, total)
	if saving == 0 {
		summary = fmt.Sprintf("Foresail shows no saving on any HPA, of %d.", total)
	}
	if r.MonthlySizeSaving > 0 {
		summary += fmt.Sprintf(" Smaller pods would save about %s a month, which overlaps with any saving from fewer; see foresail size.", money(r.MonthlySizeSaving))
	}
	return summary
}

// otherVerdicts counts the HPAs that add nothing to the total.
func (r *Ranking) otherVerdicts() string {
	var counts []string
	for _, outcome := range []Outcome{MoreReliable, NoHelp, Inconclusive} {
		if count := r.count(outcome); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	if len(r.Skipped) > 0 {
		counts = append(counts, fmt.Sprintf("%d skipped", len(r.Skipped)))
	}
	if len(counts) == 0 {
		return ""
	}
	return "Not in the total: " + strings.Join(counts, ", ") + "."
}

func (r *Ranking) table() *render.Table {
	table := &render.Table{Header: []string{"HPA", "Verdict", "Saved a month", "Saved", "Pod-hours", "Target", "Best", "Bad now", "Bad then", "Warnings"}, TextColumns: []int{1}}
	for i, one := range r.HPAs {
		table.Rows = append(table.Rows, render.Row{Link: sectionID(i), Cells: []string{
			one.HPA, string(one.Verdict.Outcome), money(one.Saving.MonthlyCost), fmt.Sprintf("%d%%", percentOf(one.Saving.Share)), amount(one.Current.PodHours),
			one.Current.targetName(), one.Best.targetName(), percent(one.Current.BadShare), percent(one.Foresail.BadShare), fmt.Sprint(len(one.Warnings)),
		}})
	}
	if slices.ContainsFunc(r.HPAs, func(one *Result) bool { return one.Size != nil && one.Size.Reason == "" }) {
		table.Header = append(table.Header, "Saved by size")
		for i, one := range r.HPAs {
			table.Rows[i].Cells = append(table.Rows[i].Cells, money(one.sizeSaving()))
		}
	}
	return table
}

func (r *Ranking) skippedLines() []string {
	var lines []string
	for _, one := range r.Skipped {
		lines = append(lines, one.HPA+": "+one.Reason)
	}
	return lines
}

// causeLines has an item for each cause, with the first HPA's reason as the example.
func (r *Ranking) causeLines() []string {
	var lines []string
	for _, group := range r.skippedByCause() {
		line := group[0].HPA + ": " + strings.TrimSuffix(group[0].Reason, ".") + "."
		var others []string
		for _, one := range group[1:] {
			others = append(others, one.HPA)
		}
		if len(others) > 0 {
			line += " Likewise " + terminal.FirstFew(others) + "."
		}
		lines = append(lines, line)
	}
	return lines
}

// WriteText writes the ranking for a terminal.
func (r *Ranking) WriteText(out io.Writer) error {
	table, skipped, hidden := r.table(), r.skippedLines(), ""
	if !r.Details {
		skipped = r.causeLines()
		if len(table.Rows) > mostRows {
			table.Rows, hidden = table.Rows[:mostRows], fmt.Sprintf("and %d more\n", len(table.Rows)-mostRows)
		}
		if len(skipped) > mostCauses {
			skipped = append(skipped[:mostCauses], fmt.Sprintf("There are %d more causes.", len(skipped)-mostCauses))
		}
	}
	var text strings.Builder
	if len(r.HPAs) > 0 {
		text.WriteString(table.Text() + hidden + "\n" + render.Wrap("", r.summary()+" "+r.otherVerdicts()) +
			render.Wrap("", rankingNote+" For an HPA's assumptions and warnings, run foresail backtest hpa/NAME."))
	}
	text.WriteString(render.List("Skipped", skipped))
	if hidden != "" || len(skipped) < len(r.Skipped) {
		text.WriteString("\n--details, --report FILE.html or -o json lists every HPA.\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}
