package lambda_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/lambda/lambdatest"
)

// midway edits the function once, as its tenth invocation arrives.
func midway(edit func(*lambdatest.State)) func(*lambdatest.State) {
	return func(state *lambdatest.State) {
		state.Before = func(state *lambdatest.State, call string) *lambdatest.Refusal {
			if call == "invoke" && len(state.Payloads) == 9 {
				state.Before = nil
				edit(state)
			}
			return nil
		}
	}
}

func (s *scenario) leaveRecord(text string) {
	path := filepath.Join(s.open.RecordDir, "arn.aws.lambda.eu-west-1.123456789012.function.resize.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func TestApplyKeepsOnlyAResultThatMeetsTheGoal(t *testing.T) {
	s := newScenario(t, nil)
	s.apply = true
	result, err := s.tune(t.Context())
	if err != nil || !result.Applied {
		t.Fatalf("%+v, %v", result, err)
	}
	s.wantLeftAt(result.Setting())

	s = newScenario(t, nil)
	s.apply, s.options.Goal.MaxP95Ms = true, 100
	if result := s.mustTune(); result.Applied || result.Err() == nil {
		t.Errorf("an impossible limit gave %+v", result)
	}
}

func TestAnErrorRestores(t *testing.T) {
	for want, fault := range map[string]func(*lambdatest.State){
		"not authorized":        func(state *lambdatest.State) { state.Before = every(1, "invoke", denied) },
		"Rate Exceeded":         func(state *lambdatest.State) { state.Before = every(1, "invoke", lambdatest.Throttled) },
		"new code was deployed": func(state *lambdatest.State) { state.Code = "second" },
		"no free addresses": func(state *lambdatest.State) {
			updates := len(state.Updates)
			state.Before = func(state *lambdatest.State, _ string) *lambdatest.Refusal {
				if len(state.Updates) == updates+1 {
					state.UpdateFailure = "no free addresses"
				}
				return nil
			}
		},
	} {
		s := newScenario(t, midway(fault))
		s.apply = true
		_, err := s.tune(t.Context())
		wantError(t, err, want)
		s.wantLeftAt(original)
	}
}

func TestAnInterruptAtAnyCallRestores(t *testing.T) {
	for at := 2; at < 24; at++ {
		ctx, interrupt := context.WithCancel(t.Context())
		s := newScenario(t, func(state *lambdatest.State) {
			calls := 0
			state.UpdateReads, state.Before = 2, func(*lambdatest.State, string) *lambdatest.Refusal {
				calls++
				if calls == at {
					interrupt()
				}
				return nil
			}
		})
		s.apply = true
		if _, err := s.tune(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: error = %v", at, err)
		}
		s.wantLeftAt(original)
		interrupt()
	}
}

func TestSomeoneElsesSettingIsKept(t *testing.T) {
	s := newScenario(t, midway(func(state *lambdatest.State) { state.MemoryMB, state.Revision = 777, state.Revision+1 }))
	_, err := s.tune(t.Context())
	wantError(t, err, "someone else set resize to 777 MB")
	s.wantLeftAt(tune.Setting{MemoryMB: 777, TimeoutSeconds: original.TimeoutSeconds})
	if !strings.Contains(s.notice, "someone else") {
		t.Errorf("notice = %q", s.notice)
	}
}

func TestAFailedRestoreKeepsTheRecordForAnotherTry(t *testing.T) {
	s := newScenario(t, midway(func(state *lambdatest.State) { state.Before = every(1, "", denied) }))
	_, err := s.tune(t.Context())
	wantError(t, err, "is NOT back at 1024 MB, 15 s; run this again with --restore")

	s.Edit(func(state *lambdatest.State) { state.Before = nil })
	_, err = s.function().Plan(s.options, false)
	wantError(t, err, "--restore")
	_, err = s.tune(t.Context())
	wantError(t, err, "file exists")
	if _, err := s.function().Restore(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.wantLeftAt(original)
}

func TestAVersion1RecordRestoresFromEitherSideOfItsUpdate(t *testing.T) {
	saved, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, memoryMB := range []int{3008, 128} {
		s := newScenario(t, func(state *lambdatest.State) { state.Setting = tune.Setting{MemoryMB: memoryMB, TimeoutSeconds: 60} })
		s.leaveRecord(string(saved))
		s.open.Name = lambdatest.ARN
		if restored, err := s.function().Restore(t.Context()); err != nil || restored.Setting != original {
			t.Errorf("%+v, %v", restored, err)
		}
		s.wantLeftAt(original)
	}
}

func TestABadRecordChangesNothing(t *testing.T) {
	for text, want := range map[string]string{"": "nothing to restore", "{": "damaged", `{"version":2}`: "version 2", `{"version":1}`: "does not hold"} {
		s := newScenario(t, nil)
		if text != "" {
			s.leaveRecord(text)
		}
		_, err := s.function().Restore(t.Context())
		wantError(t, err, want)
		if updates := s.State().Updates; len(updates) > 0 {
			t.Errorf("updates: %v", updates)
		}
	}
}

func TestNothingChangesIfTheRecordCannotBeWritten(t *testing.T) {
	s := newScenario(t, nil)
	s.open.RecordDir = filepath.Join("testdata", "record-v1.json", "records")
	_, err := s.tune(t.Context())
	wantError(t, err, "keeping the original settings")
	if state := s.State(); len(state.Updates)+len(state.Payloads) > 0 {
		t.Errorf("%d updates and %d invocations", len(state.Updates), len(state.Payloads))
	}
}
