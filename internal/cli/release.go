package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/cli/progress"
)

type releaseFlags struct {
	hpaSource
	all, apply, dryRun, force bool
}

func newReleaseCommand(shared *globals) *cobra.Command {
	var flags releaseFlags
	command := &cobra.Command{
		Use:   "release (hpa/NAME | -f FILE | -A)",
		Short: "Restore an HPA to what it was before adoption",
		Long: "Changes the cluster at once, even with the adapter down; with -f it prints the restored file.\n" +
			"Later edits to other fields are kept. The policy stays, in Shadow.",
		Example: "  foresail release hpa/web\n" +
			"  foresail release -f web.yaml --in-place\n" +
			"  foresail release -A   # the first step of uninstalling",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: shared.completeHPAs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(args); err != nil {
				return err
			}
			result, err := flags.run(cmd, shared)
			if err != nil {
				return err
			}
			return shared.printChanges(cmd, result)
		},
	}
	flags.addFlags(command)
	addAllNamespaces(command, &flags.all, "release every adopted HPA, in all namespaces")
	command.Flags().BoolVar(&flags.apply, "apply", false, "with -f, release the file's HPAs in the cluster")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the change to the cluster, and do not make it")
	command.Flags().BoolVar(&flags.force, "force", false, "change an HPA even though its owner, such as Argo CD, will undo that")
	return command
}

func (f *releaseFlags) check(args []string) error {
	switch named := len(args) > 0 || f.path != ""; {
	case named == f.all:
		return errors.New("name an HPA, as hpa/NAME or with -f FILE, or else all of them with -A")
	case f.inPlace && (f.apply || f.dryRun):
		return errors.New("--in-place changes the file, and goes with neither --apply nor --dry-run")
	}
	return f.readArgs(args)
}

func (f *releaseFlags) run(cmd *cobra.Command, shared *globals) (*adopt.Result, error) {
	if f.path != "" && !f.apply {
		return f.edit(cmd, func(file *manifest.File) (*adopt.Result, error) { return adopt.ReleaseFile(file, f.name) })
	}
	kube, namespace, err := shared.connect()
	if err != nil {
		return nil, err
	}
	bar := progress.New(cmd.ErrOrStderr(), "releasing")
	defer bar.Close()
	live := adopt.Cluster{Client: kube, Force: f.force, Progress: whenMany(bar)}
	var targets []adopt.Target
	if f.all {
		targets, err = live.Adopted(cmd.Context(), "")
	} else {
		targets, err = f.targets(cmd, namespace)
	}
	if err != nil {
		return nil, err
	}
	return live.Release(cmd.Context(), targets, f.dryRun)
}
