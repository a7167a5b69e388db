package lambda

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	transport "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	api "github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/smithy-go"

	"github.com/foresail-dev/foresail/internal/tune"
)

// What a failure's type or message holds, in lower case, for each cause.
var (
	memorySigns  = []string{"outofmemory", "out of memory", "memoryerror", "signal: killed"}
	timeoutSigns = []string{"sandbox.timedout", "task timed out"}
)

// Invoke implements tune.Target.
func (f *Function) Invoke(ctx context.Context, setting tune.Setting, payload int) (tune.Invocation, error) {
	if setting != f.active {
		err := f.use(ctx, setting)
		if reason, over := overAccountCeiling(err); over {
			return tune.Invocation{Outcome: tune.Unavailable, Detail: tune.Brief(reason)}, nil
		}
		if err != nil {
			return tune.Invocation{}, err
		}
	}
	var answer *api.InvokeOutput
	err := f.retry(ctx, func() (err error) {
		answer, err = f.call(ctx, setting, f.payloads[payload].Body)
		return err
	})
	var invocation tune.Invocation
	switch {
	case err == nil:
		invocation = f.interpret(answer, setting)
	case ctx.Err() == nil && mayHaveRun(err):
		invocation = tune.Invocation{Outcome: tune.Unmeasured, BilledMs: mostBilledMs(setting), Detail: tune.Brief(err.Error())}
	default:
		return invocation, fmt.Errorf("invoking %s: %w", f.name, err)
	}
	// After a timeout or a kill, the next run initialises again and its report does not say so.
	invocation.Cold = invocation.Cold || !f.warm
	f.warm = invocation.Outcome == tune.Succeeded || invocation.Outcome == tune.Unmeasured
	return invocation, nil
}

// overAccountCeiling recognises the refusal of a size, which comes under either of two codes.
func overAccountCeiling(err error) (reason string, over bool) {
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !refused || !contains(refusal.ErrorCode(), "validation", "invalidparametervalue") {
		return "", false
	}
	return refusal.ErrorMessage(), contains(refusal.ErrorMessage(), "memory")
}

// call makes one attempt. The SDK's own retries could run the function again, unseen by the limits.
func (f *Function) call(ctx context.Context, setting tune.Setting, body []byte) (*api.InvokeOutput, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(setting.TimeoutSeconds)*time.Second+requestTimeout)
	defer cancel()
	return f.client.Invoke(ctx, &api.InvokeInput{FunctionName: &f.name, Payload: body, LogType: types.LogTypeTail},
		func(options *api.Options) { options.Retryer = aws.NopRetryer{} })
}

// mayHaveRun is true of a lost answer or a fault inside Lambda, and false of a refusal.
func mayHaveRun(err error) bool {
	response, answered := errors.AsType[*transport.ResponseError](err)
	return !answered || response.HTTPStatusCode() < http.StatusBadRequest || response.HTTPStatusCode() >= http.StatusInternalServerError
}

// mostBilledMs is charged where the true figure is lost, so that the cost limit still holds.
func mostBilledMs(setting tune.Setting) float64 { return setting.TimeoutMs() + initLimitMs }

func (f *Function) interpret(answer *api.InvokeOutput, setting tune.Setting) tune.Invocation {
	// On an error this is the part before the damage, which may still hold the report.
	log, _ := base64.StdEncoding.DecodeString(aws.ToString(answer.LogResult))
	requestID, _ := middleware.GetRequestIDMetadata(answer.ResultMetadata)
	report, found := findReport(string(log), requestID)
	invocation := report.invocation()
	if !found {
		invocation.BilledMs = mostBilledMs(setting)
	}
	switch {
	case report.MemoryMB != 0 && int(report.MemoryMB) != setting.MemoryMB:
		// Either an old environment answered or someone changed the function; the next run looks.
		f.active = tune.Setting{}
		invocation.BilledMs *= report.MemoryMB / float64(setting.MemoryMB)
		invocation.Outcome, invocation.Detail = tune.Unmeasured, fmt.Sprintf("it ran with %g MB, not %d", report.MemoryMB, setting.MemoryMB)
	case answer.FunctionError != nil:
		invocation.Outcome, invocation.Detail = classify(describeFailure(answer.Payload), report)
	case !found:
		invocation.Outcome = tune.Unmeasured
		invocation.Detail = "the log's last 4 KB hold no report; with JSON logs, the system log level must be INFO or DEBUG"
	}
	return invocation
}

func describeFailure(body []byte) string {
	var failure struct {
		Type    string `json:"errorType"`
		Message string `json:"errorMessage"`
	}
	if json.Unmarshal(body, &failure) == nil && failure.Type+failure.Message != "" {
		return strings.Trim(failure.Type+": "+failure.Message, ": ")
	}
	return string(body)
}

func classify(detail string, report report) (tune.Outcome, string) {
	account := detail + " " + report.ErrorType
	timedOut := report.Status == "timeout" || contains(account, timeoutSigns...)
	full := report.MemoryMB > 0 && report.UsedMB >= report.MemoryMB
	switch {
	case timedOut && full:
		return tune.OutOfMemory, "timed out with its memory full"
	case timedOut:
		return tune.TimedOut, tune.Brief(detail)
	case contains(account, memorySigns...):
		return tune.OutOfMemory, tune.Brief(detail)
	default:
		return tune.Crashed, tune.Brief(detail)
	}
}

func contains(text string, signs ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) })
}
