package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/internal/cli/progress"
	"github.com/foresail-dev/foresail/internal/prometheus/locate"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
	"github.com/foresail-dev/foresail/internal/scaling/keda"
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

// connectPrometheus returns a client for the store that --prometheus names, by URL or as a Service. Only a URL needs no cluster.
// With no --prometheus it looks in the cluster, and says on standard error which it chose. If there is none,
// the error is a locate.ErrNotFound that says what was looked for.
func (g *globals) connectPrometheus(cmd *cobra.Command, options prom.Options) (*prom.Client, error) {
	switch {
	case !options.Configured():
		client, err := g.findPrometheus(cmd, options)
		if errors.Is(err, locate.ErrNotFound) {
			return nil, fmt.Errorf("%w\nname one with --prometheus URL, or --prometheus service/NAMESPACE/NAME:PORT", err)
		}
		return client, err
	case !locate.IsService(options.URL):
		return prom.New(options)
	}
	service, err := locate.ParseService(options.URL)
	if err != nil {
		return nil, err
	}
	config, err := g.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	return service.Client(config, options)
}

func (g *globals) findPrometheus(cmd *cobra.Command, options prom.Options) (*prom.Client, error) {
	namespace, _, err := g.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, fmt.Errorf("%w: there is no cluster to look in: %w", locate.ErrNotFound, err)
	}
	config, err := g.kube.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("%w: there is no cluster to look in: %w", locate.ErrNotFound, err)
	}
	found, err := locate.Find(cmd.Context(), config, namespace, options)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "using %s (%s), through the API server\n", found.Service, found.Store)
	for _, other := range found.Others {
		fmt.Fprintf(cmd.ErrOrStderr(), "  also found: --prometheus %s\n", other)
	}
	return found.Client, nil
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
		if owner, owned := keda.OwnerOf(&autoscalers[i]); owned && strings.HasPrefix(cluster.ScaledPrefix+owner, typed) {
			names = append(names, cluster.ScaledPrefix+owner)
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
