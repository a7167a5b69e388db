package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/foresail-dev/foresail/internal/cli/render"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

const (
	// mostAtOnce bounds the load on Prometheus, however many cores there are.
	mostAtOnce = 4
	// worthACurve is how many savings it takes for a chart to show more than the table does.
	worthACurve = 6
)

// Ranking is many HPAs' results, the largest saving first.
type Ranking struct {
	HPAs    []*Result `json:"hpas"`
	Skipped []Skipped `json:"skipped"`
	// MonthlySaving adds up only the HPAs whose outcome is Saves.
	MonthlySaving float64 `json:"monthlySaving"`
}

// Skipped is an HPA that could not be backtested.
type Skipped struct {
	HPA    string `json:"hpa"`
	Reason string `json:"reason"`
}

// Rank backtests each subject. One that fails is listed as skipped. options.Progress counts HPAs.
func Rank(ctx context.Context, subjects []Subject, source Prometheus, options Options) (*Ranking, error) {
	// One query shows a wrong address or credential, where each HPA would wait to find it out.
	if _, err := source.Client.Samples(ctx, "vector(1)", source.To); errors.Is(err, prom.ErrUnavailable) {
		return nil, err
	}
	progress := options.Progress
	options.Progress = nil
	ranking := &Ranking{HPAs: []*Result{}, Skipped: []Skipped{}}
	var mu sync.Mutex // guards ranking
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	for _, subject := range subjects {
		group.Go(func() error {
			result, err := Run(ctx, subject, source, options)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			if ranking.add(subject.name(), result, err); progress != nil {
				progress(len(ranking.HPAs)+len(ranking.Skipped), len(subjects))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortFunc(ranking.HPAs, func(a, b *Result) int {
		return cmp.Or(cmp.Compare(b.Saving.MonthlyCost, a.Saving.MonthlyCost), cmp.Compare(b.Saving.PodHours, a.Saving.PodHours), cmp.Compare(a.HPA, b.HPA))
	})
	slices.SortFunc(ranking.Skipped, func(a, b Skipped) int { return cmp.Compare(a.HPA, b.HPA) })
	for _, result := range ranking.HPAs {
		if result.Verdict.Outcome == Saves {
			ranking.MonthlySaving += result.Saving.MonthlyCost
		}
	}
	return ranking, nil
}

func (r *Ranking) add(name string, result *Result, err error) {
	switch {
	case err != nil:
		r.Skipped = append(r.Skipped, Skipped{name, err.Error()})
	case result.Comparison == nil:
		r.Skipped = append(r.Skipped, Skipped{name, result.Verdict.Summary})
	default:
		// The detail is megabytes for each HPA.
		result.drawing = nil
		r.HPAs = append(r.HPAs, result)
	}
}

func (r *Ranking) summary() string {
	saving := 0
	for _, result := range r.HPAs {
		if result.Verdict.Outcome == Saves {
			saving++
		}
	}
	total := len(r.HPAs) + len(r.Skipped)
	if saving == 0 {
		return fmt.Sprintf("Foresail shows no saving on any HPA, of %d.", total)
	}
	return fmt.Sprintf("Foresail would have saved about %s a month, on %d of %d HPAs.", money(r.MonthlySaving), saving, total)
}

const rankingNote = "All figures are simulated. Bad is the share of bad requests, or of overload where there is no objective. " +
	"Unless a policy gives the objective's queries, it comes from an assumed curve. " +
	"For an HPA's assumptions and warnings, run foresail backtest hpa/NAME."

func (r *Ranking) table() *render.Table {
	table := &render.Table{Header: []string{"HPA", "Verdict", "Saved a month", "Saved", "Pod-hours", "Target", "Best", "Bad now", "Bad then", "Warnings"}, TextColumns: []int{1}}
	for _, one := range r.HPAs {
		table.Rows = append(table.Rows, render.Row{Highlight: one.Verdict.Outcome == Saves, Cells: []string{
			one.HPA, string(one.Verdict.Outcome), money(one.Saving.MonthlyCost), fmt.Sprintf("%d%%", percentOf(one.Saving.Share)), amount(one.Current.PodHours),
			fmt.Sprintf("%d%%", one.Current.CPUTarget), fmt.Sprintf("%d%%", one.Best.CPUTarget), percent(one.Current.BadShare), percent(one.Foresail.BadShare), fmt.Sprint(len(one.Warnings)),
		}})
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

// WriteText writes the ranking for a terminal.
func (r *Ranking) WriteText(out io.Writer) error {
	var text strings.Builder
	if len(r.HPAs) > 0 {
		text.WriteString(tableText(r.table()) + "\n" + wrap("", r.summary()) + wrap("", rankingNote))
	}
	_, err := io.WriteString(out, text.String()+listText("Skipped", r.skippedLines()))
	return err
}

// Page is the ranking as a report.
func (r *Ranking) Page() render.Page {
	page := render.Page{Title: "Backtest of every HPA", Subtitle: rankingNote, Summary: r.summary(), Tone: render.Warning, Footer: footer()}
	running, total := render.Series{X: []float64{0}, Y: []float64{0}}, 0.0
	for _, one := range r.HPAs {
		if one.Verdict.Outcome == Saves {
			total += one.Saving.MonthlyCost
			running.X, running.Y = append(running.X, float64(len(running.X))), append(running.Y, total)
		}
	}
	ranked := render.Section{Table: r.table()}
	if total > 0 {
		page.Tone = render.Good
	}
	if len(running.X) > worthACurve {
		ranked.Charts = []render.Chart{{Title: "Saved a month, adopting from the top", XLabel: "HPAs adopted", YLabel: "$", Short: true, Series: []render.Series{running}}}
	}
	page.Sections = []render.Section{ranked}
	if len(r.Skipped) > 0 {
		page.Sections = append(page.Sections, render.Section{Title: "Skipped", List: r.skippedLines()})
	}
	for _, one := range r.HPAs {
		page.Sections = append(page.Sections, render.Section{
			Title: one.HPA, Paragraphs: []string{one.Verdict.Summary, one.describeCheck()}, Table: one.table(), List: slices.Concat(one.Warnings, one.Assumptions),
		})
	}
	return page
}
