package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foresail-dev/foresail/internal/cli/trace"
	"github.com/foresail-dev/foresail/internal/tune/lambda"
)

// logged is one of Lambda's reports, and where the file has it.
type logged struct {
	lambda.Report
	line     int
	function string
}

// readReports reads Lambda's own reports, from a table's cells or from a plain log. It passes over other log lines.
func (r *reader) readReports(sheet *trace.Sheet) error {
	reports := reportsInCells(sheet.Rows)
	if inLines := reportsInLines(sheet.Text); len(inLines) > len(reports) {
		reports = inLines
	}
	seen := map[logged]bool{}
	for _, report := range reports {
		if report.MemoryMB < 1 || report.MemoryMB > mostMemoryMB {
			return fmt.Errorf("line %d: its report has no usable %s; export the messages whole", report.line, memory)
		}
		// Overlapping exports share reports.
		report.line = 0
		if !seen[report] {
			r.add(cmp.Or(report.function, r.unnamed), report.MemoryMB, report.Invocation)
		}
		seen[report] = true
		r.saysOutcomes = r.saysOutcomes || report.HasStatus
	}
	return nil
}

func reportsInCells(rows []trace.Row) (reports []logged) {
	var columns layout
	for _, row := range rows {
		for _, cell := range row.Cells {
			for _, report := range reportsInLines(cell) {
				report.line, report.function = row.Line, columns.cell(row, function)
				reports = append(reports, report)
			}
		}
		if columns == nil && len(reports) == 0 && slices.ContainsFunc(row.Cells, isMessageHeading) {
			columns, _ = readHeader(row) // only the function's name is wanted, and it is optional
		}
	}
	return reports
}

func isMessageHeading(cell string) bool { return letters(cell) == "message" }

func reportsInLines(text string) (reports []logged) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if report, found := lambda.ReadReport(line); found {
			reports = append(reports, logged{Report: report, line: number})
		}
	}
	return reports
}
