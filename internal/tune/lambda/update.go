package lambda

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/foresail-dev/foresail/internal/tune"
)

const (
	defaultPause = 250 * time.Millisecond
	// Waits double this many times, to 4 s by default,
	doublings = 4
	// and there are at most this many: about five minutes, which an update of a function in a VPC can take.
	mostAttempts = 80
	// requestTimeout bounds one call that does not run the function.
	requestTimeout = time.Minute
)

var errUpdating = errors.New("an update is still in progress")

func (f *Function) backoff(attempt int) time.Duration { return f.pause << min(attempt, doublings) }

// retry repeats a step, with exponential backoff, while Lambda's refusal is transient.
func (f *Function) retry(ctx context.Context, step func() error) error {
	for attempt := 0; ; attempt++ {
		err := step()
		if !retryable(err) || attempt == mostAttempts {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(f.backoff(attempt)):
		}
	}
}

// retryable reports whether the request was turned away without effect, and may succeed later.
func retryable(err error) bool {
	return errors.Is(err, errUpdating) || is[*types.TooManyRequestsException](err) || is[*types.ResourceConflictException](err) ||
		is[*types.PreconditionFailedException](err) || is[*types.ResourceNotReadyException](err)
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// read returns the function's configuration, or errUpdating while it is in flux.
func (f *Function) read(ctx context.Context) (*api.GetFunctionConfigurationOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	current, err := f.client.GetFunctionConfiguration(ctx, &api.GetFunctionConfigurationInput{FunctionName: &f.name})
	if err == nil && (current.LastUpdateStatus == types.LastUpdateStatusInProgress || current.State == types.StatePending) {
		err = errUpdating
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", f.name, err)
	}
	return current, nil
}

func (f *Function) settled(ctx context.Context) (current *api.GetFunctionConfigurationOutput, err error) {
	err = f.retry(ctx, func() (err error) {
		current, err = f.read(ctx)
		return err
	})
	return current, err
}

// change brings the function to the setting that decide picks from its latest configuration. The update names that
// configuration's revision, so if anyone else gets in between, decide is asked again.
func (f *Function) change(ctx context.Context, decide func(*api.GetFunctionConfigurationOutput) (tune.Setting, error)) error {
	f.active = tune.Setting{}
	sent := false
	return f.retry(ctx, func() error {
		current, err := f.read(ctx)
		if err != nil {
			return err
		}
		if sent && current.LastUpdateStatus == types.LastUpdateStatusFailed {
			return fmt.Errorf("updating %s failed: %s", f.name, aws.ToString(current.LastUpdateStatusReason))
		}
		wanted, err := decide(current)
		if err != nil {
			return err
		}
		if wanted == settingOf(current) {
			f.active = wanted
			return nil
		}
		f.warm = false
		if err := f.send(ctx, current, wanted); err != nil {
			return err
		}
		sent = true
		return errUpdating
	})
}

func (f *Function) send(ctx context.Context, current *api.GetFunctionConfigurationOutput, wanted tune.Setting) error {
	// An update that was abandoned on Ctrl-C could still land, after the restore had found nothing to undo.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	_, err := f.client.UpdateFunctionConfiguration(ctx, &api.UpdateFunctionConfigurationInput{
		FunctionName: &f.name, RevisionId: current.RevisionId,
		MemorySize: aws.Int32(int32(wanted.MemoryMB)), Timeout: aws.Int32(int32(wanted.TimeoutSeconds)),
	})
	if err != nil {
		return fmt.Errorf("setting %s to %s: %w", f.name, wanted, err)
	}
	return nil
}

// use sets a trial or the result, unless someone else has changed the code or the settings.
func (f *Function) use(ctx context.Context, wanted tune.Setting) error {
	return f.change(ctx, func(current *api.GetFunctionConfigurationOutput) (tune.Setting, error) {
		if aws.ToString(current.CodeSha256) != f.code {
			return wanted, fmt.Errorf("new code was deployed to %s during the run", f.name)
		}
		found := settingOf(current)
		if !f.record.accountsFor(found) {
			return wanted, fmt.Errorf("someone else set %s to %s during the run", f.name, found)
		}
		// Once the update has landed this forgets the setting before it, which is then someone else's if it returns.
		return wanted, f.record.note(found, wanted)
	})
}
