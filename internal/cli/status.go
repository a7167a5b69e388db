package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/inspect"
)

func newStatusCommand(shared *globals) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:               "status [NAME...]",
		Short:             "Compare each policy's pod-hours and bad requests with its baseline's",
		ValidArgsFunction: shared.completePolicies,
		RunE: func(cmd *cobra.Command, names []string) error {
			_, policies, err := shared.selectPolicies(cmd, names, all)
			if err != nil {
				return err
			}
			return shared.print(cmd.OutOrStdout(), inspect.Summarize(policies, time.Now()))
		},
	}
	addAllNamespaces(command, &all, "show the policies of all namespaces")
	return command
}
