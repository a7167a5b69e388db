package train

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/internal/cli/render"
	"github.com/foresail-dev/foresail/internal/sim"
)

// Result is what training did. Its figures are simulated, and include the time spent learning.
type Result struct {
	Algorithm v1alpha1.Algorithm `json:"algorithm"`
	Hours     float64            `json:"hours"`
	// Budget is the share of requests that may be bad; 0 without an objective.
	Budget   float64        `json:"budget,omitempty"`
	Service  ServiceSummary `json:"service"`
	Policy   Score          `json:"policy"`
	Baseline Score          `json:"baseline"`
	Curve    []Stage        `json:"curve"`
	Notes    []string       `json:"notes,omitempty"`
	// Files is set once the result is saved.
	Files Files `json:"files"`
	// State is what the engine learned.
	State []byte `json:"-"`
}

// ServiceSummary is the simulated service.
type ServiceSummary struct {
	PodRate        float64 `json:"podRate"`
	StartupSeconds float64 `json:"startupSeconds"`
	Steepness      float64 `json:"steepness"`
	// MaxWaitSeconds is set for a queue, in place of Steepness. A bad share is then that of the messages that were late.
	MaxWaitSeconds float64 `json:"maxWaitSeconds,omitempty"`
}

// Score is how a scaler did over some time.
type Score struct {
	PodHours float64 `json:"podHours"`
	BadShare float64 `json:"badShare"`
	Starts   int     `json:"starts"`
}

func scoreOf(after, before sim.Outcome) Score {
	between := sim.Outcome{Requests: after.Requests - before.Requests, Bad: after.Bad - before.Bad}
	return Score{PodHours: after.PodHours - before.PodHours, BadShare: between.BadShare(), Starts: after.Starts - before.Starts}
}

// Stage is one point of the learning curve. It covers the time from the last one until Hour.
type Stage struct {
	Hour     float64 `json:"hour"`
	Policy   Score   `json:"policy"`
	Baseline Score   `json:"baseline"`
	// BadShareSoFar is the policy's, from the start.
	BadShareSoFar float64 `json:"badShareSoFar"`
}

// words name what the load is made of, and what is wrong with a bad one.
func (r *Result) words() (noun, fault string) {
	if r.Service.MaxWaitSeconds > 0 {
		return "messages", "late"
	}
	return "requests", "bad"
}

// WriteText writes the result for a person.
func (r *Result) WriteText(out io.Writer) error {
	var text strings.Builder
	noun, fault := r.words()
	fmt.Fprintf(&text, "Trained %s on %.0f hours of traffic. A simulated pod serves up to %.4g %s/s and starts in %.0fs.\n\n",
		r.Algorithm, r.Hours, r.Service.PodRate, noun, r.Service.StartupSeconds)
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "SIMULATED\tPOD-HOURS\t%s\tPODS STARTED\n", strings.ToUpper(fault+" "+noun))
	fmt.Fprintf(table, "baseline HPA\t%.0f\t%.2f%%\t%d\n", r.Baseline.PodHours, 100*r.Baseline.BadShare, r.Baseline.Starts)
	fmt.Fprintf(table, "%s, while learning\t%.0f\t%.2f%%\t%d\n", r.Algorithm, r.Policy.PodHours, 100*r.Policy.BadShare, r.Policy.Starts)
	if err := table.Flush(); err != nil {
		return err
	}
	text.WriteString("\n")
	if r.Budget > 0 {
		fmt.Fprintf(&text, "The objective allows %.4g%% of %s to be %s.\n", 100*r.Budget, noun, fault)
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	fmt.Fprintf(&text, "Wrote %s and %s. To start from the checkpoint, apply it and set spec.seedFrom: %s\n", r.Files.Checkpoint, r.Files.Plot, r.Files.Name)
	_, err := io.WriteString(out, text.String())
	return err
}

// chart is the learning curve. Each stage stands beside the baseline on the same traffic, which takes out the daily swing.
func (r *Result) chart() render.Chart {
	pods := render.Series{Name: "pod-hours, % of the baseline HPA's", Color: render.Blue}
	noun, fault := r.words()
	bad := render.Series{Name: fault + " " + noun + " so far, % of the budget", Color: render.Orange}
	allowed := r.Budget
	if allowed == 0 {
		bad.Name, allowed = "bad requests so far, % of the baseline HPA's", r.Baseline.BadShare
	}
	for _, stage := range r.Curve {
		pods.X, pods.Y = append(pods.X, stage.Hour), append(pods.Y, 100*stage.Policy.PodHours/stage.Baseline.PodHours)
		bad.X, bad.Y = append(bad.X, stage.Hour), append(bad.Y, 100*stage.BadShareSoFar/allowed)
	}
	par := render.Series{X: []float64{0, r.Hours}, Y: []float64{100, 100}, Style: render.Dashed, Color: render.Grey}
	return render.Chart{
		Title: fmt.Sprintf("Learning curve of %s (simulated)", r.Algorithm), XLabel: "hours of traffic", YLabel: "%",
		Series: []render.Series{par, pods, bad},
	}
}
