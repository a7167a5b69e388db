package lambda

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	api "github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/foresail-dev/foresail/internal/tune"
)

// Plan says what Tune will change and spend. It fails if the function cannot be tuned, or an earlier run has not been undone.
func (f *Function) Plan(options tune.Options, apply bool) (string, error) {
	if f.record.exists() {
		return "", fmt.Errorf("another run on %s is in progress, or was killed and left %s; if it was killed, run this again with --restore",
			f.name, f.record.path)
	}
	if f.untunable != nil {
		return "", f.untunable
	}
	subject := f.subject
	ending := fmt.Sprintf("put back %s", subject.Current)
	if apply {
		ending = fmt.Sprintf("keep the result, or put back %s if there is none", subject.Current)
	}
	var plan strings.Builder
	fmt.Fprintf(&plan, "Tuning %s will:\n", f.record.Function)
	fmt.Fprintf(&plan, "  - change its memory between %d and %d MB and its timeout up to %d s. Live traffic to $LATEST gets these\n"+
		"    settings too, and may slow down or fail\n", subject.Sizes[0], subject.Sizes[len(subject.Sizes)-1], subject.MaxTimeoutSeconds)
	fmt.Fprintf(&plan, "  - invoke it up to %d times, with whatever side effects it has, using %s\n", options.MaxInvocations, describePayloads(f.payloads))
	fmt.Fprintf(&plan, "  - spend at most $%.4g on Lambda\n", options.MostCost(subject))
	fmt.Fprintf(&plan, "  - %s\n", ending)
	fmt.Fprintf(&plan, "If the run is killed, --restore puts the settings back from %s.\n", f.record.path)
	return plan.String(), nil
}

// Tune runs the search, then restores the function however the search ended. With apply it keeps a result that meets
// the goal instead. There can be both a result and an error, when the result could not be applied or undone.
func (f *Function) Tune(ctx context.Context, options tune.Options, apply bool, notify func(string)) (result *tune.Result, err error) {
	if f.untunable != nil {
		return nil, f.untunable
	}
	if err := f.record.claim(); err != nil {
		return nil, err
	}
	defer func() {
		if !f.record.held {
			return
		}
		restored, failure := f.restore(context.WithoutCancel(ctx))
		err = errors.Join(err, failure)
		if failure == nil {
			notify(restored.String())
		}
	}()
	result, err = tune.Run(ctx, f, options)
	if err != nil || !apply || !result.Met {
		return result, err
	}
	if err := f.use(ctx, result.Setting()); err != nil {
		return result, fmt.Errorf("applying the result: %w", err)
	}
	result.Applied = true
	return result, f.record.release()
}

// Restored is where a function stands after a restore. It differs from Original if someone else changed it meanwhile.
type Restored struct {
	Function string `json:"function"`
	tune.Setting
	Original tune.Setting `json:"original"`
}

func (r Restored) String() string {
	if r.Setting == r.Original {
		return fmt.Sprintf("Restored %s to %s.", r.Function, r.Setting)
	}
	return fmt.Sprintf("Left %s at %s, which keeps a change that someone else made; it was at %s.", r.Function, r.Setting, r.Original)
}

// WriteText prints the outcome for a person.
func (r Restored) WriteText(out io.Writer) error {
	_, err := fmt.Fprintln(out, r.String())
	return err
}

// Restore undoes a run that was killed, from the record that it left.
func (f *Function) Restore(ctx context.Context) (Restored, error) {
	if err := f.record.load(); err != nil {
		return Restored{}, err
	}
	return f.restore(ctx)
}

// restore writes no file until it is done, so a full disk cannot get in its way and it is safe to repeat.
func (f *Function) restore(ctx context.Context) (Restored, error) {
	original := f.record.Original
	err := f.change(ctx, func(current *api.GetFunctionConfigurationOutput) (tune.Setting, error) {
		return f.record.undo(settingOf(current)), nil
	})
	if err != nil {
		return Restored{}, fmt.Errorf("%s is NOT back at %s; run this again with --restore, which reads %s: %w", f.name, original, f.record.path, err)
	}
	return Restored{Function: f.name, Setting: f.active, Original: original}, f.record.release()
}
