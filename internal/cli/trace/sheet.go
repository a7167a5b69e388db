package trace

import (
	"fmt"
	"os"
	"strings"
)

// Sheet is a table of something other than traffic, read with the same handling of encodings, separators and numbers.
type Sheet struct {
	// Rows leaves out blank lines and comments.
	Rows []Row
	// Text is the whole file, for one that turns out not to be a table.
	Text      string
	separator rune
}

// ReadSheet reads a CSV file as people save it.
func ReadSheet(path string) (*Sheet, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := readText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	rows, separator, err := splitTable(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Sheet{Rows: rows, Text: text, separator: separator}, nil
}

// Decimal finds the decimal mark that the numbers in some columns prove. It fails if they disagree or leave it open.
func (s *Sheet) Decimal(columns ...int) (Decimal, error) {
	cells := make([][]cell, len(columns))
	for _, row := range s.Rows {
		for i, column := range columns {
			cells[i] = append(cells[i], cell{at: position{number: row.Line}, value: row.Value(column)})
		}
	}
	return findDecimal(cells, s.separator == ',')
}

// Quantity reads a number that is not negative, and returns whatever follows it, as "ms" in "1,204.5 ms".
func Quantity(text string, decimal Decimal) (value float64, unit string, err error) {
	n, ok := splitNumeral(text)
	if !ok {
		return 0, "", fmt.Errorf("%s is not a number", quote(text))
	}
	value, _, err = parseValue(strings.TrimSpace(strings.TrimSuffix(text, n.suffix)), decimal)
	return value, n.suffix, err
}
