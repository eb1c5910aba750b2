package plots

import (
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

const (
	// Dots shrink as they get more, from a size that stands out on an empty
	// page to one that still prints.
	maxDotRadius, minDotRadius = 4.0, 0.9
	// diamondGrowth makes the heaviest worker's marker larger than a dot, in points.
	diamondGrowth = vg.Length(1.8)
	// maxShrinking is the number of workers beyond which that marker keeps its
	// size, so that it is found at once among thousands.
	maxShrinking = 64
	// maxStems is how many equally heavy workers get a line down to the mean
	// before those lines would hide the dots.
	maxStems = 8
	// maxHostWidth keeps a host's name from pushing the rest out of the legend.
	maxHostWidth = 24
)

// Scatter writes a plot of each worker's value to w, in the format "png", "svg"
// or "pdf". It draws the mean as a line, marks and names the heaviest worker,
// and shades the gap between the two, which is what perfect balance would save.
//
// Nothing is written if the format is unknown or s breaks the rules of [Series].
func Scatter(w io.Writer, format string, s Series) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("cannot plot the series: %w", err)
	}
	return render(w, format, newScatter(s).draw)
}

// scatter is a valid series, with what its plot says about it.
type scatter struct {
	Series
	x         workerAxis
	y         valueAxis
	mean, max float64
	heaviest  []int // the workers at max; none if all are
}

func newScatter(s Series) *scatter {
	sc := &scatter{Series: s, x: newWorkerAxis(s.Workers), y: newValueAxis(s), max: slices.Max(s.Values)}
	var shortfall float64 // summed instead of the values, so that rounding cannot lift the mean over max
	for i, v := range s.Values {
		shortfall += sc.max - v
		if v == sc.max {
			sc.heaviest = append(sc.heaviest, i)
		}
	}
	sc.mean = sc.max - shortfall/float64(len(s.Values))
	if len(sc.heaviest) == len(s.Values) {
		sc.heaviest = nil
	}
	return sc
}

func (s *scatter) draw(c draw.Canvas) {
	c = drawHeading(c, s.Title, s.Subtitle, s.legend())
	p := newPlot()
	p.Y.Min, p.Y.Max = s.y.min, s.y.max
	p.Y.Tick.Marker = s.y.ticks()
	p.Y.Label.Text = fit(p.Y.Label.TextStyle, s.y.label(s.Metric), c.Size().Y-4*labelSize)
	p.X.Min, p.X.Max = s.x.span()
	p.X.Label.Text = s.x.label()
	p.X.Tick.Marker = plot.ConstantTicks(nil) // until the axis has been measured
	p.X.Tick.Marker = s.x.ticks(p.DataCanvas(c).Size().X)
	p.Add(s)
	p.Draw(c)
}

func (s *scatter) legend() []entry {
	key := dot(len(s.Values))
	key.Radius = keyHeight / 2.5
	entries := []entry{
		{func(c draw.Canvas) { c.DrawGlyph(key, c.Center()) }, s.x.population()},
		{func(c draw.Canvas) { drawMean(c, c.Center().Y) }, "mean " + s.y.quantity(s.mean)},
	}
	if len(s.heaviest) == 0 {
		if len(s.Workers) > 1 {
			entries[1].text += " (all are equal)"
		}
		return entries
	}
	most := "max " + s.y.quantity(s.max)
	if len(s.heaviest) > 1 {
		most += ": " + s.heaviestName() // a single one is named at its marker
	}
	gap := "max − mean = " + s.y.quantity(s.max-s.mean)
	if s.mean > 0 {
		gap += " (" + human.Percent((s.max-s.mean)/s.max) + " of max)"
	}
	return append(entries,
		entry{func(c draw.Canvas) { c.DrawGlyph(diamond(keyHeight/2), c.Center()) }, most},
		entry{func(c draw.Canvas) { drawGap(c, c.Min.Y, c.Max.Y) }, gap})
}

func (s *scatter) heaviestName() string {
	name := human.Workers(s.Workers, s.heaviest)
	host := s.Workers[s.heaviest[0]].Host
	elsewhere := func(w cct.Worker) bool { return w.Host != host }
	if len(s.heaviest) == 1 && host != "" && slices.ContainsFunc(s.Workers, elsewhere) {
		name += " on " + human.Shorten(host, maxHostWidth)
	}
	return name
}

