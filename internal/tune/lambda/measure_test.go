package lambda_test

import (
	"context"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/lambda"
	"github.com/foresail-dev/foresail/internal/tune/lambda/lambdatest"
)

var original = tune.Setting{MemoryMB: 1024, TimeoutSeconds: 15}

// scenario is a stand-in and the way it is to be tuned. The limit is first met at 832 MB.
type scenario struct {
	*lambdatest.Server
	t       *testing.T
	open    lambda.Options
	options tune.Options
	apply   bool
	notice  string
}

func newScenario(t *testing.T, edit func(*lambdatest.State)) *scenario {
	s := &scenario{
		Server: lambdatest.Start(t), t: t,
		open: lambda.Options{Name: lambdatest.Name, RecordDir: t.TempDir(), Pause: time.Microsecond},
		options: tune.Options{Strategy: tune.Bayes, MaxInvocations: 100, Goal: tune.Goal{
			MaxP95Ms: 500, Prices: tune.Prices{GBSecond: tune.X86GBSecondPrice, MillionRequests: tune.MillionRequestsPrice},
		}},
	}
	if edit != nil {
		s.Edit(edit)
	}
	return s
}

func (s *scenario) function() *lambda.Function {
	s.t.Helper()
	function, err := lambda.Open(s.t.Context(), s.open)
	if err != nil {
		s.t.Fatal(err)
	}
	return function
}

func (s *scenario) tune(ctx context.Context) (*tune.Result, error) {
	return s.function().Tune(ctx, s.options, s.apply, func(notice string) { s.notice = notice })
}

// mustTune also checks that every run was counted and the function put back.
func (s *scenario) mustTune() *tune.Result {
	s.t.Helper()
	result, err := s.tune(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	if ran := len(s.State().Payloads); ran != result.Invocations || ran > s.options.MaxInvocations {
		s.t.Errorf("the function ran %d times; the result says %d, and the limit is %d", ran, result.Invocations, s.options.MaxInvocations)
	}
	s.wantLeftAt(original)
	return result
}

func (s *scenario) wantLeftAt(want tune.Setting) {
	s.t.Helper()
	if got := s.State().Setting; got != want {
		s.t.Errorf("the function is at %s, want %s", got, want)
	}
	if left, _ := os.ReadDir(s.open.RecordDir); len(left) > 0 {
		s.t.Errorf("the record %s is left", left[0].Name())
	}
}

func (s *scenario) billed() float64 {
	state := s.State()
	return state.GBSeconds*tune.X86GBSecondPrice + float64(len(state.Payloads))*tune.MillionRequestsPrice/1e6
}

func wantNearTheEdge(t *testing.T, result *tune.Result) {
	t.Helper()
	if result.MemoryMB < 832 || result.MemoryMB > 960 {
		t.Errorf("recommended %d MB, want 832 to 960", result.MemoryMB)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

// every refuses each nth call of a kind, or of any kind if it is empty.
func every(n int, kind string, refusal *lambdatest.Refusal) func(*lambdatest.State, string) *lambdatest.Refusal {
	var calls int
	return func(_ *lambdatest.State, call string) *lambdatest.Refusal {
		if kind == "" || call == kind {
			calls++
			if calls%n == 0 {
				return refusal
			}
		}
		return nil
	}
}

func TestBothLogFormatsGiveTheSizeWithColdStartsApart(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		s := newScenario(t, func(state *lambdatest.State) { state.JSONLogs = asJSON })
		result := s.mustTune()
		wantNearTheEdge(t, result)
		want := lambdatest.Compute(result.MemoryMB, "").DurationMs
		warm, cold := result.Expected.Warm, result.Expected.Cold
		if math.Abs(warm.DurationMs.Mean-want) > 0.01 || warm.InitMs.Mean != 0 || cold.InitMs.Mean != lambdatest.InitMs {
			t.Errorf("warm %+v and cold %+v, want %g ms and an init of %d ms", warm, cold, want, lambdatest.InitMs)
		}
		if math.Abs(result.Spent/s.billed()-1) > 1e-9 {
			t.Errorf("spent $%g, but $%g was billed", result.Spent, s.billed())
		}
		if result.TimeoutSeconds != 2 || result.Current != original || s.notice != "Restored resize to 1024 MB, 15 s." {
			t.Errorf("timeout %d s, current %s, notice %q", result.TimeoutSeconds, result.Current, s.notice)
		}
	}
}

func TestTheAgentsTuneAFunctionToo(t *testing.T) {
	for _, strategy := range []tune.Strategy{tune.QLearning, tune.DQN} {
		s := newScenario(t, nil)
		s.options.Strategy, s.options.MaxInvocations = strategy, 200
		if result := s.mustTune(); result.MemoryMB < 832 || result.Expected.Warm == nil {
			t.Errorf("%s recommended %+v", strategy, result.Expected)
		}
	}
}

func TestALogWithItsReportCutOffIsNotAMeasurement(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) {
		state.EditLog = func(state *lambdatest.State, log string) string {
			if len(state.Payloads)%4 == 0 {
				return log[strings.Index(log, "Billed ")+len("Billed "):]
			}
			return log
		}
	})
	result := s.mustTune()
	wantNearTheEdge(t, result)
	if result.Expected.Errors[tune.Unmeasured] == 0 || result.Spent < s.billed() {
		t.Errorf("errors %v; spent $%g of $%g", result.Expected.Errors, result.Spent, s.billed())
	}
}

