// Package cli wires the foresail command's flags to the packages that do the work.
package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// globals are the flags that every command shares.
type globals struct {
	kube   *genericclioptions.ConfigFlags
	output outputFormat
}

// NewCommand builds the foresail command. displayName is how the user called it.
func NewCommand(displayName string) *cobra.Command {
	shared := &globals{kube: genericclioptions.NewConfigFlags(true), output: outputText}
	root := &cobra.Command{
		Use:           "foresail",
		Short:         "Run fewer pods at the same reliability, through your own HPA",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: displayName},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	shared.kube.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VarP(&shared.output, "output", "o", "output format: text or json")
	for _, command := range []func(*globals) *cobra.Command{
		newBacktestCommand, newSizeCommand, newAdoptCommand, newReleaseCommand,
		newStatusCommand, newExplainCommand, newDoctorCommand, newPauseCommand, newResumeCommand, newResetCommand,
		newDecideCommand, newTrainCommand, newTuneCommand, newVersionCommand,
	} {
		root.AddCommand(command(shared))
	}
	return root
}
