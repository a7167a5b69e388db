package cli

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/job"
	"github.com/foresail-dev/foresail/internal/tune/lambda"
)

// tuneCommand holds the flags of `foresail tune`.
type tuneCommand struct {
	shared          *globals
	options         tune.Options
	bounds          tune.Range
	maxP95, weights string
	report          string

	replayFile, function, decimal string
	current                       tune.Setting

	jobFile string
	job     job.Options

	lambda              lambda.Options
	payloads            []string
	yes, apply, restore bool
}

// targetFlags are the flags that mean something only with one target.
var targetFlags = []struct {
	target string
	flags  []string
}{
	{"replay", []string{"function", "replay-decimal", "current-memory", "current-timeout"}},
	{"job", []string{"container", "start-timeout"}},
	{"lambda", []string{"payload", "region", "profile", "apply", "restore", "record-dir"}},
}

func (t *tuneCommand) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&t.options.Strategy), "strategy", string(tune.Bayes), "how to search: bayes, qlearning, dqn or grid")
	flags.StringVar(&t.maxP95, "max-p95", "", "limit on the 95th percentile of warm runs: a `duration` such as 300ms, or a number of ms")
	flags.StringVar(&t.weights, "weights", "", "minimise a weighted sum in place of cost, as in time=1,memory=0.5,cost=2 (per second, GB, and $ per 100,000 runs)")
	flags.IntVar(&t.options.MaxInvocations, "max-invocations", 0, "hard limit on invocations (default 100, or 1000 for qlearning and dqn)")
	flags.Float64Var(&t.options.MaxCost, "max-cost", 0, "hard limit on what the invocations cost, in `dollars`")
	flags.IntVar(&t.bounds.MinMemoryMB, "min-memory", 0, "smallest size to try, in `MB` (default 128)")
	flags.IntVar(&t.bounds.MaxMemoryMB, "max-memory", 0, "largest size to try, in `MB` (default 3008, or the current size if larger)")
	flags.IntVar(&t.bounds.MemoryStepMB, "memory-step", 0, "`MB` between the sizes of a Job or Lambda function (default 64)")
	flags.IntVar(&t.bounds.MaxTimeoutSeconds, "max-timeout", 0, "timeout of a trial and the most to recommend, in `seconds` (default 60, the current timeout or 3 x --max-p95, whichever is longest)")
	flags.Float64Var(&t.options.Goal.Prices.GBSecond, "price-gb-second", tune.X86GBSecondPrice, "`dollars` per GB-second; an arm64 Lambda function defaults to its own price")
	flags.Float64Var(&t.options.Goal.Prices.MillionRequests, "price-requests", tune.MillionRequestsPrice, "`dollars` per million requests")
	flags.Uint64Var(&t.options.Seed, "seed", 0, "seed that repeats a run (default: random, and printed)")
	flags.StringVar(&t.report, "report", "", "write an HTML report to `FILE`")

	flags.StringVar(&t.replayFile, "replay", "", "draw from the recorded invocations in a CSV `FILE`, or the REPORT lines in a log")
	flags.StringVar(&t.function, "function", "", "with --replay: the function, if the file has several")
	flags.StringVar(&t.decimal, "replay-decimal", "", "with --replay: the file's decimal `mark`, point or comma, if its numbers do not show it")
	flags.IntVar(&t.current.MemoryMB, "current-memory", 0, "with --replay: today's size in `MB`, to compare with")
	flags.IntVar(&t.current.TimeoutSeconds, "current-timeout", 0, "with --replay: today's timeout in `seconds`")

	flags.StringVar(&t.jobFile, "job", "", "run the Kubernetes Job in `FILE` at each trial size")
	flags.StringVar(&t.job.Container, "container", "", "with --job: the container to size, if there are several")
	flags.DurationVar(&t.job.StartTimeout, "start-timeout", job.DefaultStartTimeout, "with --job: how long a pod may take to start")

	flags.StringVar(&t.lambda.Name, "lambda", "", "change and invoke the AWS Lambda function with this `NAME` or ARN")
	flags.StringArrayVar(&t.payloads, "payload", nil, "with --lambda: an event, as `FILE[=WEIGHT]` or inline JSON; repeat it for a mix (default {})")
	flags.StringVar(&t.lambda.Region, "region", "", "with --lambda: the AWS region")
	flags.StringVar(&t.lambda.Profile, "profile", "", "with --lambda: the AWS profile")
	flags.BoolVarP(&t.yes, "yes", "y", false, "with --lambda: do not ask first")
	flags.BoolVar(&t.apply, "apply", false, "with --lambda: leave the function at the result")
	flags.BoolVar(&t.restore, "restore", false, "with --lambda: only put back the settings that a killed run left changed")
	flags.StringVar(&t.lambda.RecordDir, "record-dir", "", "with --lambda: `directory` for the record of the original settings (default foresail/tune in the user's configuration directory)")
	command.MarkFlagsMutuallyExclusive("replay", "job", "lambda")
	command.MarkFlagsMutuallyExclusive("apply", "restore")
}

