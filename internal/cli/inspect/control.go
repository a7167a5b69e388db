package inspect

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/cluster"
)

// Control is a pause, resume or reset of a policy. It is an annotation that no manifest holds, so a sync from Git leaves it alone.
type Control struct {
	// An empty value removes the annotation.
	annotation, value string
	done              string
}

// Pause hands a policy's count to its baseline.
func Pause() Control { return Control{v1alpha1.PausedAnnotation, "true", "paused"} }

// Resume undoes Pause.
func Resume() Control { return Control{v1alpha1.PausedAnnotation, "", "resumed"} }

// Reset discards what a policy has learned.
func Reset(now time.Time) Control {
	return Control{v1alpha1.ResetAnnotation, now.UTC().Format(time.RFC3339Nano), "reset"}
}

// Damaged keeps the policies whose checkpoint cannot be loaded, which only a reset cures.
func Damaged(policies []v1alpha1.ScalingPolicy) []v1alpha1.ScalingPolicy {
	return slices.DeleteFunc(policies, func(policy v1alpha1.ScalingPolicy) bool {
		state := meta.FindStatusCondition(policy.Status.Conditions, v1alpha1.ConditionState)
		return state == nil || (state.Reason != v1alpha1.ReasonCheckpointCorrupt && state.Reason != v1alpha1.ReasonCheckpointNewer)
	})
}

// Controlled is what a Control did.
type Controlled struct {
	Policies []ControlledPolicy `json:"policies"`
}

// ControlledPolicy is what a Control did to one policy.
type ControlledPolicy struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Outcome is paused, resumed, reset, unchanged or failed.
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
}

// Apply annotates each policy. One that fails does not stop the rest. progress is called with how many are done.
func (c Control) Apply(ctx context.Context, kube *cluster.Client, policies []v1alpha1.ScalingPolicy, progress func(done, total int)) *Controlled {
	result := &Controlled{Policies: []ControlledPolicy{}}
	for i := range policies {
		policy := &policies[i]
		row := ControlledPolicy{Namespace: policy.Namespace, Name: policy.Name, Outcome: c.done}
		if policy.Annotations[c.annotation] == c.value {
			row.Outcome = "unchanged"
		} else if err := c.write(ctx, kube, policy); err != nil {
			row.Outcome, row.Error = "failed", err.Error()
		}
		result.Policies = append(result.Policies, row)
		progress(i+1, len(policies))
	}
	return result
}

func (c Control) write(ctx context.Context, kube *cluster.Client, policy *v1alpha1.ScalingPolicy) error {
	value := "null"
	if c.value != "" {
		value = strconv.Quote(c.value)
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, c.annotation, value)
	return kube.Patch(ctx, policy, client.RawPatch(types.MergePatchType, patch))
}

// Failures is the number of policies that could not be changed.
func (c *Controlled) Failures() int {
	count := 0
	for _, row := range c.Policies {
		if row.Error != "" {
			count++
		}
	}
	return count
}

// WriteText writes a line for each policy.
func (c *Controlled) WriteText(out io.Writer) error {
	var text strings.Builder
	for _, row := range c.Policies {
		fmt.Fprintln(&text, strings.TrimSuffix(fmt.Sprintf("scalingpolicy/%s in %s %s: %s", row.Name, row.Namespace, row.Outcome, row.Error), ": "))
	}
	if len(c.Policies) == 0 {
		text.WriteString("No ScalingPolicy found.\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}
