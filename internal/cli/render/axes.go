package render

import (
	"math"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

func (c *Chart) styleAxes(figure *plot.Plot) {
	figure.X.Label.Text, figure.Y.Label.Text = c.XLabel, c.YLabel
	for _, axis := range []*plot.Axis{&figure.X, &figure.Y} {
		if axis.Min > axis.Max {
			axis.Min, axis.Max = 1, 1
		}
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color, axis.Label.Padding = sans(9.5), ink.solid(), 5
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans(9), ink.solid()
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding = Grey.solid(), Grey.solid(), 3, 0
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	figure.Y.Color, figure.Y.Tick.Color = Grey.faded(0), Grey.faded(0)
	if c.TimeX {
		figure.X.Tick.Marker = plot.TickerFunc(timeTicks)
	}
	y := &figure.Y
	if c.LogY {
		y.Min, y.Max = math.Pow(10, math.Floor(math.Log10(y.Min))), math.Pow(10, math.Floor(math.Log10(y.Max))+1)
		y.Scale, y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(decadeTicks)
		return
	}
	if !c.FitY {
		y.Min, y.Max = min(0, y.Min), max(0, y.Max)
	}
	if y.Min == y.Max {
		y.Max += max(1, math.Abs(y.Max))
	}
	y.Max += (y.Max - y.Min) / 20
}

// mostTicks keeps labels apart on a half-width chart.
const mostTicks = 7

// roundTicks marks multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) []plot.Tick {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/mostTicks)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > mostTicks {
			step *= factor
		}
	}
	var ticks []plot.Tick
	for i := range mostTicks + 1 {
		if value := (math.Ceil(low/step) + float64(i)) * step; value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: tickLabel(value)})
		}
	}
	return ticks
}

func decadeTicks(low, high float64) []plot.Tick {
	var ticks []plot.Tick
	for power := math.Round(math.Log10(low)); power <= math.Round(math.Log10(high)); power++ {
		value := math.Pow(10, power)
		ticks = append(ticks, plot.Tick{Value: value, Label: tickLabel(value)})
	}
	return ticks
}

func tickLabel(value float64) string {
	suffix := ""
	switch size := math.Abs(value); {
	case size >= 1e6:
		value, suffix = value/1e6, "M"
	case size >= 1e4:
		value, suffix = value/1e3, "k"
	}
	return strconv.FormatFloat(value, 'g', 6, 64) + suffix
}

// timeTicks marks round times in UTC, with the date at midnight.
func timeTicks(low, high float64) []plot.Tick {
	const minute, hour, day, most = 60, 3600, 86400, 9
	step := math.Ceil((high-low)/most/day) * day
	for _, shorter := range []float64{12 * hour, 6 * hour, 3 * hour, hour, 30 * minute, 15 * minute, 5 * minute, minute} {
		if (high-low)/shorter <= most {
			step = shorter
		}
	}
	var ticks []plot.Tick
	for i := range most + 1 {
		at, layout := (math.Ceil(low/step)+float64(i))*step, "15:04"
		if math.Mod(at, day) == 0 {
			layout = "2 Jan"
		}
		if at <= high {
			ticks = append(ticks, plot.Tick{Value: at, Label: time.Unix(int64(at), 0).UTC().Format(layout)})
		}
	}
	return ticks
}