// resolve checks the flags, and fills in the defaults that depend on other flags.
func (t *tuneCommand) resolve(flags *pflag.FlagSet) (err error) {
	if err := checkTuneFlags(flags); err != nil {
		return err
	}
	if mark := trace.Decimal(t.decimal); mark != "" && mark != trace.DecimalPoint && mark != trace.DecimalComma {
		return fmt.Errorf("--replay-decimal is %q; want point or comma", mark)
	}
	if flags.Changed("max-p95") {
		t.options.Goal.MaxP95Ms, err = parseLimit(t.maxP95)
		if err != nil {
			return err
		}
		t.bounds.MaxP95Ms = t.options.Goal.MaxP95Ms
	}
	if flags.Changed("weights") {
		t.options.Goal.Weights, err = tune.ParseWeights(t.weights)
		if err != nil {
			return fmt.Errorf("--weights %w", err)
		}
	}
	if !flags.Changed("max-invocations") {
		t.options.MaxInvocations = t.options.Strategy.DefaultInvocations()
	}
	if !flags.Changed("seed") {
		// Short enough to type again.
		t.options.Seed = rand.Uint64N(1e6)
	}
	return t.options.Check()
}

func checkTuneFlags(flags *pflag.FlagSet) error {
	for _, group := range targetFlags {
		given := flags.Lookup(group.target).Value.String() != ""
		// An unset shell variable must not turn into a run on the example.
		if flags.Changed(group.target) && !given {
			return fmt.Errorf("--%s is empty", group.target)
		}
		for _, name := range group.flags {
			if flags.Changed(name) && !given {
				return fmt.Errorf("--%s needs --%s", name, group.target)
			}
		}
	}
	// For these, 0 inside the program means "not given".
	for _, name := range []string{"max-cost", "min-memory", "max-memory", "memory-step", "max-timeout", "current-memory", "current-timeout", "start-timeout"} {
		if value := flags.Lookup(name).Value.String(); flags.Changed(name) && (value == "0" || value == "0s" || value[0] == '-') {
			return fmt.Errorf("--%s is %s; want more than 0", name, value)
		}
	}
	return nil
}

// parseLimit returns milliseconds.
func parseLimit(text string) (float64, error) {
	limit, err := time.ParseDuration(text)
	if _, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
		limit, err = time.ParseDuration(text + "ms")
	}
	if err != nil || limit <= 0 {
		return 0, fmt.Errorf("--max-p95 is %q; want a duration above 0, such as 300ms or 1.5s", text)
	}
	return float64(limit) / float64(time.Millisecond), nil
}

// askToGoOn returns nil only on a yes. Ctrl-C ends the wait.
func askToGoOn(cmd *cobra.Command) error {
	fmt.Fprint(cmd.ErrOrStderr(), "Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no input is no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("not confirmed, so nothing was changed; answer y, or pass --yes")
}