func TestAFunctionWithNoReportsStopsTheRunEarly(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) { state.EditLog = func(*lambdatest.State, string) string { return "" } })
	_, err := s.tune(t.Context())
	wantError(t, err, "system log level")
	if ran := len(s.State().Payloads); ran != 10 {
		t.Errorf("the function ran %d times, want 10", ran)
	}
	s.wantLeftAt(original)
}

func TestUpdatesInProgressAreAwaited(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) { state.Busy, state.UpdateReads = 5, 3 })
	wantNearTheEdge(t, s.mustTune())
	if state := s.State(); state.Premature+state.Stale+state.Busy > 0 {
		t.Errorf("%d calls came early and %d were stale; %d reads are still busy", state.Premature, state.Stale, state.Busy)
	}
}

func TestAStaleRevisionOrAConflictIsRetried(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) {
		var updates int
		state.Before = func(state *lambdatest.State, call string) *lambdatest.Refusal {
			if call != "update" {
				return nil
			}
			updates++
			switch updates % 3 {
			case 1:
				state.Revision++
			case 2:
				state.Busy = 2
			}
			return nil
		}
	})
	wantNearTheEdge(t, s.mustTune())
	if state := s.State(); state.Stale == 0 || state.Premature == 0 {
		t.Errorf("%d stale revisions and %d conflicts, want some of each", state.Stale, state.Premature)
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) { state.Before = every(2, "", lambdatest.Throttled) })
	wantNearTheEdge(t, s.mustTune())
}

func TestALostAnswerIsCountedAndNotRepeatedUnseen(t *testing.T) {
	for _, call := range []string{"invoke", "update"} {
		s := newScenario(t, func(state *lambdatest.State) { state.Before = every(5, call, &lambdatest.Refusal{}) })
		t.Setenv("AWS_MAX_ATTEMPTS", "5")
		wantNearTheEdge(t, s.mustTune())
	}
}

func TestFailingSizesAreMarkedAndTheRunGoesOn(t *testing.T) {
	for want, small := range map[tune.Outcome]lambdatest.Run{
		tune.OutOfMemory: {DurationMs: 100, UsedMB: 600},
		tune.TimedOut:    {DurationMs: 1e6, UsedMB: 90},
		tune.Crashed:     {DurationMs: 100, UsedMB: 90, Error: "ValueError"},
	} {
		s := newScenario(t, func(state *lambdatest.State) {
			state.Behave = func(memoryMB int, payload string) lambdatest.Run {
				if memoryMB < 600 {
					return small
				}
				return lambdatest.Compute(memoryMB, payload)
			}
		})
		s.options.Goal.MaxP95Ms = 0
		if result := s.mustTune(); result.Sizes[0].Failure != want || result.MemoryMB < 640 || result.MemoryMB > 832 {
			t.Errorf("128 MB is %q and the result %d MB; want %q, and 640 to 832", result.Sizes[0].Failure, result.MemoryMB, want)
		}
	}
}

func TestASizeOverTheAccountsCeilingIsMarked(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) { state.MaxMemoryMB = 2048 })
	result, err := s.tune(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	wantNearTheEdge(t, result)
	if got := result.Sizes[len(result.Sizes)-1]; got.Failure != tune.Unavailable {
		t.Errorf("the largest size is %+v", got)
	}
	s.wantLeftAt(original)
}

