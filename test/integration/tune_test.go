package integration

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/foresail-dev/foresail/hack/programs"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/lambda/lambdatest"
	"github.com/foresail-dev/foresail/test/rig"
)

func TestTuneStaysOutOfTheAdapter(t *testing.T) {
	t.Parallel()
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../cmd/adapter").Output()
	rig.Must(t, err)
	if !strings.Contains(string(listed), "foresail/internal/scaling/engine") {
		t.Fatalf("these are not the adapter's packages:\n%s", listed)
	}
	for path := range strings.Lines(string(listed)) {
		if strings.Contains(path, "foresail/internal/tune") || strings.Contains(path, "aws-sdk-go-v2/service/lambda") {
			t.Errorf("the adapter imports %s", path)
		}
	}
}

func TestTuneWithNoInputPrintsJSONAndWritesAReport(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "tune.html")
	run := rig.Foresail(t, "tune", "--max-p95=800ms", "--seed=3", "-o", "json", "--report", path)
	var got map[string]json.RawMessage
	rig.Must(t, json.Unmarshal([]byte(run.OK(t)), &got))
	for _, key := range []string{"memoryMB", "timeoutSeconds", "invocations"} {
		var number int
		if err := json.Unmarshal(got[key], &number); err != nil || number < 1 {
			t.Errorf("%s is %s", key, got[key])
		}
	}
	if again := rig.Foresail(t, "tune", "--max-p95=800", "--seed=3", "-o", "json"); again.Stdout != run.Stdout || !strings.Contains(run.Stderr, "Tuning [") {
		t.Errorf("the same seed gave another result, or no progress was shown:\n%s", run.Stderr)
	}
	page, err := os.ReadFile(path)
	rig.Must(t, err)
	for _, want := range []string{"Reward by episode", "Cost by episode", "Memory used against configured", "Duration against memory", "Cold starts"} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

func TestTuneFailsWithTheCause(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--max-p95=10ms":            "no size meets the p95 limit of 10 ms",
		"--max-p95=fast":            "such as 300ms",
		"--max-cost=0":              "--max-cost is 0",
		"--max-cost=NaN":            "--max-cost is NaN",
		"--max-invocations=0":       "--max-invocations is 0",
		"--strategy=guess":          "want bayes",
		"--weights=speed=1":         "want time, memory and cost",
		"--apply":                   "--apply needs --lambda",
		"--replay=":                 "--replay is empty",
		"--replay=a --job=b":        "none of the others",
		"--min-memory=5000":         "no recorded size",
		"--report=absent/tune.html": "--report",
	} {
		if run := rig.Foresail(t, append([]string{"tune"}, strings.Fields(args)...)...); run.Code != 1 || !strings.Contains(run.Stderr, want) {
			t.Errorf("%s: exit code %d with %q, want %q", args, run.Code, run.Stderr, want)
		}
	}
}

// The Lambda tests set the environment, so they do not run beside others.
func tuneLambdaCommand(t *testing.T, records string, flags ...string) *exec.Cmd {
	t.Helper()
	binary, err := programs.Build(t.Context(), "cmd/foresail")
	rig.Must(t, err)
	args := []string{"tune", "--lambda", lambdatest.Name, "--record-dir", records, "--max-invocations=12"}
	return exec.CommandContext(t.Context(), binary, append(args, flags...)...)
}

func TestTuneLambdaAsksFirst(t *testing.T) {
	server := lambdatest.Start(t)
	server.Edit(func(state *lambdatest.State) { state.Architecture = "arm64" })
	for _, answer := range []string{"", "n\n", "y\n"} {
		command := tuneLambdaCommand(t, t.TempDir(), "--max-cost=0.01", "-o", "json")
		command.Stdin = strings.NewReader(answer)
		output, err := command.CombinedOutput()
		state, agreed := server.State(), answer == "y\n"
		if (err == nil) != agreed || (len(state.Updates)+len(state.Payloads) > 0) != agreed {
			t.Errorf("answer %q: %v, after %d updates and %d invocations\n%s", answer, err, len(state.Updates), len(state.Payloads), output)
		}
		wanted := []string{"between 128 and 3008 MB", "up to 12 times", "at most $0.01 ", "put back 1024 MB, 15 s"}
		if agreed {
			wanted = append(wanted, `"gbSecond": 0.0000133334`, "Restored resize")
		}
		for _, want := range wanted {
			if !strings.Contains(string(output), want) {
				t.Errorf("answer %q: the output lacks %q:\n%s", answer, want, output)
			}
		}
	}
}

func TestTuneLambdaIsPutBackAfterASignal(t *testing.T) {
	original := tune.Setting{MemoryMB: 1024, TimeoutSeconds: 15}
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		server, records := lambdatest.Start(t), t.TempDir()
		// Once the function is at 3008 MB it is throttled, which holds the run there.
		server.Edit(func(state *lambdatest.State) {
			state.Before = func(state *lambdatest.State, call string) *lambdatest.Refusal {
				if call == "invoke" && state.MemoryMB == 3008 {
					return lambdatest.Throttled
				}
				return nil
			}
		})
		command := tuneLambdaCommand(t, records, "--yes", "--apply")
		rig.Must(t, command.Start())
		rig.Eventually(t, func() error {
			if server.State().MemoryMB != 3008 {
				return errors.New("the function is not at 3008 MB yet")
			}
			return nil
		})
		rig.Must(t, command.Process.Signal(signal))
		if command.Wait() == nil {
			t.Errorf("%s: the run succeeded", signal)
		}
		if signal == os.Kill {
			if output, err := tuneLambdaCommand(t, records, "--yes").CombinedOutput(); err == nil || !strings.Contains(string(output), "--restore") {
				t.Errorf("a run on top of a killed one gave %v:\n%s", err, output)
			}
			rig.Must(t, tuneLambdaCommand(t, records, "--restore").Run())
		}
		if left, _ := os.ReadDir(records); server.State().Setting != original || len(left) > 0 {
			t.Errorf("%s: the function is at %s, with records %v", signal, server.State().Setting, left)
		}
	}
}
