package adopt

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
)

// Outcome is what became of one HPA.
type Outcome string

// The outcomes.
const (
	Adopted   Outcome = "adopted"
	Shadowed  Outcome = "shadowed"
	Converted Outcome = "converted"
	Released  Outcome = "released"
	Unchanged Outcome = "unchanged"
	// LeftToOwner means that the change must be made in whatever generates the HPA.
	LeftToOwner Outcome = "left-to-owner"
	Failed      Outcome = "failed"
)

// Result is what adopt and release report.
type Result struct {
	HPAs []Change `json:"hpas"`
	// Manifest is the objects to keep. It is empty when a cluster or a file was changed instead.
	Manifest string `json:"manifest,omitempty"`
}

// Change is what was done to one HPA.
type Change struct {
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name"`
	Outcome   Outcome `json:"outcome"`
	// Applied is true if the cluster was changed.
	Applied bool   `json:"applied"`
	Policy  string `json:"policy,omitempty"`
	// Guard is the raised CPU target, such as "88%" or "440m".
	Guard string `json:"guard,omitempty"`
	Owner *Owner `json:"owner,omitempty"`
	// Commit is the change to make at the HPA's source.
	Commit string `json:"commit,omitempty"`
	Notes  []Note `json:"notes,omitempty"`
}

// Note is something that the user should know about a change.
type Note struct {
	// Reason is in CamelCase, for scripts.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Count is the number of HPAs with an outcome.
func (r *Result) Count(outcome Outcome) int {
	count := 0
	for _, change := range r.HPAs {
		if change.Outcome == outcome {
			count++
		}
	}
	return count
}

// WriteText writes the manifest alone, so that it can be piped. Without one, it writes what was done and what to commit.
func (r *Result) WriteText(out io.Writer) error {
	var text strings.Builder
	text.WriteString(r.Manifest)
	for _, change := range r.HPAs {
		switch {
		case r.Manifest != "":
		case change.Outcome == LeftToOwner:
			text.WriteString(change.Commit)
		default:
			fmt.Fprintf(&text, "%s %s\n%s", change.subject(), change.Outcome, change.Commit)
		}
	}
	if len(r.HPAs) == 0 {
		text.WriteString("No HPA is adopted.\n")
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// WriteNotes writes what WriteText leaves out.
func (r *Result) WriteNotes(out io.Writer) error {
	var text strings.Builder
	for _, change := range r.HPAs {
		for _, note := range change.Notes {
			fmt.Fprintf(&text, "%s: %s\n", change.subject(), note.Message)
		}
		if r.Manifest != "" {
			text.WriteString(change.Commit)
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func (c *Change) subject() string {
	if c.Namespace == "" {
		return "hpa/" + c.Name
	}
	return fmt.Sprintf("hpa/%s in %s", c.Name, c.Namespace)
}

func (c *Change) fail(err error) error { return fmt.Errorf("%s: %w", c.subject(), err) }

func textOf(objects ...*manifest.Object) (string, error) {
	values := make([]any, len(objects))
	for i, object := range objects {
		values[i] = manifest.JSON(object.Node())
	}
	file, err := manifest.NewFile("", values...)
	if err != nil {
		return "", err
	}
	return file.Text()
}

func (c *Change) diff(before, after string) (string, error) {
	const contextLines = 3
	return difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: slices.Collect(strings.Lines(before)), FromFile: c.subject(),
		B: slices.Collect(strings.Lines(after)), ToFile: c.subject() + ", " + string(c.Outcome),
		Context: contextLines,
	})
}
