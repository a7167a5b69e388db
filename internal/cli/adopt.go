package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/internal/cli/progress"
)

// maxGuard is a hundred times a pod's request, far past any real burst.
const maxGuard = 10000

// relayName allows what can stand in a URL's path, as a metric's name must. Datadog's have @ and : in them.
var relayName = regexp.MustCompile(`^([A-Za-z0-9_][^/%\s]{0,252})?$`)

type adoptFlags struct {
	hpaEdit
	options               adopt.Options
	objective             objectiveFlags
	apply, force, convert bool
	timeout               time.Duration
}

func newAdoptCommand(shared *globals) *cobra.Command {
	var flags adoptFlags
	command := &cobra.Command{
		Use:   "adopt (hpa/NAME... | -f PATH | -l SELECTOR | --all | -A)",
		Short: "Hand HPAs to Foresail",
		Long: "Prints the HPA, changed to read Foresail's count with its CPU target raised to a guard, and its\n" +
			"ScalingPolicy. Nothing changes without --apply or --in-place. `release` undoes it.",
		Example: "  foresail adopt hpa/web --shadow --apply   # watch first, with no effect\n" +
			"  foresail adopt hpa/web --objective auto --apply\n" +
			"  foresail adopt -f web.yaml --in-place     # for Git; a folder works too\n" +
			"  foresail adopt -A -l tier=web --apply",
		ValidArgsFunction: shared.completeHPAs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := flags.check(cmd, args); err != nil {
				return err
			}
			result, err := flags.run(cmd, shared)
			if err != nil {
				return err
			}
			return flags.printChanges(cmd, shared, result)
		},
	}
	flags.addFlags(command)
	set := command.Flags()
	set.BoolVar(&flags.options.Shadow, "shadow", false, "make the policy alone, and leave the HPA as it is")
	set.IntVar(&flags.options.Guard, "guard", 0, "CPU guard, in percent of the request (default: chosen from the old target and the CPU limits)")
	set.StringVar(&flags.options.Relay, "relay", "", "external metric under which another provider, such as prometheus-adapter, serves the value")
	set.BoolVar(&flags.apply, "apply", false, "change the cluster, once the policy is serving a value")
	set.BoolVar(&flags.force, "force", false, "with --apply, change an HPA that Argo CD, Flux or Helm manages")
	set.DurationVar(&flags.timeout, "timeout", 2*time.Minute, "with --apply, how long to wait for a value")
	set.BoolVar(&flags.convert, "convert", false, "only rewrite the file's HPAs as autoscaling/v2")
	flags.objective.addTo(set)
	return command
}

func (f *adoptFlags) check(cmd *cobra.Command, args []string) error {
	switch guard := f.options.Guard; {
	case cmd.Flags().Changed("guard") && (guard < 1 || guard > maxGuard):
		return fmt.Errorf("--guard is %d; want a percentage from 1 to %d", guard, maxGuard)
	case !relayName.MatchString(f.options.Relay):
		return fmt.Errorf("--relay is %q; want a metric's name, such as foresail-desired-replicas", f.options.Relay)
	case f.apply && f.inPlace:
		return errors.New("--apply changes the cluster and --in-place the file; run them one after the other")
	case f.force && !f.apply:
		return errors.New("--force needs --apply")
	case f.convert && (f.path == "" || f.apply || f.options != adopt.Options{}):
		return errors.New("--convert needs -f FILE, and goes only with --in-place")
	}
	return cmp.Or(f.objective.check(f.convert), f.checkSelection(args))
}

func (f *adoptFlags) run(cmd *cobra.Command, shared *globals) (*adopt.Result, error) {
	if f.path != "" && !f.apply {
		search := f.objective.search(cmd, shared, nil)
		return f.editFiles(cmd, func(file *manifest.File, selection cluster.Selection) (*adopt.Result, error) {
			if f.convert {
				return adopt.ConvertFile(file, selection)
			}
			options, err := search.applyTo(f.options, f.isFleet() || (len(f.selection.Names) == 0 && len(file.OfKind(manifest.KindHPA)) > 1))
			if err != nil {
				return nil, err
			}
			return adopt.File(file, selection, options)
		})
	}
	kube, namespace, err := shared.connect()
	if err != nil {
		return nil, err
	}
	bar := progress.New(cmd.ErrOrStderr(), "adopting")
	defer bar.Close()
	live := adopt.Cluster{Client: kube, Force: f.force, Timeout: f.timeout, Progress: whenMany(bar), Waiting: func(cause string) {
		bar.Close()
		cmd.PrintErrln("waiting for a value:", cause)
	}}
	return f.editCluster(cmd, namespace, live.Select, func(targets []adopt.Target) (*adopt.Result, error) {
		options, err := f.objective.search(cmd, shared, kube).applyTo(f.options, f.isFleet() || len(targets) > 1)
		switch {
		case err != nil:
			return nil, err
		case len(targets) == 0 && f.path == "":
			return nil, f.noneIn(namespace)
		case f.apply:
			return live.Apply(cmd.Context(), targets, options)
		}
		return live.Print(cmd.Context(), targets, options)
	})
}
