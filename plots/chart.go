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
	// Layers are 1 to 12, each with a value for each of X, which is not negative.
	Layers []Layer
	// Level is drawn as a dashed line, if it has a name.
	Level     float64
	LevelName string
}

// Areas writes a plot of the layers as bands, stacked from the bottom up.
func Areas(w io.Writer, format string, ch Chart) error {
	err := validateLayers(ch.Layers, len(ch.X), stackable)
	switch {
	case len(ch.X) < 2 || slices.ContainsFunc(ch.X, absurd) || !slices.IsSorted(ch.X) ||
		!isRange(ch.X[0], ch.X[len(ch.X)-1]):
		err = errors.New("the values of X do not rise")
	case absurd(ch.Level):
		err = fmt.Errorf("the level is %v", ch.Level)
	}
	if err != nil {
		return fmt.Errorf("cannot plot the chart: %w", err)
	}
	return render(w, format, chart{Chart: ch})
}

type chart struct {
	usualPage
	Chart
}

// isRange reports whether two numbers are far enough apart to put ticks between them.
func isRange(low, high float64) bool {
	return !absurd(low) && !absurd(high) && high-low > max(1/maxMagnitude, 1e-14*max(high, -low))
}

func (ch chart) draw(c draw.Canvas) {
	legend, heights := swatches(ch.Layers), pileUp(ch.Layers)
	all := slices.Concat(heights...)
	if ch.LevelName != "" {
		all = append(all, ch.Level)
		legend = append(legend, entry{func(c draw.Canvas) { drawMean(c, c.Center().Y) }, ch.LevelName})
	}
	first, last := ch.X[0], ch.X[len(ch.X)-1]
	y := newValueAxis(ch.Unit, all)
	y.max -= (y.max - y.min) * headroom / 2 // no name is written above the data
	f := drawAxes(drawHeading(c, ch.Title, ch.Subtitle, legend, ch.Note),
		newRange(ch.XUnit, first, last).horizontal(ch.XName), y.vertical(ch.Metric))
	f.drawGrid(y)
	for i, values := range slices.Backward(heights) { // each band covers the foot of the one above, so no seam shows
		points := make([]vg.Point, len(values))
		for j, v := range values {
			points[j] = f.at(ch.X[j], v)
		}
		f.FillPolygon(colourOf(ch.Layers, i), append(points, f.at(last, 0), f.at(first, 0)))
	}
	if ch.LevelName != "" {
		drawMean(f.Canvas, f.y(ch.Level))
	}
}
