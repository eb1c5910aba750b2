package plots

import (
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	// maxClasses leaves each bar wide enough for a count of three digits.
	minClasses, maxClasses = 12, 28
	// minSpan is the share of the largest value that the classes span at least, so
	// that noise does not fill the page.
	minSpan = 0.1
	// A bar is at least minBar high, however few it counts. One below
	// countedBelow cannot be read off the axis, and has its count written above it.
	minBar, countedBelow = vg.Length(1.5), vg.Length(12)
)

// Histogram writes a plot of how many workers have which value. A class of one
// worker among thousands still shows, with its count, and outliers are named.
func Histogram(w io.Writer, format string, s Series) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("cannot plot the series: %w", err)
	}
	return render(w, format, newHistogram(s))
}

type histogram struct {
	spread
	x      valueAxis
	width  float64   // of a class
	counts []float64 // the first class starts at x.min
}

func newHistogram(s Series) *histogram {
	h := &histogram{spread: newSpread(s)}
	low := slices.Min(s.Values)
	span := max(h.max-low, minSpan*max(h.max, -low))
	if span < 1/maxMagnitude {
		span = 1
	}
	h.width = roundStep(span / float64(min(max(len(s.Values), minClasses), maxClasses)))
	if s.Unit == "" && whole(s.Values) {
		h.width = max(h.width, 1)
	}
	const slack = 1e-9 // keeps 0.3 out of the class that ends there
	class := func(v float64) int { return int(math.Floor(v/h.width + slack)) }
	spare := (span - (h.max - low)) / 2
	first, last := class(low-spare), class(h.max+spare)
	if low >= 0 {
		first = max(first, 0)
	}
	h.counts = make([]float64, last-first+1)
	for _, v := range s.Values {
		h.counts[class(v)-first]++
	}
	h.x = newRange(s.Unit, float64(first)*h.width, float64(last+1)*h.width)
	h.x.unit, h.x.factor, h.x.step = h.y.unit, h.y.factor, max(h.x.step, h.width)
	return h
}

func (h *histogram) draw(c draw.Canvas) {
	c = drawHeading(c, h.Title, h.Subtitle, h.legend(swatch(lightBlue, "").key, true), h.outliers())
	y := newValueAxis("", h.counts)
	f := drawAxes(c, h.x.horizontal(h.Metric), y.vertical("number of "+newWorkerAxis(h.Workers).noun()+"s"))
	top := f.Max.Y - keyHeight/2
	if len(h.heaviest) > 0 {
		fill(f.Canvas, paleRed, vg.Rectangle{Min: f.at(h.mean, 0), Max: vg.Point{X: f.x(h.max), Y: top}})
	}
	f.drawGrid(y)
	bars := make([]vg.Rectangle, len(h.counts))
	for i, n := range h.counts {
		if left := h.x.min + float64(i)*h.width; n > 0 {
			bars[i] = vg.Rectangle{Min: f.at(left, 0).Add(vg.Point{X: 0.5}),
				Max: vg.Point{X: f.x(left+h.width) - 0.5, Y: max(f.y(n), f.y(0)+minBar)}}
			fill(f.Canvas, lightBlue, bars[i])
		}
	}
	f.StrokeLine2(meanLine(), f.x(h.mean), f.Min.Y, f.x(h.mean), top)
	if len(h.heaviest) > 0 {
		f.StrokeLine2(draw.LineStyle{Color: vermilion, Width: 0.6}, f.x(h.max), f.Min.Y, f.x(h.max), top)
		f.DrawGlyphNoClip(diamond(keyHeight/2), vg.Point{X: f.x(h.max), Y: top})
	}
	style := regular(tinySize, ink)
	for i, bar := range bars {
		count := textfmt.Decimal(h.counts[i], 0)
		if spare := bar.Size().X - style.Width(count); bar.Size().Y < countedBelow && spare > -1 {
			writeOnWhite(f.Canvas, style, vg.Point{X: bar.Min.X + spare/2, Y: bar.Max.Y + 3}, count)
		}
	}
}