func TestPayloadsCountByTheirWeights(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) {
		state.Behave = func(memoryMB int, payload string) lambdatest.Run {
			run := lambdatest.Compute(memoryMB, payload)
			if payload == `{"large":true}` {
				run.DurationMs, run.UsedMB = 10*run.DurationMs, 900
			}
			return run
		}
	})
	for _, argument := range []string{`{}=99`, `{"large":true}`} {
		payload, err := lambda.ReadPayload(argument)
		if err != nil {
			t.Fatal(err)
		}
		s.open.Payloads = append(s.open.Payloads, payload)
	}
	// At 1% the large payload is outside the p95, but it must still fit.
	result := s.mustTune()
	want := (0.99 + 0.01*10) * lambdatest.Compute(result.MemoryMB, "").DurationMs
	if result.MemoryMB < 900 || math.Abs(result.Expected.Warm.DurationMs.Mean-want) > 0.1 || result.TimeoutSeconds < 5 {
		t.Errorf("got %s and %+v, want at least 900 MB and 5 s, and a mean of %g", result.Setting(), result.Expected.Warm, want)
	}
}

func TestTheCostLimitHoldsAgainstTheBill(t *testing.T) {
	s := newScenario(t, nil)
	s.options.MaxCost = 0.0007
	s.Edit(func(state *lambdatest.State) {
		state.Behave = func(int, string) lambdatest.Run { return lambdatest.Run{DurationMs: 4000, UsedMB: 90} }
	})
	if result := s.mustTune(); s.billed() > s.options.MaxCost || result.Stopped != tune.StoppedAtCostLimit {
		t.Errorf("$%g was billed, and the run stopped at %q", s.billed(), result.Stopped)
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for want, spoil := range map[string]func(*scenario){
		"no AWS region":             func(s *scenario) { s.t.Setenv("AWS_REGION", "") },
		"no usable AWS credentials": func(s *scenario) { s.t.Setenv("AWS_ACCESS_KEY_ID", "") },
		"security token":            func(s *scenario) { s.t.Setenv("AWS_ACCESS_KEY_ID", "another-test-key") },
		"Function not found":        func(s *scenario) { s.open.Name = "absent" },
		"is version 7":              func(s *scenario) { s.Edit(func(state *lambdatest.State) { state.Version = "7" }) },
		"outside Lambda's range":    func(s *scenario) { s.open.Range.MinMemoryMB = 64 },
		"over Lambda's limit":       func(s *scenario) { s.open.Range.MaxTimeoutSeconds = 1801 },
		"still in progress":         func(s *scenario) { s.Edit(func(state *lambdatest.State) { state.Busy = 1000 }) },
		"not authorized": func(s *scenario) {
			s.Edit(func(state *lambdatest.State) { state.Before = every(1, "read", denied) })
		},
	} {
		s := newScenario(t, nil)
		spoil(s)
		_, err := lambda.Open(t.Context(), s.open)
		wantError(t, err, want)
	}
}

var denied = &lambdatest.Refusal{Status: http.StatusForbidden, Type: "AccessDeniedException", Message: "not authorized"}

func TestAPayloadWithAByteOrderMarkIsSentAsUTF8(t *testing.T) {
	const event = `{"name":"Zoë"}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(event)
	for _, saved := range []string{event, "\ufeff" + event, utf16} {
		path := filepath.Join(t.TempDir(), "event.json")
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if payload, err := lambda.ReadPayload(path); err != nil || string(payload.Body) != event {
			t.Errorf("%q gave %q, %v", saved, payload.Body, err)
		}
	}
}

func TestAFunctionWithTheLongestTimeoutKeepsItInTrials(t *testing.T) {
	s := newScenario(t, func(state *lambdatest.State) { state.TimeoutSeconds = 1800 })
	if got := s.function().Subject().MaxTimeoutSeconds; got != 1800 {
		t.Errorf("a trial has %d s", got)
	}
}

func TestAFunctionThatIsRunOrBilledAnotherWayIsLeftAlone(t *testing.T) {
	for field, value := range map[string]string{
		"TenancyConfig":          `{"TenantIsolationMode":"PER_TENANT"}`,
		"DurableConfig":          `{"ExecutionTimeout":3600}`,
		"CapacityProviderConfig": `{"LambdaManagedInstancesCapacityProviderConfig":{"CapacityProviderArn":"arn"}}`,
	} {
		s := newScenario(t, func(state *lambdatest.State) { state.MoreFields = `,"` + field + `":` + value })
		_, err := s.function().Plan(s.options, false)
		wantError(t, err, field)
		_, err = s.tune(t.Context())
		wantError(t, err, field)
		if state := s.State(); len(state.Updates)+len(state.Payloads) > 0 {
			t.Errorf("%s: %d updates and %d invocations", field, len(state.Updates), len(state.Payloads))
		}
		s.wantLeftAt(original)
	}
}

func TestBadPayloadsAreRefused(t *testing.T) {
	for argument, want := range map[string]string{"{}=0": "weight is 0", "{}=NaN": "weight is NaN", `{"a"`: "not valid JSON", "absent.json=2": "absent.json"} {
		_, err := lambda.ReadPayload(argument)
		wantError(t, err, want)
	}
}
