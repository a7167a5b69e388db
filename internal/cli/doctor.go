package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foresail-dev/foresail/internal/cli/inspect"
	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

type doctorFlags struct {
	uninstall, all bool
	prometheus     prom.Options
}

func newDoctorCommand(shared *globals) *cobra.Command {
	var flags doctorFlags
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the adapter, the APIService, KEDA's scaler, metrics-server, Prometheus and each policy",
		Long:  "Checks all namespaces unless -n names one. Exits with 2 if a check fails.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			diagnosis, err := flags.examine(cmd, shared)
			if err != nil {
				return err
			}
			if err := shared.print(cmd.OutOrStdout(), diagnosis); err != nil || diagnosis.Healthy {
				return err
			}
			return exitWith(exitUnhealthy, "%d of %d checks failed", diagnosis.Failures(), len(diagnosis.Checks))
		},
	}
	command.Flags().BoolVar(&flags.uninstall, "uninstall", false, "check instead that no HPA, in any namespace, still reads the metric")
	addAllNamespaces(command, &flags.all, "check all namespaces, even with -n")
	flags.prometheus.AddFlags(command.Flags())
	return command
}

func (f *doctorFlags) examine(cmd *cobra.Command, shared *globals) (*inspect.Diagnosis, error) {
	kube, _, err := shared.connect()
	if err != nil {
		return nil, err
	}
	doctor := inspect.Doctor{Client: kube, Now: time.Now()}
	if f.uninstall {
		return doctor.ExamineUninstall(cmd.Context())
	}
	inspect.AwaitNewAPIService(cmd.Context(), kube, func(limit time.Duration) {
		fmt.Fprintf(cmd.ErrOrStderr(), "the APIService is new; waiting up to %s for it to answer\n", limit)
	})
	doctor.Now = time.Now()
	if !f.all {
		doctor.Namespace = *shared.kube.Namespace
	}
	if f.prometheus.Configured() {
		if doctor.Prometheus, err = shared.connectPrometheus(cmd, f.prometheus); err != nil {
			return nil, err
		}
	}
	return doctor.Examine(cmd.Context())
}
