package render

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"
)

func render(t *testing.T, page Page) string {
	t.Helper()
	var out strings.Builder
	if err := page.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextStaysText(t *testing.T) {
	const name = `"><script>alert(1)</script>`
	chart := Chart{Title: name, Caption: name, XLabel: name, YLabel: name, Series: []Series{{Name: name, X: []float64{1, 2}, Y: []float64{1, 2}}}}
	html := render(t, Page{
		Title: name, Subtitle: name, Summary: name, Tone: name, Footer: name, Figures: []Figure{{name, name, name, name}},
		Sections: []Section{{
			Title: name, Paragraphs: []string{name}, List: []string{name}, Code: name, Charts: []Chart{chart},
			Table: &Table{Header: []string{name}, Rows: []Row{{Cells: []string{name}}}},
		}},
	})
	if strings.Contains(html, "<script") || !strings.Contains(html, "&lt;script&gt;") || !strings.Contains(html, "<svg") {
		t.Errorf("got %s", html)
	}
}

func TestAwkwardDataIsDrawn(t *testing.T) {
	nan := math.NaN()
	for _, values := range [][]float64{nil, {0}, {5}, {0, 0}, {nan, nan}, {1, nan, 2, math.Inf(1), -3, 4}, {1e-9, 2e-9}, {1e18, 1e18}} {
		for style := Line; style <= Marks; style++ {
			series := []Series{{X: values, Y: values, Low: values, Style: style}}
			html := render(t, Page{Sections: []Section{{Charts: []Chart{{Series: series}, {Series: series, LogY: true}, {Series: series, TimeX: true, FitY: true}}}}})
			if strings.Count(html, "<svg") != 3 || strings.Contains(html, "NaN") {
				t.Errorf("%v in style %d is not drawn", values, style)
			}
		}
	}
}

func TestThinningKeepsSpikes(t *testing.T) {
	points := make(plotter.XYs, 40000)
	points[1234].Y, points[31000].Y = 9, -9
	kept := thin(points, 40)
	if len(kept) > mostPoints+2 || !slices.Contains(kept, points[1234]) || !slices.Contains(kept, points[31000]) {
		t.Errorf("kept %d points", len(kept))
	}
}

func TestAChartIsSavedInTheFormatOfItsName(t *testing.T) {
	chart := Chart{Title: "a & b", Series: []Series{{Name: "reward", X: []float64{1, 2}, Y: []float64{3, 4}}}}
	save := func(name string) []byte {
		path := filepath.Join(t.TempDir(), name)
		if err := chart.Save(path); err != nil {
			t.Fatal(err)
		}
		content, _ := os.ReadFile(path)
		return content
	}
	if _, err := png.Decode(bytes.NewReader(save("curve.PNG"))); err != nil {
		t.Error(err)
	}
	if svg := save("curve.svg"); xml.Unmarshal(svg, new(struct{})) != nil || !bytes.Contains(svg, []byte("reward")) {
		t.Errorf("got %s", svg)
	}
	if err := chart.Save(filepath.Join(t.TempDir(), "curve.pdf")); err == nil {
		t.Error("saved an unknown format")
	}
}

func TestOnlyTheCLILinksThePlottingLibrary(t *testing.T) {
	const format = `{{range .Deps}}{{if eq . "gonum.org/v1/plot"}}{{println $.ImportPath}}{{end}}{{end}}`
	linkers, err := exec.Command("go", "list", "-f", format, "../../../cmd/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range strings.Fields(string(linkers)) {
		if !strings.HasSuffix(command, "/cmd/foresail") {
			t.Errorf("%s links gonum/plot and its fonts", command)
		}
	}
}
