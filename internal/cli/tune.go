package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/foresail-dev/foresail/internal/cli/atomicfile"
	"github.com/foresail-dev/foresail/internal/cli/progress"
	"github.com/foresail-dev/foresail/internal/cli/recording"
	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/cli/tunepage"
	"github.com/foresail-dev/foresail/internal/tune"
	"github.com/foresail-dev/foresail/internal/tune/job"
	"github.com/foresail-dev/foresail/internal/tune/lambda"
	"github.com/foresail-dev/foresail/internal/tune/replay"
)

func newTuneCommand(shared *globals) *cobra.Command {
	t := &tuneCommand{shared: shared}
	command := &cobra.Command{
		Use:   "tune [--replay FILE | --job FILE | --lambda NAME]",
		Short: "Find the memory and timeout at which a function or Job is cheapest",
		Long: "Runs a function at trial sizes, and recommends the cheapest one whose p95 duration is within\n" +
			"--max-p95. With no target it tunes a generated example. It exits 1 if no size meets the goal.",
		Example: "  foresail tune --max-p95 1s\n" +
			"  foresail tune --replay invocations.csv --function resize --max-p95 300ms --report tune.html\n" +
			"  foresail tune --job job.yaml --max-p95 20s --max-invocations 40\n" +
			"  foresail tune --lambda resize --payload small.json=9 --payload large.json=1 --max-p95 800ms --max-cost 0.50",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return t.run(cmd) },
	}
	t.addFlags(command)
	return command
}

func (t *tuneCommand) run(cmd *cobra.Command) error {
	if err := t.resolve(cmd.Flags()); err != nil {
		return err
	}
	if t.restore {
		return t.restoreLambda(cmd)
	}
	if err := atomicfile.Check(t.report); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	bar := progress.New(cmd.ErrOrStderr(), "Tuning")
	t.options.Progress = bar.Set
	result, err := t.search(cmd, bar)
	bar.Close()
	if result == nil {
		return err
	}
	if t.report != "" {
		err = errors.Join(err, tunepage.New(result).Save(t.report))
	}
	return errors.Join(err, t.shared.print(cmd.OutOrStdout(), result), result.Err())
}

func (t *tuneCommand) search(cmd *cobra.Command, bar *progress.Bar) (*tune.Result, error) {
	switch {
	case t.lambda.Name != "":
		return t.tuneLambda(cmd, bar)
	case t.jobFile != "":
		return t.tuneJob(cmd)
	default:
		return t.tuneReplay(cmd)
	}
}

func (t *tuneCommand) tuneReplay(cmd *cobra.Command) (*tune.Result, error) {
	recorded, err := t.readRecording()
	if err != nil {
		return nil, err
	}
	target, err := replay.New(recorded, t.bounds, t.options.Seed)
	if err != nil {
		return nil, err
	}
	return tune.Run(cmd.Context(), target, t.options)
}

func (t *tuneCommand) readRecording() (replay.Recording, error) {
	if t.replayFile == "" {
		return replay.Example(), nil
	}
	file, err := recording.ReadFile(t.replayFile, trace.Decimal(t.decimal))
	if err != nil {
		return replay.Recording{}, err
	}
	recorded, err := file.Recording(t.function)
	recorded.Current = t.current
	return recorded, err
}

func (t *tuneCommand) tuneJob(cmd *cobra.Command) (*tune.Result, error) {
	template, err := job.ReadFile(t.jobFile)
	if err != nil {
		return nil, err
	}
	config, err := t.shared.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	namespace, explicit, err := t.shared.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	if !explicit && template.Namespace != "" {
		namespace = template.Namespace
	}
	t.job.Namespace, t.job.Range = namespace, t.bounds
	target, err := job.New(client, template, t.job)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.jobFile, err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Running %s up to %d times in namespace %s, one Job at a time.\n", target.Subject().Name, t.options.MaxInvocations, namespace)
	result, err := tune.Run(cmd.Context(), target, t.options)
	if err == nil && result.Met {
		result.Resources = target.Resources(result.MemoryMB)
	}
	return result, err
}

func (t *tuneCommand) tuneLambda(cmd *cobra.Command, bar *progress.Bar) (*tune.Result, error) {
	for _, argument := range t.payloads {
		payload, err := lambda.ReadPayload(argument)
		if err != nil {
			return nil, err
		}
		t.lambda.Payloads = append(t.lambda.Payloads, payload)
	}
	t.lambda.Range = t.bounds
	function, err := lambda.Open(cmd.Context(), t.lambda)
	if err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("price-gb-second") {
		t.options.Goal.Prices.GBSecond = function.ListPrice()
	}
	plan, err := function.Plan(t.options, t.apply)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(cmd.ErrOrStderr(), plan)
	if !t.yes {
		if err := askToGoOn(cmd); err != nil {
			return nil, err
		}
	}
	return function.Tune(cmd.Context(), t.options, t.apply, func(notice string) {
		bar.Close()
		fmt.Fprintln(cmd.ErrOrStderr(), notice)
	})
}

func (t *tuneCommand) restoreLambda(cmd *cobra.Command) error {
	function, err := lambda.Open(cmd.Context(), t.lambda)
	if err != nil {
		return err
	}
	restored, err := function.Restore(cmd.Context())
	if err != nil {
		return err
	}
	return t.shared.print(cmd.OutOrStdout(), restored)
}
