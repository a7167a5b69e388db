package render

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"path/filepath"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/foresail-dev/foresail/internal/cli/atomicfile"
)

// Chart is series on one pair of axes. The Y axis takes in zero unless FitY or LogY is set.
type Chart struct {
	Title, Caption string
	XLabel, YLabel string
	// TimeX marks the X axis in UTC dates; X is then in Unix seconds.
	TimeX      bool
	FitY, LogY bool
	// Half makes the chart half as wide, so that two stand side by side. Short makes it lower.
	Half, Short bool
	Series      []Series
}

// Series is one named run of points. A point that is NaN or infinite is a gap.
type Series struct {
	// Name is shown in the legend, unless it is empty.
	Name string
	X, Y []float64
	// Low is the lower edge of a Band, whose upper edge is Y.
	Low   []float64
	Style Style
	// Color defaults to the palette's next.
	Color Color
}

// Style is how a series is drawn.
type Style int

// The styles.
const (
	Line Style = iota
	Dashed
	// Steps holds each value until the next.
	Steps
	// Area fills down to zero.
	Area
	Band
	Dots
	// Marks are large dots, for the few points that matter most.
	Marks
)

// Color is 0xRRGGBB.
type Color uint32

// The palette, which stays distinct with the common kinds of colour blindness.
const (
	Blue   Color = 0x0b6bcb
	Orange Color = 0xe07b00
	Green  Color = 0x009e73
	Purple Color = 0xa05eb5
	Red    Color = 0xc62f3e
	Grey   Color = 0x8793a1

	ink  Color = 0x46525f
	rule Color = 0xe4e8ed
)

func (c Color) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

func (c Color) faded(alpha uint8) color.Color {
	return color.NRGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: alpha}
}

func (c Color) solid() color.Color { return c.faded(math.MaxUint8) }

func (c *Chart) colorOf(i int) Color {
	if c.Series[i].Color != 0 {
		return c.Series[i].Color
	}
	palette := []Color{Blue, Orange, Green, Purple, Red, Grey}
	return palette[i%len(palette)]
}

func (c *Chart) size() (width, height vg.Length) {
	width, height = 720, 220
	if c.Half {
		width /= 2
	}
	if c.Short {
		height = 140
	}
	return width, height
}

// Save writes the chart, with its title and legend, as SVG or PNG by the file's extension.
func (c Chart) Save(path string) error {
	if err := CheckChartPath(path); err != nil {
		return err
	}
	figure, err := c.plot(true)
	if err != nil {
		return err
	}
	const margin, dotsPerInch = 10, 144
	width, height := c.size()
	height += 80
	var canvas vg.CanvasWriterTo = vgsvg.New(width, height)
	if strings.EqualFold(filepath.Ext(path), ".png") {
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))}
	}
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	area := draw.Crop(whole, margin, -margin, margin, -margin)
	figure.Draw(draw.Crop(area, 0, 0, c.drawLegend(area), 0))
	var content bytes.Buffer
	if _, err := canvas.WriteTo(&content); err != nil {
		return err
	}
	return atomicfile.Write(path, content.Bytes())
}

// CheckChartPath says whether Save knows a file's format, so that a command can fail before its long work.
func CheckChartPath(path string) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".svg" && extension != ".png" {
		return fmt.Errorf("%s: a chart's file must end in .svg or .png", path)
	}
	return nil
}

// drawLegend lays the names out in rows under the chart, where they hide no data, and returns the height taken.
func (c *Chart) drawLegend(area draw.Canvas) vg.Length {
	const rowHeight, swatch, space = 16, 14, 5
	style := draw.TextStyle{Color: ink.solid(), Font: sans(10), Handler: plot.DefaultTextHandler, YAlign: draw.YCenter}
	at, taken := vg.Point{X: area.Min.X, Y: area.Min.Y + rowHeight/2}, vg.Length(0)
	for i, series := range c.Series {
		if series.Name == "" {
			continue
		}
		width := swatch + space + style.Width(series.Name)
		if at.X+width > area.Max.X {
			at = vg.Point{X: area.Min.X, Y: at.Y + rowHeight}
		}
		area.StrokeLine2(draw.LineStyle{Color: c.colorOf(i).solid(), Width: 3}, at.X, at.Y, at.X+swatch, at.Y)
		area.FillText(style, vg.Point{X: at.X + swatch + space, Y: at.Y}, series.Name)
		at.X, taken = at.X+width+3*space, at.Y+rowHeight-area.Min.Y
	}
	return taken
}

// inline draws the chart as an SVG element for a page, which shows the title and legend itself.
func (c *Chart) inline() (string, error) {
	figure, err := c.plot(false)
	if err != nil {
		return "", err
	}
	canvas := vgsvg.New(c.size())
	area := draw.Crop(draw.New(canvas), 2, -6, 2, -4)
	// Charts that stand one above another start their data at the same place, whatever the width of their labels.
	const gutter = 34
	figure.Draw(draw.Crop(area, max(0, gutter-figure.DataCanvas(area).Min.X), 0, 0, 0))
	var content strings.Builder
	if _, err := canvas.WriteTo(&content); err != nil {
		return "", err
	}
	_, element, _ := strings.Cut(content.String(), "<svg")
	return "<svg" + element, nil
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (c *Chart) plot(titled bool) (*plot.Plot, error) {
	figure := plot.New()
	figure.BackgroundColor = nil
	if titled {
		figure.Title.Text, figure.Title.TextStyle.Font, figure.Title.Padding = c.Title, sans(13), 8
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, rule.solid()
	figure.Add(grid)
	for i, series := range c.Series {
		plotters, err := series.plotters(c.colorOf(i), c.LogY)
		if err != nil {
			return nil, fmt.Errorf("chart %q, series %q: %w", c.Title, series.Name, err)
		}
		figure.Add(plotters...)
	}
	c.styleAxes(figure)
	return figure, nil
}
