package tune

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Table is part of a result, in the words that the text and the HTML report share.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

// Comparisons sets the recommendation beside the baselines, for warm starts and for cold ones.
func (r *Result) Comparisons() []Table {
	compared := r.Baselines
	if r.Met {
		compared = append([]Baseline{{Name: Recommended, Size: *r.Expected}}, compared...)
	}
	warm := Table{Title: "Warm starts (mean ± 95% interval)", Header: []string{"Setting", "Memory", "Runs", "Duration", "p95", "$ per million", "Result saves", ""}}
	cold := Table{Title: "Cold starts (mean ± 95% interval)", Header: []string{"Setting", "Memory", "Runs", "Start-up", "Duration", "p95", "$ per million", "Result saves", ""}}
	for _, b := range compared {
		warm.Rows = append(warm.Rows, r.comparison(b, func(size Size) *Starts { return size.Warm }, false))
		cold.Rows = append(cold.Rows, r.comparison(b, func(size Size) *Starts { return size.Cold }, true))
	}
	var tables []Table
	anyCold := slices.ContainsFunc(compared, func(b Baseline) bool { return b.Cold != nil })
	if !anyCold || slices.ContainsFunc(compared, func(b Baseline) bool { return b.Warm != nil }) {
		tables = append(tables, warm)
		// Each size's status is said once.
		for _, row := range cold.Rows {
			row[len(row)-1] = ""
		}
	}
	if anyCold {
		tables = append(tables, cold)
	}
	return tables
}

func (r *Result) comparison(b Baseline, kind func(Size) *Starts, cold bool) []string {
	cells := []string{"0", "-", "-", "-", "-", "-"}
	if starts := kind(b.Size); starts != nil {
		cells = []string{
			fmt.Sprint(starts.Count), starts.InitMs.milliseconds(), starts.DurationMs.milliseconds(),
			Milliseconds(starts.P95Ms), starts.CostPerMillion.format("%.2f"), "-",
		}
		if r.Met && b.MemoryMB != r.MemoryMB && kind(*r.Expected) != nil && starts.CostPerMillion.Mean > 0 {
			cells[5] = fmt.Sprintf("%.1f%%", 100*(1-kind(*r.Expected).CostPerMillion.Mean/starts.CostPerMillion.Mean))
		}
	}
	if !cold {
		cells = slices.Delete(cells, 1, 2)
	}
	return slices.Concat([]string{b.Name, Megabytes(b.MemoryMB)}, cells, []string{b.status()})
}

// SizesTable lists every size that was tried.
func (r *Result) SizesTable() Table {
	t := Table{Title: "Sizes tried", Header: []string{"Memory", "Runs", "Used", "Duration", "p95", "$ per million", ""}}
	for _, size := range r.Sizes {
		cells := []string{"-", "-", "-"}
		if steady := size.Steady(); steady != nil {
			cells = []string{Milliseconds(steady.DurationMs.Mean), Milliseconds(steady.P95Ms), fmt.Sprintf("%.2f", steady.CostPerMillion.Mean)}
		}
		verdict := size.verdict()
		if size.MemoryMB == r.MemoryMB {
			verdict = strings.TrimSuffix(Recommended+"; "+verdict, "; ")
		}
		t.Rows = append(t.Rows, slices.Concat([]string{Megabytes(size.MemoryMB), fmt.Sprint(size.Invocations), Megabytes(size.MaxUsedMB)}, cells, []string{verdict}))
	}
	return t
}

func (s *Size) status() string {
	switch {
	case s.Invocations == 0:
		return "not tried"
	case s.Failure != "":
		return "failed: " + string(s.Failure)
	case s.OverLimit:
		return "over the limit"
	default:
		return ""
	}
}

// verdict is the status with its particulars.
func (s *Size) verdict() string {
	if s.Failure != "" {
		if s.Detail == "" {
			return s.status()
		}
		return fmt.Sprintf("%s (%s)", s.status(), s.Detail)
	}
	notes := []string{s.status()}
	for _, outcome := range slices.Sorted(maps.Keys(s.Errors)) {
		notes = append(notes, fmt.Sprintf("%d %s", s.Errors[outcome], outcome))
	}
	return strings.TrimPrefix(strings.Join(notes, "; "), "; ")
}

// Megabytes formats a size, with a dash for 0.
func Megabytes(amount int) string {
	if amount == 0 {
		return "-"
	}
	return fmt.Sprintf("%d MB", amount)
}

// Milliseconds formats a duration, with a dash for 0.
func Milliseconds(amount float64) string { return Mean{Mean: amount}.milliseconds() }

func (m Mean) milliseconds() string {
	switch {
	case m.Mean == 0:
		return "-"
	case m.Mean < 100:
		return m.format("%.1f") + " ms"
	default:
		return m.format("%.0f") + " ms"
	}
}

func (m Mean) format(verb string) string {
	if m.Margin == nil {
		return fmt.Sprintf(verb, m.Mean)
	}
	return fmt.Sprintf(verb+" ± "+verb, m.Mean, *m.Margin)
}
