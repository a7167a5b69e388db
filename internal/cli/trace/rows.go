package trace

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// sampleRows is enough to see past any title block.
	sampleRows  = 200
	sampleBytes = 1 << 20
)

// Row is a line of a table that is not blank, without its trailing empty cells.
type Row struct {
	Line  int
	Cells []string
}

func (r Row) cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Value is empty where the row has no such column, or says that the value is missing.
func (r Row) Value(column int) string {
	if text := r.cell(column); !isMissing(text) {
		return text
	}
	return ""
}

var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"\n])"?[,;\t]*\n`)

// splitTable finds the separator, from a sep= line or as the one that lays bare the most times, and splits the text.
func splitTable(text string) ([]Row, rune, error) {
	var separator rune
	if stated := separatorLine.FindStringSubmatch(text); stated != nil {
		separator, text = []rune(stated[1])[0], text[len(stated[0])-1:]
	} else {
		separator = guessSeparator(text[:min(len(text), sampleBytes)])
	}
	switch lines := strings.Count(text, "\n"); {
	case lines > maxRows:
		return nil, 0, fmt.Errorf("it has over %d lines, which is the limit; export a shorter time or a longer step", maxRows)
	case lines+strings.Count(text, string(separator)) > maxCells:
		return nil, 0, fmt.Errorf("it has over %d cells, which is the limit; export fewer series", maxCells)
	}
	rows, err := splitRows(text, separator, maxRows+1)
	return rows, separator, err
}

func guessSeparator(sample string) rune {
	best, most := ',', 0
	// Commas come late because they are also decimal marks, and spaces because dates hold them.
	for _, separator := range "\t;|, " {
		rows, _ := splitRows(sample, separator, sampleRows)
		score := 0
		for _, row := range rows {
			switch {
			case len(row.Cells) < 2:
			case separator != ' ' && slices.ContainsFunc(row.Cells, isDate), slices.ContainsFunc(row.Cells, isEpoch):
				score += 3
			case separator == ' ' && len(row.Cells) <= 3 && isDate(row.Cells[0]) && isNumber(row.Cells[len(row.Cells)-1]):
				score += 2
			case separator != ' ' && slices.ContainsFunc(row.Cells, isNumber):
				score++
			}
		}
		if score > most {
			best, most = separator, score
		}
	}
	return best
}

func splitRows(text string, separator rune, most int) ([]Row, error) {
	table := csv.NewReader(strings.NewReader(text))
	table.Comma, table.FieldsPerRecord, table.LazyQuotes = separator, -1, true
	table.TrimLeadingSpace = separator != '\t'
	var rows []Row
	for len(rows) < most {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		line, _ := table.FieldPos(0)
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		switch {
		case len(cells) > maxSeries:
			return nil, fmt.Errorf("line %d has over %d columns, which is the limit", line, maxSeries)
		case len(cells) > 0 && !isComment(cells):
			rows = append(rows, Row{line, cells})
		}
	}
	return rows, nil
}

// isComment tells "# Exported on Monday" from a spreadsheet's #N/A or #####, and from a column that is named #.
func isComment(cells []string) bool {
	return strings.HasPrefix(cells[0], "# ") || (len(cells) == 1 && cells[0][0] == '#')
}
