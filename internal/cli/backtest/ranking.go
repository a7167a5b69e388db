package backtest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/cli/terminal"
	"github.com/foresail-dev/foresail/internal/scaling/podsize"
)

// Ranking is many HPAs' results, the largest saving first.
type Ranking struct {
	HPAs    []*Result `json:"hpas"`
	Skipped []Skipped `json:"skipped"`
	// MonthlySaving adds up only the HPAs whose outcome is Saves.
	MonthlySaving float64 `json:"monthlySaving"`
	// MonthlyCost is that of all the HPAs that were replayed, as they are now.
	MonthlyCost float64 `json:"monthlyCost"`
	// MonthlySizeSaving adds up what other requests would save. It overlaps with MonthlySaving.
	MonthlySizeSaving float64 `json:"monthlySizeSaving"`
	// Details makes the text list every HPA, however many there are.
	Details bool `json:"-"`
}

// Skipped is an HPA that could not be backtested, or a file that could not be used.
type Skipped struct {
	HPA    string `json:"hpa"`
	Reason string `json:"reason"`

	// cause is Reason without what is particular to this HPA.
	cause string
}

// Rank backtests each subject. One that fails is listed as skipped. options.Progress counts HPAs.
func Rank(ctx context.Context, subjects []Subject, source Prometheus, options Options) (*Ranking, error) {
	progress := options.Progress
	options.Progress, options.quickSweep, options.amongMany = nil, true, true
	ranking := &Ranking{HPAs: []*Result{}, Skipped: []Skipped{}}
	work := func(ctx context.Context, subject *Subject) (*Result, error) {
		return Run(ctx, *subject, source, options)
	}
	if err := each(ctx, subjects, source, progress, work, ranking.add); err != nil {
		return nil, err
	}
	ranking.finish()
	return ranking, nil
}

func (r *Ranking) add(subject *Subject, result *Result, err error) {
	switch autoscaler := subject.HPA; {
	case err != nil:
		cause := terminal.WithoutNames(err.Error(), autoscaler.Namespace, autoscaler.Name, autoscaler.Spec.ScaleTargetRef.Name)
		r.Skipped = append(r.Skipped, Skipped{subject.name(), err.Error(), cause})
	case result.Comparison == nil:
		r.Skipped = append(r.Skipped, Skipped{subject.name(), result.Verdict.Summary, result.Verdict.Summary})
	default:
		// The detail is megabytes for each HPA.
		result.overview, result.drawing = result.drawing.overviewChart(result.Comparison), nil
		r.HPAs = append(r.HPAs, result)
	}
}

// SkipFile lists a file that could not be used.
func (r *Ranking) SkipFile(path, reason string) {
	r.Skipped = append(r.Skipped, Skipped{path, reason, terminal.WithoutNames(reason)})
}

// finish ranks the savings that count above those that do not, such as one that misses its objective, and adds them up.
// An HPA ranks by the larger of its savings, from fewer pods or from smaller ones.
func (r *Ranking) finish() {
	counted := func(result *Result) float64 {
		if result.Verdict.Outcome != Saves {
			return 0
		}
		return result.Saving.MonthlyCost
	}
	larger := func(result *Result) float64 { return max(counted(result), result.sizeSaving()) }
	slices.SortFunc(r.HPAs, func(a, b *Result) int {
		return cmp.Or(cmp.Compare(larger(b), larger(a)), cmp.Compare(b.Saving.MonthlyCost, a.Saving.MonthlyCost),
			cmp.Compare(b.Saving.PodHours, a.Saving.PodHours), strings.Compare(a.HPA, b.HPA))
	})
	slices.SortFunc(r.Skipped, func(a, b Skipped) int { return strings.Compare(a.HPA, b.HPA) })
	for _, result := range r.HPAs {
		r.MonthlySaving += counted(result)
		r.MonthlySizeSaving += result.sizeSaving()
		r.MonthlyCost += result.Current.Cost * podsize.HoursInMonth / result.Hours
	}
}

func (r *Result) sizeSaving() float64 {
	if r.Size == nil {
		return 0
	}
	return r.Size.MonthlySaving
}

func (r *Ranking) count(outcome Outcome) (count int) {
	for _, result := range r.HPAs {
		if result.Verdict.Outcome == outcome {
			count++
		}
	}
	return count
}

// skippedByCause groups the skipped HPAs, the commonest cause first.
func (r *Ranking) skippedByCause() [][]Skipped {
	var groups [][]Skipped
	for _, one := range r.Skipped {
		if at := slices.IndexFunc(groups, func(group []Skipped) bool { return group[0].cause == one.cause }); at >= 0 {
			groups[at] = append(groups[at], one)
		} else {
			groups = append(groups, []Skipped{one})
		}
	}
	slices.SortStableFunc(groups, func(a, b []Skipped) int { return cmp.Compare(len(b), len(a)) })
	return groups
}
