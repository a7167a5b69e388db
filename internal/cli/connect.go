package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/internal/cli/progress"
)

// connect returns a client for the cluster that kubectl's flags choose, and their namespace.
func (g *globals) connect() (*cluster.Client, string, error) {
	namespace, _, err := g.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, "", err
	}
	config, err := g.kube.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	kube, err := cluster.New(config)
	return kube, namespace, err
}

func addAllNamespaces(command *cobra.Command, all *bool, usage string) {
	command.Flags().BoolVarP(all, "all-namespaces", "A", false, usage)
}

// selectPolicies finds the named policies; with no names, those of the namespace, or of all.
func (g *globals) selectPolicies(cmd *cobra.Command, names []string, all bool) (*cluster.Client, []v1alpha1.ScalingPolicy, error) {
	if all && len(names) > 0 {
		return nil, nil, errors.New("give names or -A, not both")
	}
	kube, namespace, err := g.connect()
	if err != nil {
		return nil, nil, err
	}
	if all {
		namespace = ""
	}
	policies, err := inspect.Select(cmd.Context(), kube, namespace, names)
	return kube, policies, err
}

func (g *globals) completePolicies(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	// Completion has nowhere to show an error, so it offers nothing.
	_, policies, _ := g.selectPolicies(cmd, nil, false)
	var names []cobra.Completion
	for i := range policies {
		if strings.HasPrefix(policies[i].Name, typed) {
			names = append(names, policies[i].Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (g *globals) completeHPAs(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	kube, namespace, err := g.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	autoscalers, _ := kube.HPAs(cmd.Context(), namespace)
	var names []cobra.Completion
	for i := range autoscalers {
		if name := autoscalers[i].Name; strings.HasPrefix("hpa/"+name, typed) {
			names = append(names, "hpa/"+name)
		} else if strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// whenMany shows a bar only for more objects than take a second or so.
func whenMany(bar *progress.Bar) func(done, total int) {
	const many = 50
	return func(done, total int) {
		if total > many {
			bar.Set(done, total)
		}
	}
}
