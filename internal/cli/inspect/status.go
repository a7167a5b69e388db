package inspect

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/foresail-dev/foresail/api/v1alpha1"
)

// staleAfter is over twice the time that the adapter takes to refresh the status of 1,000 policies.
const staleAfter = 30 * time.Minute

// Status compares each policy with its baseline.
type Status struct {
	Policies []PolicyStatus `json:"policies"`
	// Total adds up the policies that have evidence.
	Total Total `json:"total"`

	now time.Time
}

// PolicyStatus is one row of a Status.
type PolicyStatus struct {
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	HPA       string             `json:"hpa"`
	Mode      v1alpha1.Mode      `json:"mode,omitempty"`
	Algorithm v1alpha1.Algorithm `json:"algorithm,omitempty"`
	Paused    bool               `json:"paused"`
	Ready     bool               `json:"ready"`
	// CurrentReplicas and DesiredReplicas are null when unknown.
	CurrentReplicas *int32             `json:"currentReplicas"`
	DesiredReplicas *int32             `json:"desiredReplicas"`
	Evidence        *v1alpha1.Evidence `json:"evidence,omitempty"`
	// SavingPercent is an estimate, of the baseline's pod-hours. It is negative if Foresail uses more.
	SavingPercent *float64  `json:"savingPercent,omitempty"`
	Problems      []Problem `json:"problems,omitempty"`
}

// Total is pod-hours over several policies. Part of each figure may be an estimate.
type Total struct {
	ForesailPodHours float64  `json:"foresailPodHours"`
	BaselinePodHours float64  `json:"baselinePodHours"`
	SavingPercent    *float64 `json:"savingPercent,omitempty"`
}

// Summarize reads the policies' status.
func Summarize(policies []v1alpha1.ScalingPolicy, now time.Time) *Status {
	summary := &Status{Policies: []PolicyStatus{}, now: now}
	for i := range policies {
		row := statusOf(&policies[i], now)
		if evidence := row.Evidence; evidence != nil {
			summary.Total.ForesailPodHours += evidence.Foresail.PodHours
			summary.Total.BaselinePodHours += evidence.Baseline.PodHours
		}
		summary.Policies = append(summary.Policies, row)
	}
	summary.Total.SavingPercent = saving(summary.Total.ForesailPodHours, summary.Total.BaselinePodHours)
	return summary
}

func statusOf(policy *v1alpha1.ScalingPolicy, now time.Time) PolicyStatus {
	status := &policy.Status
	row := PolicyStatus{
		Namespace: policy.Namespace, Name: policy.Name, HPA: policy.HPAName(), Mode: status.Mode, Algorithm: status.Algorithm,
		Paused: isPaused(policy), Ready: isReady(policy), CurrentReplicas: status.CurrentReplicas, DesiredReplicas: status.DesiredReplicas,
		Evidence: status.Evidence, Problems: problemsOf(policy),
	}
	if row.Evidence != nil {
		row.SavingPercent = saving(row.Evidence.Foresail.PodHours, row.Evidence.Baseline.PodHours)
	}
	// A stopped adapter cannot write that it has stopped.
	if row.Ready && status.DecidedAt != nil && now.Sub(status.DecidedAt.Time) > staleAfter {
		row.Ready = false
		row.Problems = append(row.Problems, Problem{v1alpha1.ConditionReady, "StaleStatus",
			fmt.Sprintf("its last decision was %s ago; check that the adapter is running", duration.HumanDuration(now.Sub(status.DecidedAt.Time)))})
	}
	return row
}

func saving(foresail, baseline float64) *float64 {
	if baseline <= 0 {
		return nil
	}
	return new(100 * (baseline - foresail) / baseline)
}

// WriteText writes a table, and then the policies' problems.
func (s *Status) WriteText(out io.Writer) error {
	if len(s.Policies) == 0 {
		_, err := io.WriteString(out, "No ScalingPolicy found. `foresail adopt hpa/NAME --shadow --apply` makes one.\n")
		return err
	}
	var text, problems strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAMESPACE\tNAME\tMODE\tREADY\tPODS\tDESIRED\tOVER\tPOD-HOURS\tBASELINE\tSAVING\tBAD\tBASELINE-BAD\tBUDGET")
	for _, row := range s.Policies {
		fmt.Fprintln(table, strings.Join(row.cells(s.now), "\t"))
		for _, problem := range row.Problems {
			fmt.Fprintf(&problems, "%s/%s: %s: %s\n", row.Namespace, row.Name, problem.Reason, oneLine(problem.Message))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if total := s.Total; total.SavingPercent != nil {
		if len(s.Policies) > 1 {
			fmt.Fprintf(&text, "\nTotal: ~%.1f pod-hours against ~%.1f, a saving of ~%.0f%%.", total.ForesailPodHours, total.BaselinePodHours, *total.SavingPercent)
		}
		text.WriteString("\n~ marks an estimate. In Shadow, Foresail's fleet is simulated and the baseline is the real HPA; when Live, the baseline is replayed.\n" +
			"BAD is the share of bad requests or, with no objective, of load at risk of overload.\n")
	}
	if problems.Len() > 0 {
		text.WriteString("\n" + problems.String())
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (p *PolicyStatus) cells(now time.Time) []string {
	const none = "-"
	mode, ready := cmp.Or(string(p.Mode), none), "no"
	if p.Paused {
		mode += ",paused"
	}
	if p.Ready {
		ready = "yes"
	}
	cells := []string{p.Namespace, p.Name, mode, ready, countOr(p.CurrentReplicas, none), countOr(p.DesiredReplicas, none)}
	if p.SavingPercent == nil {
		return append(cells, none, none, none, none, none, none, none)
	}
	foresail, baseline, budget := p.Evidence.Foresail, p.Evidence.Baseline, none
	if percent := p.Evidence.BudgetPercent; percent != nil {
		budget = fmt.Sprintf("%.3g%%", *percent)
		if foresail.BadPercent > *percent {
			budget += ",exceeded"
		}
	}
	return append(cells, duration.HumanDuration(max(0, now.Sub(p.Evidence.Since.Time))),
		formatEstimate(foresail, "%.1f", foresail.PodHours), formatEstimate(baseline, "%.1f", baseline.PodHours), fmt.Sprintf("~%.0f%%", *p.SavingPercent),
		formatEstimate(foresail, "%.3f%%", foresail.BadPercent), formatEstimate(baseline, "%.3f%%", baseline.BadPercent), budget)
}

func formatEstimate(fleet v1alpha1.FleetRecord, format string, figure float64) string {
	if fleet.Estimated {
		format = "~" + format
	}
	return fmt.Sprintf(format, figure)
}

func countOr(count *int32, absent string) string {
	if count == nil {
		return absent
	}
	return strconv.Itoa(int(*count))
}
