package tune

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Recommended labels the chosen size in a table or a chart.
const Recommended = "recommended"

// WriteText prints the result for a person.
func (r *Result) WriteText(out io.Writer) error {
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s\n%s\n", r.Headline(), r.Effort())
	for _, warning := range r.Warnings {
		fmt.Fprintln(&text, "Warning:", warning)
	}
	for _, t := range append(r.Comparisons(), r.SizesTable()) {
		fmt.Fprintf(&text, "\n%s\n", t.Title)
		writeTable(&text, t)
	}
	if r.Resources != nil {
		fmt.Fprintf(&text, "\nSet in the Job:\n%s", r.JobSnippet())
	}
	_, err := text.WriteTo(out)
	return err
}

func writeTable(text *bytes.Buffer, t Table) {
	var padded strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		fmt.Fprintln(columns, "  "+strings.Join(row, "\t"))
	}
	_ = columns.Flush() // a strings.Builder cannot fail
	for line := range strings.Lines(padded.String()) {
		fmt.Fprintln(text, strings.TrimRight(line, " \n"))
	}
}

// Headline is the recommendation in one sentence, or why there is none.
func (r *Result) Headline() string {
	if !r.Met {
		return fmt.Sprintf("%s: %s.", r.Function, r.shortfall())
	}
	line := fmt.Sprintf("%s: use %d MB and a timeout of %d s", r.Function, r.MemoryMB, r.TimeoutSeconds)
	if r.Current.MemoryMB > 0 && r.Current.TimeoutSeconds > 0 {
		line += fmt.Sprintf(", in place of %d MB and %d s", r.Current.MemoryMB, r.Current.TimeoutSeconds)
	}
	if r.Applied {
		line += " (applied)"
	}
	return line + "."
}

// Effort states the goal, and what the search spent.
func (r *Result) Effort() string {
	line := fmt.Sprintf("Goal: %s", r.Goal)
	if r.Confidence > 0 {
		// The model is not good for the last percent.
		line += fmt.Sprintf(" (%.0f%% sure of the limit)", min(99, 100*r.Confidence))
	}
	ending := "stopped at the " + string(r.Stopped)
	if r.Stopped == StoppedSure {
		ending = "stopped when sure"
	}
	return fmt.Sprintf("%s.\nSearch: %s with seed %d; %s for $%.6f; %s.", line, r.Strategy, r.Seed, invocations(r.Invocations), r.Spent, ending)
}

func invocations(count int) string {
	if count == 1 {
		return "1 invocation"
	}
	return fmt.Sprintf("%d invocations", count)
}

// JobSnippet is the YAML that applies the recommendation to a Job. Resources must be set.
func (r *Result) JobSnippet() string {
	amounts := fmt.Sprintf("{cpu: %s, memory: %s}", r.Resources.CPU, r.Resources.Memory)
	return fmt.Sprintf(`  spec:
    template:
      spec:
        activeDeadlineSeconds: %d
        containers:
        - name: %s
          resources:
            requests: %s
            limits: %[3]s
`, r.TimeoutSeconds, r.Resources.Container, amounts)
}
