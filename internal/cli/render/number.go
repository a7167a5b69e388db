package render

import (
	"math"
	"strconv"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Grouped writes a number with commas between its thousands.
func Grouped(value float64, decimals int) string {
	return message.NewPrinter(language.English).Sprintf("%.*f", decimals, value)
}

// Significant keeps about that many digits, and never rounds a whole number.
func Significant(value float64, digits int) string {
	if size := math.Abs(value); size >= math.Pow(10, float64(digits-1)) || size == 0 {
		return Grouped(value, 0)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Money writes dollars, with fewer decimals the more there are.
func Money(value float64) string {
	switch {
	case value <= -0.005:
		return "-" + Money(-value)
	case value >= 100:
		return "$" + Grouped(value, 0)
	case value > 0 && value < 0.1:
		return "$" + Significant(value, 2)
	}
	return "$" + Grouped(max(value, 0), 2)
}

// Percent writes a share to two digits.
func Percent(share float64) string {
	if share > 0 && share < 1e-5 {
		return "<0.001%"
	}
	return Significant(100*share, 2) + "%"
}
