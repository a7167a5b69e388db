// Package lambda tunes an AWS Lambda function in place, and puts its settings back.
package lambda

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	api "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"github.com/foresail-dev/foresail/internal/tune"
)

// Lambda's own limits. An account's may be lower.
const (
	leastMemoryMB      = 128
	mostMemoryMB       = 10240
	mostTimeoutSeconds = tune.LambdaTimeoutSeconds
	// Initialisation gets this long, outside the timeout, and is billed.
	initLimitMs = 10_000
)

// Options say which function to tune, and how to reach it.
type Options struct {
	// Name is the function's name or ARN.
	Name string
	// Region and Profile override the SDK's usual sources.
	Region, Profile string
	// Payloads are the events to send. With none, it is an empty object.
	Payloads []Payload
	Range    tune.Range
	// RecordDir is where the original settings are kept while they are changed. Empty means the user's configuration directory.
	RecordDir string
	// Pause is the first wait between polls and retries. 0 means a quarter of a second.
	Pause time.Duration
}

// Function is a Lambda function as a tune.Target.
type Function struct {
	client   *api.Client
	name     string
	payloads []Payload
	pause    time.Duration
	subject  tune.Subject
	arm      bool
	// code identifies the deployed code, which must not change while it is measured.
	code   string
	record *record
	// untunable says why the function cannot be tuned, if it cannot. It can still be restored.
	untunable error

	// active is the setting that invocations now get, or zero if that is not known.
	active tune.Setting
	// warm is false when the next invocation needs a new environment.
	warm bool
}

// Open reads a function's settings. It changes nothing.
func Open(ctx context.Context, options Options) (*Function, error) {
	f := &Function{name: options.Name, payloads: options.Payloads, pause: cmp.Or(options.Pause, defaultPause), warm: true}
	if len(f.payloads) == 0 {
		f.payloads = []Payload{{Source: "{}", Body: []byte("{}"), Weight: 1}}
	}
	if err := checkRange(options.Range); err != nil {
		return nil, err
	}
	if err := f.connect(ctx, options); err != nil {
		return nil, err
	}
	current, err := f.settled(ctx)
	if err != nil {
		return nil, err
	}
	if version := aws.ToString(current.Version); version != "" && version != "$LATEST" {
		return nil, fmt.Errorf("%s is version %s, whose settings cannot change; name the function without a version or alias", f.name, version)
	}
	if reason := unusual(current); reason != "" {
		f.untunable = fmt.Errorf("%s cannot be tuned: %s; tune a copy without that setting", f.name, reason)
	}
	f.code, f.active = aws.ToString(current.CodeSha256), settingOf(current)
	f.arm = len(current.Architectures) > 0 && current.Architectures[0] == types.ArchitectureArm64
	identity := strings.TrimSuffix(cmp.Or(aws.ToString(current.FunctionArn), f.name), ":$LATEST")
	f.record, err = newRecord(options.RecordDir, identity, f.active)
	if err != nil {
		return nil, err
	}
	return f, f.describe(options.Range)
}

// unusual says how a function differs from one that runs once for each call and is billed by the GB-second.
func unusual(current *api.GetFunctionConfigurationOutput) string {
	switch {
	case current.CapacityProviderConfig != nil:
		return "it runs on Managed Instances (CapacityProviderConfig), which are billed by the instance, not by memory and duration"
	case current.DurableConfig != nil:
		return "it is a durable function (DurableConfig), so one call can start many invocations, which --max-invocations and --max-cost cannot count"
	case current.TenancyConfig != nil:
		return "it isolates tenants (TenancyConfig), so each call needs a tenant, and each tenant's environment is billed on top of its runs"
	}
	return ""
}

func checkRange(bounds tune.Range) error {
	for _, size := range []int{bounds.MinMemoryMB, bounds.MaxMemoryMB} {
		if size != 0 && (size < leastMemoryMB || size > mostMemoryMB) {
			return fmt.Errorf("%d MB is outside Lambda's range of %d to %d MB", size, leastMemoryMB, mostMemoryMB)
		}
	}
	if bounds.MaxTimeoutSeconds > mostTimeoutSeconds {
		return fmt.Errorf("a timeout of %d s is over Lambda's limit of %d s", bounds.MaxTimeoutSeconds, mostTimeoutSeconds)
	}
	return nil
}

func (f *Function) connect(ctx context.Context, options Options) error {
	if parsed, err := arn.Parse(options.Name); err == nil {
		options.Region = cmp.Or(options.Region, parsed.Region)
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(options.Region), config.WithSharedConfigProfile(options.Profile))
	if err != nil {
		return fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if settings.Region == "" {
		return errors.New("no AWS region is set; pass --region or set AWS_REGION")
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return fmt.Errorf("no usable AWS credentials; pass --profile or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY: %w", err)
	}
	f.client = api.NewFromConfig(settings, func(client *api.Options) {
		// Otherwise a profile's max_attempts would turn retries back on for Invoke.
		client.RetryMaxAttempts = 0
		client.Retryer = retry.NewStandard(func(standard *retry.StandardOptions) {
			standard.RateLimiter = ratelimit.None
			standard.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) { return f.backoff(attempt), nil })
		})
	})
	return nil
}

func (f *Function) describe(bounds tune.Range) error {
	sizes, err := bounds.Sizes(f.active.MemoryMB)
	f.subject = tune.Subject{
		Name: f.name, Sizes: sizes, Current: f.active, MaxInitMs: initLimitMs,
		MaxTimeoutSeconds: min(bounds.Timeout(f.active.TimeoutSeconds), mostTimeoutSeconds),
	}
	for _, payload := range f.payloads {
		f.subject.PayloadWeights = append(f.subject.PayloadWeights, payload.Weight)
	}
	return err
}

// Subject implements tune.Target.
func (f *Function) Subject() tune.Subject { return f.subject }

// ListPrice is the price of a GB-second on the function's architecture.
func (f *Function) ListPrice() float64 {
	if f.arm {
		return tune.ArmGBSecondPrice
	}
	return tune.X86GBSecondPrice
}

func settingOf(current *api.GetFunctionConfigurationOutput) tune.Setting {
	return tune.Setting{MemoryMB: int(aws.ToInt32(current.MemorySize)), TimeoutSeconds: int(aws.ToInt32(current.Timeout))}
}
