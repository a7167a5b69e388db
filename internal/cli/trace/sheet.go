package trace

import (
	"fmt"
	"os"
	"strings"
)

// Sheet is a table of something other than traffic, read with the same handling of encodings, separators and numbers.
type Sheet struct {
	// Rows leaves out blank lines and comments.
	Rows      []SheetRow
	separator rune
}

// SheetRow is one line of a Sheet, without its trailing empty cells.
type SheetRow struct {
	Line  int
	Cells []string
}

// Cell is empty where the row has no such column, or says that the value is missing.
func (r SheetRow) Cell(column int) string {
	if text := (row{cells: r.Cells}).cell(column); !isMissing(text) {
		return text
	}
	return ""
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
	sheet := &Sheet{separator: separator}
	for _, one := range rows {
		sheet.Rows = append(sheet.Rows, SheetRow{Line: one.line, Cells: one.cells})
	}
	return sheet, nil
}

// Decimal finds the decimal mark that the numbers in some columns prove. It fails if they disagree or leave it open.
func (s *Sheet) Decimal(columns ...int) (Decimal, error) {
	proof := map[Decimal]string{}
	var doubt string
	for _, one := range s.Rows {
		for _, column := range columns {
			n, ok := splitNumeral(one.Cell(column))
			mark, unsure := n.decimalShown()
			switch {
			case !ok || mark == "" || proof[mark] != "":
			case !unsure:
				proof[mark] = fmt.Sprintf("line %d has %s", one.Line, quote(one.Cell(column)))
			case doubt == "" && (mark == DecimalComma || s.separator != ','):
				doubt = fmt.Sprintf("line %d: %s", one.Line, quote(one.Cell(column)))
			}
		}
	}
	switch {
	case len(proof) > 1:
		return "", fmt.Errorf("the decimal marks differ: %s, but %s", proof[DecimalPoint], proof[DecimalComma])
	case proof[DecimalComma] != "":
		return DecimalComma, nil
	case len(proof) == 0 && doubt != "":
		return "", fmt.Errorf("%s could be a fraction or thousands", doubt)
	}
	return DecimalPoint, nil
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