// Plot implements [plot.Plotter]. It paints from back to front.
func (s *scatter) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	at := func(i int) vg.Point { return vg.Point{X: toX(s.x.position(s.Workers[i])), Y: toY(s.Values[i])} }
	mean := toY(s.mean)

	if len(s.heaviest) > 0 {
		drawGap(c, mean, toY(s.max))
	}
	grid := draw.LineStyle{Color: paleGrey, Width: 0.4}
	for _, tick := range s.y.ticks() {
		c.StrokeLine2(grid, c.Min.X, toY(tick.Value), c.Max.X, toY(tick.Value))
	}
	for _, x := range s.x.dividers() {
		c.StrokeLine2(grid, toX(x), c.Min.Y, toX(x), toY(max(s.max, 0)))
	}
	if len(s.heaviest) <= maxStems {
		for _, i := range s.heaviest {
			c.StrokeLine2(draw.LineStyle{Color: vermilion, Width: 1}, at(i).X, mean, at(i).X, at(i).Y)
		}
	}
	for i, v := range s.Values {
		if v < s.max || len(s.heaviest) == 0 {
			c.DrawGlyphNoClip(dot(len(s.Values)), at(i))
		}
	}
	drawMean(c, mean)
	marker := diamond(dotRadius(max(len(s.heaviest), min(len(s.Values), maxShrinking))) + diamondGrowth)
	for _, i := range s.heaviest {
		c.DrawGlyphNoClip(marker, at(i))
	}
	if len(s.heaviest) == 1 {
		drawName(c, s.heaviestName(), at(s.heaviest[0]).Add(vg.Point{Y: marker.Radius}))
	}
}

// dotRadius returns a size at which n dots in a row hardly touch, while there is one.
func dotRadius(n int) vg.Length {
	const radiusOfOne = 19 // gives 64 dots a radius of 2.4 points, in columns of 6.4
	return vg.Length(min(maxDotRadius, max(minDotRadius, radiusOfOne/math.Sqrt(float64(n)))))
}

// drawName writes name just above the highest point, where there are no data,
// and moves it sideways as far as it must to stay inside c.
func drawName(c draw.Canvas, name string, above vg.Point) {
	const clearance = 3
	style := bold(smallSize, darkRed)
	name = fit(style, name, c.Size().X-2*clearance)
	width := style.Width(name)
	start := vg.Point{X: max(c.Min.X+clearance, min(above.X-width/2, c.Max.X-width)), Y: above.Y + clearance}
	c.SetColor(white) // no grid line strikes the name through
	c.Fill(vg.Rectangle{Min: start.Sub(vg.Point{X: 2, Y: 2}), Max: start.Add(vg.Point{X: width + 2, Y: smallSize})}.Path())
	write(c, style, start, name)
}

func drawMean(c draw.Canvas, y vg.Length) {
	c.StrokeLine2(draw.LineStyle{Color: ink, Width: 1.1, Dashes: []vg.Length{5.5, 3}}, c.Min.X, y, c.Max.X, y)
}

func drawGap(c draw.Canvas, bottom, top vg.Length) {
	c.SetColor(paleRed)
	c.Fill(vg.Rectangle{Min: vg.Point{X: c.Min.X, Y: bottom}, Max: vg.Point{X: c.Max.X, Y: top}}.Path())
	c.StrokeLine2(draw.LineStyle{Color: vermilion, Width: 0.4}, c.Min.X, top, c.Max.X, top)
}

// dot returns the marker for each of n workers. Those that merge into a cloud
// are lighter, so that the mean shows against them.
func dot(n int) draw.GlyphStyle {
	style := draw.GlyphStyle{Color: blue, Radius: dotRadius(n), Shape: draw.CircleGlyph{}}
	if style.Radius == minDotRadius {
		style.Color = lightBlue
	}
	return style
}

func diamond(radius vg.Length) draw.GlyphStyle {
	return draw.GlyphStyle{Color: vermilion, Radius: radius, Shape: diamondGlyph{}}
}

type diamondGlyph struct{}

// DrawGlyph implements [draw.GlyphDrawer].
func (diamondGlyph) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	across, up := vg.Point{X: style.Radius}, vg.Point{Y: style.Radius}
	c.FillPolygon(style.Color, []vg.Point{at.Add(across), at.Add(up), at.Sub(across), at.Sub(up)})
}
