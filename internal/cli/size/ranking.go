package size

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/cli/render"
)

// mostRows keeps the text to a screen.
const mostRows = 15

// Ranking is many HPAs' results.
type Ranking struct {
	HPAs    []*Result `json:"hpas"`
	Skipped []Skipped `json:"skipped"`
	// MonthlySaving is net of the pods that need more.
	MonthlySaving float64 `json:"monthlySaving"`
	MonthlyCost   float64 `json:"monthlyCost"`
	// Details makes the text give every result in full.
	Details bool `json:"-"`
}

// Skipped is an HPA or a file that could not be read.
type Skipped struct {
	HPA    string `json:"hpa"`
	Reason string `json:"reason"`
}

// Rank puts the largest saving first, and adds up the savings.
func Rank(results []*Result, skipped []Skipped) *Ranking {
	ranking := &Ranking{HPAs: append([]*Result{}, results...), Skipped: append([]Skipped{}, skipped...)}
	slices.SortFunc(ranking.HPAs, func(a, b *Result) int {
		return cmp.Or(cmp.Compare(b.MonthlySaving, a.MonthlySaving), strings.Compare(a.HPA, b.HPA))
	})
	slices.SortFunc(ranking.Skipped, func(a, b Skipped) int { return strings.Compare(a.HPA, b.HPA) })
	for _, one := range ranking.HPAs {
		ranking.MonthlySaving += one.MonthlySaving
		ranking.MonthlyCost += one.MonthlyCost
	}
	return ranking
}

func (r *Result) row() render.Row {
	if r.Reason != "" {
		return render.Row{Cells: []string{r.HPA, "", "", "", "", r.Reason}}
	}
	before, after := r.requested("")
	floor, remark := "", ""
	if r.MinReplicas != nil {
		floor = render.Money(r.MinReplicas.MonthlyCost)
	}
	if len(r.Warnings) > 0 {
		remark = "has warnings"
	}
	return render.Row{Cells: []string{
		r.HPA, render.Money(r.MonthlySaving), cpuText(before.CPU) + " to " + cpuText(after.CPU),
		memoryText(int64(before.Memory)) + " to " + memoryText(int64(after.Memory)), floor, remark,
	}}
}

// WriteText writes the ranking for a terminal.
func (r *Ranking) WriteText(out io.Writer) error {
	table := &render.Table{Header: []string{"HPA", "Saved a month", "CPU a pod", "Memory a pod", "minReplicas costs", ""}, TextColumns: []int{5}}
	for _, one := range r.HPAs {
		table.Rows = append(table.Rows, one.row())
	}
	var skipped []string
	for _, one := range r.Skipped {
		skipped = append(skipped, one.HPA+": "+one.Reason)
	}
	hidden, hint := "", " For the notes and the changes, give --details or name one HPA."
	switch {
	case r.Details:
		hint = ""
	case len(table.Rows) > mostRows:
		table.Rows, hidden = table.Rows[:mostRows], fmt.Sprintf("and %d more\n", len(table.Rows)-mostRows)
	}
	if !r.Details && len(skipped) > mostRows {
		skipped = append(skipped[:mostRows], fmt.Sprintf("and %d more", len(skipped)-mostRows))
	}
	var text strings.Builder
	if len(r.HPAs) > 0 {
		text.WriteString(table.Text() + hidden + "\n" + render.Wrap("", fmt.Sprintf("These requests would save about %s a month, of %s. All figures are estimates.%s",
			render.Money(r.MonthlySaving), render.Money(r.MonthlyCost), hint)))
	}
	text.WriteString(render.List("Skipped", skipped))
	for _, one := range r.HPAs {
		if r.Details {
			text.WriteString("\n")
			_ = one.WriteText(&text) // a strings.Builder cannot fail
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
