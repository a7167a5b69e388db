package inspect

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Verdict is the result of one check.
type Verdict string

// The verdicts. Only Fail makes a diagnosis unhealthy.
const (
	OK   Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
	// Skip means that the check does not apply, or that the user may not make it.
	Skip Verdict = "skip"
)

// Check is one finding.
type Check struct {
	// Subject is a part of the set-up, or an object such as "policy shop/web".
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
}

// Diagnosis is what doctor found.
type Diagnosis struct {
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

func (d *Diagnosis) add(subject string, verdict Verdict, format string, args ...any) {
	d.Checks = append(d.Checks, Check{subject, verdict, oneLine(fmt.Sprintf(format, args...))})
	d.Healthy = d.Failures() == 0
}

// Failures is the number of checks that failed.
func (d *Diagnosis) Failures() int {
	count := 0
	for _, check := range d.Checks {
		if check.Verdict == Fail {
			count++
		}
	}
	return count
}

// WriteText writes a line for each check.
func (d *Diagnosis) WriteText(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, check := range d.Checks {
		if _, err := fmt.Fprintf(table, "%s\t%s\t%s\n", strings.ToUpper(string(check.Verdict)), check.Subject, check.Message); err != nil {
			return err
		}
	}
	return table.Flush()
}
