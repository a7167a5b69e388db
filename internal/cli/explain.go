package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/inspect"
)

func newExplainCommand(shared *globals) *cobra.Command {
	return &cobra.Command{
		Use:               "explain NAME",
		Short:             "Say why a policy's count is what it is, and why its HPA's differs",
		ValidArgsFunction: shared.completePolicies,
		RunE: func(cmd *cobra.Command, names []string) error {
			if len(names) != 1 {
				return errors.New("name one policy, as NAME, hpa/NAME or scaledobject/NAME")
			}
			kube, policies, err := shared.selectPolicies(cmd, names, false)
			if err != nil {
				return err
			}
			if len(policies) > 1 {
				return fmt.Errorf("%s has several policies, such as %q and %q; name one", names[0], policies[0].Name, policies[1].Name)
			}
			explanation, err := inspect.Explain(cmd.Context(), kube, &policies[0], time.Now())
			if err != nil {
				return err
			}
			return shared.print(cmd.OutOrStdout(), explanation)
		},
	}
}
