package backtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/foresail-dev/foresail/internal/cli/terminal"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// atOnce bounds the load on Prometheus, however many cores there are. With few cores, it lets some HPAs fetch while others replay.
const atOnce = 4

// Ranking is many HPAs' results, the largest saving first.
type Ranking struct {
	HPAs    []*Result `json:"hpas"`
	Skipped []Skipped `json:"skipped"`
	// MonthlySaving adds up only the HPAs whose outcome is Saves.
	MonthlySaving float64 `json:"monthlySaving"`
	// MonthlyCost is that of all the HPAs that were replayed, as they are now.
	MonthlyCost float64 `json:"monthlyCost"`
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
	// One query shows a wrong address or credential, where each HPA would wait to find it out.
	if _, err := source.Client.Samples(ctx, "vector(1)", source.To); errors.Is(err, prom.ErrUnavailable) {
		return nil, err
	}
	progress := options.Progress
	options.Progress, options.quickSweep, options.amongMany = nil, true, true
	ranking := &Ranking{HPAs: []*Result{}, Skipped: []Skipped{}}
	var mu sync.Mutex // guards ranking
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, subject := range subjects {
		group.Go(func() error {
			result, err := Run(ctx, subject, source, options)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			ranking.add(&subject, result, err)
			if progress != nil {
				progress(len(ranking.HPAs)+len(ranking.Skipped), len(subjects))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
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
func (r *Ranking) finish() {
	counted := func(result *Result) float64 {
		if result.Verdict.Outcome != Saves {
			return 0
		}
		return result.Saving.MonthlyCost
	}
	slices.SortFunc(r.HPAs, func(a, b *Result) int {
		return cmp.Or(cmp.Compare(counted(b), counted(a)), cmp.Compare(b.Saving.MonthlyCost, a.Saving.MonthlyCost),
			cmp.Compare(b.Saving.PodHours, a.Saving.PodHours), strings.Compare(a.HPA, b.HPA))
	})
	slices.SortFunc(r.Skipped, func(a, b Skipped) int { return strings.Compare(a.HPA, b.HPA) })
	for _, result := range r.HPAs {
		r.MonthlySaving += counted(result)
		r.MonthlyCost += result.Current.Cost * hoursInMonth / result.Hours
	}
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
