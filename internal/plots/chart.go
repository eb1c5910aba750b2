package plots

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Chart is some quantities of one kind along an axis, such as time.
type Chart struct {
	Title, Subtitle string
	Note            string // optional; small print on how to read the picture
	Metric, Unit    string // of the values, as in a [Series]
	XName, XUnit    string // likewise, of X
	// X has at least two finite values. They never fall, and the last exceeds the first.
	X []float64
	// Layers are 1 to 12, each with a finite value for each of X.
	Layers []Layer
	// Level is drawn as a dashed line, if it has a name.
	Level     float64
	LevelName string
}

// Lines writes a plot with a line for each layer.
func Lines(w io.Writer, format string, c Chart) error { return chart{Chart: c}.write(w, format) }

// Areas writes a plot of the layers as bands, stacked from the bottom up. No value may be negative.
func Areas(w io.Writer, format string, c Chart) error {
	return chart{Chart: c, stacked: true}.write(w, format)
}

type chart struct {
	usualPage
	Chart
	stacked bool
}

func (ch chart) write(w io.Writer, format string) error {
	allowed := finite
	if ch.stacked {
		allowed = stackable
	}
	err := validateLayers(ch.Layers, len(ch.X), allowed)
	switch {
	case len(ch.X) < 2 || slices.ContainsFunc(ch.X, absurd) || !slices.IsSorted(ch.X) || !isRange(ch.X[0], ch.X[len(ch.X)-1]):
		err = errors.New("the values of X do not rise")
	case absurd(ch.Level):
		err = fmt.Errorf("the level is %v", ch.Level)
	}
	if err != nil {
		return fmt.Errorf("cannot plot the chart: %w", err)
	}
	return render(w, format, ch)
}

// isRange reports whether two numbers are far enough apart to put ticks between them.
func isRange(low, high float64) bool {
	return !absurd(low) && !absurd(high) && high-low > max(1/maxMagnitude, 1e-14*max(high, -low))
}

// line returns the style of a layer. Dashes tell lines apart in grey print.
func (ch chart) line(i int) draw.LineStyle {
	dashes := [][]vg.Length{nil, {4, 1.5}, {1.5, 1.5}, {5, 1.5, 1.5, 1.5}, {8, 2}}
	return draw.LineStyle{Color: colourOf(ch.Layers, i), Width: 1.3, Dashes: dashes[i%len(dashes)]}
}

func (ch chart) draw(c draw.Canvas) {
	legend, heights := swatches(ch.Layers), pileUp(ch.Layers)
	for i := 0; i < len(legend) && !ch.stacked; i++ {
		heights[i] = ch.Layers[i].Values
		legend[i].key = func(c draw.Canvas) { c.StrokeLine2(ch.line(i), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y) }
	}
	all := slices.Concat(heights...)
	if ch.LevelName != "" {
		all = append(all, ch.Level)
		legend = append(legend, entry{func(c draw.Canvas) { drawMean(c, c.Center().Y) }, ch.LevelName})
	}
	first, last := ch.X[0], ch.X[len(ch.X)-1]
	y := newValueAxis(ch.Unit, all)
	y.max -= (y.max - y.min) * headroom / 2 // no name is written above the data
	f := drawAxes(drawHeading(c, ch.Title, ch.Subtitle, legend, ch.Note), newRange(ch.XUnit, first, last).horizontal(ch.XName), y.vertical(ch.Metric))
	f.drawGrid(y)
	for i, values := range slices.Backward(heights) { // each band covers the foot of the one above, so no seam shows
		points := make([]vg.Point, len(values))
		for j, v := range values {
			points[j] = f.at(ch.X[j], v)
		}
		if ch.stacked {
			f.FillPolygon(colourOf(ch.Layers, i), append(points, f.at(last, 0), f.at(first, 0)))
		} else {
			f.StrokeLines(ch.line(i), points)
		}
	}
	if ch.LevelName != "" {
		drawMean(f.Canvas, f.y(ch.Level))
	}
}
