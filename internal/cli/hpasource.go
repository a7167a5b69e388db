package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/adopt"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

const standardInput = "-"

// hpaSource is the HPAs that adopt or release is to work on.
type hpaSource struct {
	// name may be empty when there is a file.
	name    string
	path    string
	inPlace bool
}

func (s *hpaSource) addFlags(command *cobra.Command) {
	command.Flags().StringVarP(&s.path, "filename", "f", "", "manifest file that holds the HPA, or - for standard input")
	command.Flags().BoolVarP(&s.inPlace, "in-place", "i", false, "rewrite the file instead of printing it")
}

// readArgs takes hpa/NAME, hpa NAME or NAME.
func (s *hpaSource) readArgs(args []string) error {
	if s.inPlace && (s.path == "" || s.path == standardInput) {
		return errors.New("--in-place needs -f FILE")
	}
	if len(args) == 0 {
		return nil
	}
	kind, name := cluster.SplitName(strings.Join(args, "/"))
	if name == "" || strings.Contains(name, "/") || (kind != "" && !cluster.IsHPAKind(kind)) {
		return fmt.Errorf("%q is not one HPA; write hpa/NAME, or -f FILE for a file", strings.Join(args, " "))
	}
	s.name = name
	return nil
}

func (s *hpaSource) read(cmd *cobra.Command) (*manifest.File, error) {
	if s.path == standardInput {
		return manifest.Read("standard input", cmd.InOrStdin())
	}
	return manifest.ReadFile(s.path)
}

// edit changes the file, and saves it if that was asked for.
func (s *hpaSource) edit(cmd *cobra.Command, change func(*manifest.File) (*adopt.Result, error)) (*adopt.Result, error) {
	var result *adopt.Result
	file, err := s.read(cmd)
	if err == nil {
		result, err = change(file)
	}
	if errors.Is(err, manifest.ErrTemplate) {
		return nil, fmt.Errorf("%w. An edit would be a guess, so for a chart use the snippet in docs/gitops.md", err)
	}
	if err != nil || !s.inPlace || result.Manifest == "" {
		return result, err
	}
	result.Manifest = ""
	if result.Count(adopt.Unchanged) == len(result.HPAs) {
		return result, nil
	}
	return result, file.Overwrite(s.path)
}

// targets are the cluster's HPAs that the name or the file stands for.
func (s *hpaSource) targets(cmd *cobra.Command, namespace string) ([]adopt.Target, error) {
	if s.path == "" {
		return []adopt.Target{adopt.TargetNamed(namespace, s.name)}, nil
	}
	file, err := s.read(cmd)
	if err != nil {
		return nil, err
	}
	return adopt.TargetsIn(file, s.name, namespace)
}

// printChanges keeps standard output fit for a pipe, and turns the outcomes into an exit code.
func (g *globals) printChanges(cmd *cobra.Command, result *adopt.Result) error {
	if err := g.print(cmd.OutOrStdout(), result); err != nil {
		return err
	}
	if g.output == outputText {
		if err := result.WriteNotes(cmd.ErrOrStderr()); err != nil {
			return err
		}
	}
	if failed := result.Count(adopt.Failed); failed > 0 {
		return fmt.Errorf("%d of %d HPAs failed", failed, len(result.HPAs))
	}
	if left := result.Count(adopt.LeftToOwner); left > 0 {
		return exitWith(exitOwned, "%d of %d HPAs must be changed through their owner", left, len(result.HPAs))
	}
	return nil
}
