// Package tunepage draws the tuner's result as an HTML report.
package tunepage

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/foresail-dev/foresail/internal/cli/render"
	"github.com/foresail-dev/foresail/internal/tune"
)

// New lays out the page.
func New(r *tune.Result) render.Page {
	page := render.Page{
		Title: "Memory and timeout for " + r.Function, Subtitle: r.Effort(), Summary: r.Headline(), Tone: render.Warning,
		Footer: fmt.Sprintf("Costs are at $%s a GB-second and $%.2f a million requests.",
			strconv.FormatFloat(r.Goal.Prices.GBSecond, 'f', -1, 64), r.Goal.Prices.MillionRequests),
	}
	if r.Met {
		steady := r.Expected.Steady()
		page.Tone, page.Figures = render.Good, []render.Figure{
			{Label: "Memory", Value: tune.Megabytes(r.MemoryMB)},
			{Label: "Timeout", Value: fmt.Sprintf("%d s", r.TimeoutSeconds)},
			{Label: "Duration", Value: tune.Milliseconds(steady.DurationMs.Mean), Detail: "p95 " + tune.Milliseconds(steady.P95Ms)},
			{Label: "Cost", Value: fmt.Sprintf("$%.2f", steady.CostPerMillion.Mean), Detail: "a million invocations"},
		}
	}
	if len(r.Warnings) > 0 {
		page.Sections = append(page.Sections, render.Section{Title: "Warnings", List: r.Warnings})
	}
	if r.Resources != nil {
		page.Sections = append(page.Sections, render.Section{Title: "Set in the Job", Code: r.JobSnippet()})
	}
	page.Sections = slices.Concat(page.Sections, tableSections(r, r.Comparisons()...),
		[]render.Section{{Title: "Against memory", Charts: sizeCharts(r)}, searchSection(r)}, tableSections(r, r.SizesTable()))
	return page
}

func tableSections(r *tune.Result, tables ...tune.Table) []render.Section {
	var sections []render.Section
	for _, t := range tables {
		shown := &render.Table{Header: t.Header, TextColumns: []int{len(t.Header) - 1}}
		for _, cells := range t.Rows {
			shown.Rows = append(shown.Rows, render.Row{Cells: cells, Highlight: r.Met && (cells[0] == tune.Recommended || cells[0] == tune.Megabytes(r.MemoryMB))})
		}
		sections = append(sections, render.Section{Title: t.Title, Table: shown})
	}
	return sections
}

func sizeCharts(r *tune.Result) []render.Chart {
	plot := func(name string, style render.Style, color render.Color, sizes []tune.Size, value func(*tune.Starts) float64) render.Series {
		series := render.Series{Name: name, Style: style, Color: color}
		for _, size := range sizes {
			if size.Failure == "" && size.Steady() != nil {
				series.X, series.Y = append(series.X, float64(size.MemoryMB)), append(series.Y, value(size.Steady()))
			}
		}
		return series
	}
	p95 := func(starts *tune.Starts) float64 { return starts.P95Ms }
	cost := func(starts *tune.Starts) float64 { return starts.CostPerMillion.Mean }
	durations := render.Chart{Title: "Duration against memory", XLabel: "memory (MB)", YLabel: "ms", LogY: true, Half: true, Series: []render.Series{
		plot("mean", render.Line, render.Blue, r.Sizes, func(starts *tune.Starts) float64 { return starts.DurationMs.Mean }),
		plot("p95", render.Dots, render.Purple, r.Sizes, p95),
	}}
	costs := render.Chart{Title: "Cost against memory", XLabel: "memory (MB)", YLabel: "$ per million", FitY: true, Half: true, Series: []render.Series{
		plot("mean", render.Line, render.Blue, r.Sizes, cost), plot("", render.Dots, render.Blue, r.Sizes, cost),
	}}
	if limit := r.Goal.MaxP95Ms; limit > 0 {
		ends := []float64{float64(r.Sizes[0].MemoryMB), float64(r.Sizes[len(r.Sizes)-1].MemoryMB)}
		durations.Series = append(durations.Series, render.Series{Name: "limit", Style: render.Dashed, Color: render.Red, X: ends, Y: []float64{limit, limit}})
	}
	if r.Met {
		durations.Series = append(durations.Series, plot("", render.Marks, render.Green, []tune.Size{*r.Expected}, p95))
		costs.Series = append(costs.Series, plot(tune.Recommended, render.Marks, render.Green, []tune.Size{*r.Expected}, cost))
	}
	return []render.Chart{durations, costs}
}

func searchSection(r *tune.Result) render.Section {
	plot := func(name string, value func(tune.Episode) float64) render.Series {
		series := render.Series{Name: name}
		for i, episode := range r.Episodes {
			series.X, series.Y = append(series.X, float64(i+1)), append(series.Y, value(episode))
		}
		return series
	}
	chart := func(title, unit string, half bool, series ...render.Series) render.Chart {
		return render.Chart{Title: title, XLabel: "episode", YLabel: unit, Half: half, Short: !half, Series: series}
	}
	episode := "one visit to a size"
	if r.Strategy.Learns() {
		episode = fmt.Sprintf("%d steps of the agent", tune.EpisodeSteps)
	}
	return render.Section{
		Title: "The search",
		Paragraphs: []string{fmt.Sprintf("An episode is %s, and each point is its mean. The best of the current size and the baselines "+
			"earns a reward of -1; a run over the limit earns less, and a failure %d.", episode, -tune.FailurePenalty)},
		Charts: []render.Chart{
			chart("Reward by episode", "reward", true, plot("", func(e tune.Episode) float64 { return e.Reward })),
			chart("Cost by episode", "$ per million", true, plot("", func(e tune.Episode) float64 { return e.CostPerMillion })),
			chart("Memory used against configured, by episode", "MB", false,
				plot("configured", func(e tune.Episode) float64 { return e.MemoryMB }),
				plot("used", func(e tune.Episode) float64 { return gapIfUnknown(e.UsedMB) })),
		},
	}
}

func gapIfUnknown(value float64) float64 {
	if value == 0 {
		return math.NaN()
	}
	return value
}
