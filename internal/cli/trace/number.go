package trace

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// largestValue is far above any traffic, and far enough below overflow to add and square.
const largestValue = 1e18

// numeral is a cell split into its parts, as "1.2", "e3" and "K req/s".
type numeral struct{ digits, exponent, suffix string }

const (
	spacers = " '’\u00a0\u202f\u2009"
	// groupMarks may stand between thousands. A spreadsheet's no-break space is undecodable in a legacy code page.
	groupMarks = ".," + spacers + undecodable
)

var exponentStart = regexp.MustCompile(`^[eE][-+]?\d+`)

func splitNumeral(text string) (numeral, bool) {
	sign := len(text) - len(strings.TrimLeft(text, "+-"))
	rest := strings.TrimLeft(text[sign:], "0123456789"+groupMarks)
	n := numeral{digits: strings.TrimRight(text[:len(text)-len(rest)], spacers)}
	if rest != "" {
		n.exponent = exponentStart.FindString(rest)
		n.suffix = strings.TrimSpace(rest[len(n.exponent):])
	}
	return n, sign <= 1 && strings.ContainsAny(n.digits, "0123456789") && !strings.ContainsFunc(n.suffix, unicode.IsDigit)
}

func isNumber(text string) bool {
	_, ok := splitNumeral(text)
	return ok
}

func isMissing(text string) bool {
	switch strings.ToLower(text) {
	case "", "-", "–", "—", "nan", "null", "none", "undefined", "na", "n/a", "#n/a", "no data":
		return true
	}
	return false
}

// decimalShown is the decimal mark that a number proves. It is unsure when one mark could be either, as in 1,234.
func (n numeral) decimalShown() (mark Decimal, unsure bool) {
	last := strings.LastIndexAny(n.digits, ".,")
	if last < 0 {
		return "", false
	}
	mark, other := DecimalPoint, DecimalComma
	if n.digits[last] == ',' {
		mark, other = other, mark
	}
	whole := strings.TrimLeft(n.digits[:last], "+-")
	if strings.IndexByte(whole, n.digits[last]) >= 0 {
		return other, false
	}
	// No one writes thousands before an exponent or a K.
	power, _, _ := readSuffix(n.suffix)
	return mark, len(n.digits)-last == 4 && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && n.exponent == "" && power == 0
}

// findDecimal finds the one decimal mark that some values prove. It fails if they disagree or leave it open.
func findDecimal(columns [][]cell, pointIsDecimal bool) (Decimal, error) {
	proof, doubt := map[Decimal]cell{}, map[Decimal]cell{}
	// Where a point is the format's mark, "1,200" beside 90 is thousands: with three decimals, 90 would be "90,000".
	thousands := false
	for _, cells := range columns {
		hasWhole, hasGroup := false, false
		for _, one := range cells {
			n, ok := splitNumeral(one.value)
			mark, unsure := n.decimalShown()
			hasWhole = hasWhole || ok && mark == ""
			hasGroup = hasGroup || ok && mark == DecimalComma && unsure
			found := proof
			if unsure {
				found = doubt
			}
			if _, seen := found[mark]; ok && mark != "" && !seen {
				found[mark] = one
			}
		}
		thousands = thousands || pointIsDecimal && hasWhole && hasGroup
	}
	point, hasPoint := proof[DecimalPoint]
	comma, hasComma := proof[DecimalComma]
	unsure, isUnsure := doubt[DecimalComma]
	if !isUnsure && !pointIsDecimal {
		unsure, isUnsure = doubt[DecimalPoint]
	}
	switch {
	case hasPoint && hasComma:
		return "", fmt.Errorf("the decimal marks differ: %s has %s, but %s has %s", point.at, quote(point.value), comma.at, quote(comma.value))
	case hasComma:
		return DecimalComma, nil
	case isUnsure && !hasPoint && !thousands:
		return "", fmt.Errorf("%s: %s could be a fraction or thousands", unsure.at, quote(unsure.value))
	}
	return DecimalPoint, nil
}

// grouped matches thousands, in the Western or the Indian way.
var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}((\D\d{3})+|(\D\d{2})+\D\d{3})$`)

// parseValue reads a cell such as "1.2 K req/s". The unit is empty if the cell names none.
func parseValue(text string, decimal Decimal) (float64, Unit, error) {
	n, ok := splitNumeral(text)
	if !ok {
		return 0, "", fmt.Errorf("%s is not a number", quote(text))
	}
	power, unit, known := readSuffix(n.suffix)
	if !known {
		return 0, "", fmt.Errorf("%s is not in requests, or requests a second, minute or hour", quote(text))
	}
	mark := "."
	if decimal == DecimalComma {
		mark = ","
	}
	whole, fraction, _ := strings.Cut(n.digits, mark)
	if strings.ContainsAny(whole, groupMarks) && grouped.MatchString(whole) {
		whole = strings.Map(func(c rune) rune {
			if strings.ContainsRune(groupMarks, c) {
				return -1
			}
			return c
		}, whole)
	}
	plain := whole + "." + fraction + n.exponent
	if power != 0 {
		// As an exponent, 1.1 K is exactly 1100, which 1.1 * 1000 is not.
		plain += "e" + strconv.Itoa(power)
	}
	value, err := strconv.ParseFloat(plain, 64)
	switch {
	case err != nil:
		return 0, "", fmt.Errorf("%s is not a number with a decimal %s", quote(text), decimal)
	case value < 0:
		return 0, "", fmt.Errorf("%s is negative", quote(text))
	case value > largestValue:
		return 0, "", fmt.Errorf("%s is too large to be traffic", quote(text))
	}
	return value, unit, nil
}
