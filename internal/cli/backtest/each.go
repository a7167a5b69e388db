package backtest

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/foresail-dev/foresail/internal/cli/size"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

// atOnce bounds the load on Prometheus, however many cores there are. With few cores, it lets some HPAs fetch while others replay.
const atOnce = 4

// each works on many subjects, and gives add each result in turn. progress, if set, counts them.
func each[R Result | size.Result](ctx context.Context, subjects []Subject, source Prometheus, progress func(done, total int),
	work func(context.Context, *Subject) (*R, error), add func(*Subject, *R, error),
) error {
	// One query shows a wrong address or credential, where each HPA would wait to find it out.
	if _, err := source.Client.Samples(ctx, "vector(1)", source.To); errors.Is(err, prom.ErrUnavailable) {
		return err
	}
	var mu sync.Mutex // guards done, and the calls to add
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, subject := range subjects {
		group.Go(func() error {
			result, err := work(ctx, &subject)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			mu.Lock()
			defer mu.Unlock()
			add(&subject, result, err)
			done++
			if progress != nil {
				progress(done, len(subjects))
			}
			return nil
		})
	}
	return group.Wait()
}

// SizeEach sizes each subject, and calls sized with one result at a time. A subject that fails at either is listed as skipped.
func SizeEach(ctx context.Context, subjects []Subject, source Prometheus, options Options, sized func(*Subject, *size.Result) error) (results []*size.Result, skipped []size.Skipped, err error) {
	options.amongMany = true
	err = each(ctx, subjects, source, options.Progress, func(ctx context.Context, subject *Subject) (*size.Result, error) {
		return Size(ctx, subject, source, options)
	}, func(subject *Subject, result *size.Result, err error) {
		if err == nil {
			err = sized(subject, result)
		}
		if err != nil {
			skipped = append(skipped, size.Skipped{HPA: subject.name(), Reason: err.Error()})
			return
		}
		results = append(results, result)
	})
	return results, skipped, err
}
