package cli

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// addQueueFlags adds the flags that make an objective a queue's.
func addQueueFlags(flags *pflag.FlagSet, objective *v1alpha1.Objective) {
	flags.StringVar(&objective.Backlog, "backlog", "", "PromQL `query` for the messages that wait in a queue, in place of --bad")
	flags.Func("max-wait", "how long a queue's message may wait, as a `duration` such as 60s", func(text string) error {
		wait, err := time.ParseDuration(text)
		if err != nil || wait <= 0 || wait%time.Second != 0 {
			return errors.New("want whole seconds, minutes or hours, such as 60s or 5m")
		}
		objective.MaxWait = &metav1.Duration{Duration: wait}
		return nil
	})
}
