package backtest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// grouped writes a number with commas between its thousands.
func grouped(value float64, decimals int) string {
	return message.NewPrinter(language.English).Sprintf("%.*f", decimals, value)
}

// significant keeps about that many digits, and never rounds a whole number.
func significant(value float64, digits int) string {
	if size := math.Abs(value); size >= math.Pow(10, float64(digits-1)) || size == 0 {
		return grouped(value, 0)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func figure(value float64) string { return significant(value, 3) }

// amount is for totals, in which a hundredth is noise.
func amount(value float64) string { return figure(math.Round(10*value) / 10) }

func percent(share float64) string {
	if share > 0 && share < 1e-5 {
		return "<0.001%"
	}
	return significant(100*share, 2) + "%"
}

func moreOrFewer(change float64) string {
	switch {
	case math.Abs(change) < 0.0005:
		return "no fewer"
	case change < 0:
		return percent(-change) + " fewer"
	}
	return percent(change) + " more"
}

func money(value float64) string {
	switch {
	case value <= -0.005:
		return "-" + money(-value)
	case value >= 100:
		return "$" + grouped(value, 0)
	case value > 0 && value < 0.1:
		return "$" + significant(value, 2)
	}
	return "$" + grouped(max(value, 0), 2)
}

// formatDuration writes a duration in its largest fitting unit.
func formatDuration(length time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case length >= 2*day:
		return significant(float64(length)/float64(day), 2) + " days"
	case length >= 2*time.Hour:
		return significant(length.Hours(), 2) + " h"
	case length >= 2*time.Minute:
		return significant(length.Minutes(), 2) + " min"
	}
	return figure(length.Seconds()) + " s"
}

// lineWidth suits a usual terminal.
const lineWidth = 100

// wrap breaks a paragraph between words. first starts its first line, and as many spaces the others.
func wrap(first, paragraph string) string {
	var text strings.Builder
	line := first
	for _, word := range strings.Fields(paragraph) {
		if len(line) > len(first) && len(line)+len(word) > lineWidth {
			fmt.Fprintln(&text, strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(first))
		}
		line += word + " "
	}
	fmt.Fprintln(&text, strings.TrimRight(line, " "))
	return text.String()
}
