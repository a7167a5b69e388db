package render

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	// mostPoints is about two for each pixel of a chart's width; more only make the file larger.
	mostPoints = 2000
	fillAlpha  = 56
)

func (s Series) plotters(color Color, logY bool) ([]plot.Plotter, error) {
	if len(s.X) != len(s.Y) || (s.Style == Band && len(s.Low) != len(s.Y)) {
		return nil, fmt.Errorf("it has %d X, %d Y and %d Low values", len(s.X), len(s.Y), len(s.Low))
	}
	drawable := func(y float64) bool { return finite(y) && (!logY || y > 0) }
	var plotters []plot.Plotter
	for from, i := 0, 0; i <= len(s.X); i++ {
		if i < len(s.X) && finite(s.X[i]) && drawable(s.Y[i]) && (s.Style != Band || drawable(s.Low[i])) {
			continue
		}
		if i > from {
			plotters = append(plotters, s.plotter(from, i, color))
		}
		from = i + 1
	}
	return plotters, nil
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// plotter draws one unbroken run of the series.
func (s Series) plotter(from, to int, color Color) plot.Plotter {
	points := pair(s.X[from:to], s.Y[from:to])
	switch {
	case s.Style == Marks:
		return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: color.solid(), Radius: 5, Shape: draw.CircleGlyph{}}}
	case s.Style == Dots || len(points) == 1:
		return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: color.faded(3 * fillAlpha), Radius: 2, Shape: draw.CircleGlyph{}}}
	}
	stride := len(s.X) / (mostPoints / 2)
	points = thin(points, stride)
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: color.solid(), Width: 1.2}}
	switch s.Style {
	case Band:
		lower := thin(pair(s.X[from:to], s.Low[from:to]), stride)
		slices.Reverse(lower)
		return &plotter.Polygon{XYs: []plotter.XYs{append(points, lower...)}, Color: color.faded(fillAlpha)}
	case Dashed:
		line.Dashes = []vg.Length{4, 3}
	case Steps:
		line.StepStyle = plotter.PostStep
	case Area:
		line.FillColor, line.Width = color.faded(fillAlpha), 0
	}
	return line
}

func pair(xs, ys []float64) plotter.XYs {
	points := make(plotter.XYs, len(xs))
	for i := range points {
		points[i] = plotter.XY{X: xs[i], Y: ys[i]}
	}
	return points
}

// thin is min-max decimation: it keeps the lowest and the highest of every stride points, so that no spike is lost.
func thin(points plotter.XYs, stride int) plotter.XYs {
	if stride <= 2 {
		return points
	}
	kept := plotter.XYs{points[0]}
	for chunk := range slices.Chunk(points, stride) {
		low, high := 0, 0
		for i, point := range chunk {
			if point.Y < chunk[low].Y {
				low = i
			}
			if point.Y > chunk[high].Y {
				high = i
			}
		}
		kept = append(kept, chunk[min(low, high)], chunk[max(low, high)])
	}
	return append(kept, points[len(points)-1])
}
