package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/internal/cli/progress"
)

func newPauseCommand(shared *globals) *cobra.Command {
	return newControlCommand(shared, "pause", "Hand a policy's count to its baseline, with no sudden scale-down", inspect.Pause(), new(bool))
}

func newResumeCommand(shared *globals) *cobra.Command {
	return newControlCommand(shared, "resume", "Give a paused policy control again", inspect.Resume(), new(bool))
}

func newResetCommand(shared *globals) *cobra.Command {
	var onlyDamaged bool
	command := newControlCommand(shared, "reset", "Discard what a policy has learned", inspect.Reset(time.Now()), &onlyDamaged)
	command.Flags().BoolVar(&onlyDamaged, "damaged", false, "reset only policies whose checkpoint is corrupt or too new")
	return command
}

func newControlCommand(shared *globals, verb, short string, control inspect.Control, onlyDamaged *bool) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:               verb + " (NAME... | -A)",
		Short:             short,
		ValidArgsFunction: shared.completePolicies,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) == 0 && !all {
				return errors.New("name a policy, or all of them with -A")
			}
			kube, policies, err := shared.selectPolicies(cmd, names, all)
			if err != nil {
				return err
			}
			if *onlyDamaged {
				policies = inspect.Damaged(policies)
			}
			bar := progress.New(cmd.ErrOrStderr(), verb)
			result := control.Apply(cmd.Context(), kube, policies, whenMany(bar))
			bar.Close()
			if outage := inspect.Outage(cmd.Context(), kube, policies, time.Now()); outage != "" {
				fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s. This takes effect once it has one; `foresail release` works without it\n", outage)
			}
			for i := range policies {
				if halt := inspect.Halt(&policies[i]); halt != "" {
					fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s/%s: %s. `foresail %s` does not change that\n", policies[i].Namespace, policies[i].Name, halt, verb)
				}
			}
			if err := shared.print(cmd.OutOrStdout(), result); err != nil || result.Failures() == 0 {
				return err
			}
			return fmt.Errorf("%d of %d policies failed", result.Failures(), len(policies))
		},
	}
	addAllNamespaces(command, &all, verb+" every policy, in all namespaces")
	return command
}
