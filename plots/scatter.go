package plots

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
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
	// maxNamed is the most workers that are each named along an axis.
	maxNamed = 16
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
	return render(w, format, newScatter(s))
}

// Sorted is like [Scatter], but puts the workers in the order of their values,
// which shows whether a few are heavy or many.
func Sorted(w io.Writer, format string, s Series) error {
	if err := s.validate(); err != nil {
		return fmt.Errorf("cannot plot the series: %w", err)
	}
	return render(w, format, newSorted(s))
}

// scatter draws a dot for each worker.
type scatter struct {
	spread
	x        axis
	places   []float64 // of each worker along x
	dividers []float64
}

func newScatter(s Series) *scatter {
	x := newWorkerAxis(s.Workers)
	sc := &scatter{spread: newSpread(s), x: x.axis(), dividers: x.dividers()}
	for _, w := range s.Workers {
		sc.places = append(sc.places, x.position(w))
	}
	return sc
}

func newSorted(s Series) *scatter {
	n := len(s.Values)
	sc := &scatter{spread: newSpread(s), places: make([]float64, n)}
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Values[b], s.Values[a]) })
	for place, i := range order {
		sc.places[i] = float64(place + 1)
	}
	room := max(0.5, sideRoom*float64(n))
	count := newRange("", 1-room, float64(n)+room)
	count.step = max(count.step, 1)
	names := newWorkerAxis(s.Workers)
	sc.x = count.horizontal("number of " + names.noun() + "s, counted from the heaviest")
	numbers := sc.x.ticks
	sc.x.ticks = func(length vg.Length) plot.ConstantTicks {
		return slices.DeleteFunc(numbers(length), func(t plot.Tick) bool { return t.Value < 1 || t.Value > float64(n) })
	}
	if n <= maxNamed {
		sc.x.label = names.scheme() + ", heaviest first"
		sc.x.ticks = func(length vg.Length) (ticks plot.ConstantTicks) {
			for place, i := range order {
				label := fit(regular(smallSize, ink), names.short(s.Workers[i]), length/vg.Length(n)-2)
				ticks = append(ticks, plot.Tick{Value: float64(place + 1), Label: label})
			}
			return ticks
		}
	}
	return sc
}

// draw paints from back to front.
func (s *scatter) draw(c draw.Canvas) {
	key := dot(len(s.Values))
	key.Radius = keyHeight / 2.5
	c = drawHeading(c, s.Title, s.Subtitle,
		s.legend(func(c draw.Canvas) { c.DrawGlyph(key, c.Center()) }, len(s.heaviest) > 1), s.outliers())
	f := drawAxes(c, s.x, s.y.vertical(s.Metric))
	at := func(i int) vg.Point { return f.at(s.places[i], s.Values[i]) }
	mean := f.y(s.mean)

	if len(s.heaviest) > 0 {
		drawGap(f.Canvas, mean, f.y(s.max))
	}
	f.drawGrid(s.y)
	for _, x := range s.dividers {
		f.StrokeLine2(gridLine(), f.x(x), f.Min.Y, f.x(x), f.y(max(s.max, 0)))
	}
	if len(s.heaviest) <= maxStems {
		for _, i := range s.heaviest {
			f.StrokeLine2(draw.LineStyle{Color: vermilion, Width: 1}, at(i).X, mean, at(i).X, at(i).Y)
		}
	}
	s.drawWorkers(f)
	drawMean(f.Canvas, mean)
	marker := diamond(dotRadius(max(len(s.heaviest), min(len(s.Values), maxShrinking))) + diamondGrowth)
	drawn := map[int]bool{} // by the point, since thousands may be equally heavy
	for _, i := range s.heaviest {
		if x := int(at(i).X); !drawn[x] {
			drawn[x] = true
			f.DrawGlyphNoClip(marker, at(i))
		}
	}
	if len(s.heaviest) == 1 {
		drawName(f.Canvas, nameOf(s.Workers, s.heaviest), at(s.heaviest[0]).Add(vg.Point{Y: marker.Radius}))
	}
}

// drawWorkers draws all but the heaviest. Outliers keep a size that is seen among thousands.
func (s *scatter) drawWorkers(f frame) {
	above, below := Outliers(s.Values)
	apart := slices.Sorted(slices.Values(slices.Concat(above, below)))
	var crowd, outliers []vg.Point
	for i, v := range s.Values {
		switch _, isApart := slices.BinarySearch(apart, i); {
		case v == s.max && len(s.heaviest) > 0:
		case isApart:
			outliers = append(outliers, f.at(s.places[i], v))
		default:
			crowd = append(crowd, f.at(s.places[i], v))
		}
	}
	drawDots(f.Canvas, dot(len(s.Values)), crowd)
	drawDots(f.Canvas, dot(max(len(outliers), min(len(s.Values), 2*maxShrinking))), outliers)
}

// drawDots joins the smallest dots into upright strokes where they would overlap
// anyway. That keeps a file small, and leaves a dot that stands apart as it is.
func drawDots(c draw.Canvas, style draw.GlyphStyle, dots []vg.Point) {
	r := style.Radius
	if r > minDotRadius {
		for _, p := range dots {
			c.DrawGlyphNoClip(style, p)
		}
		return
	}
	column := func(p vg.Point) int { return int(p.X / r) }
	slices.SortFunc(dots, func(a, b vg.Point) int {
		return cmp.Or(cmp.Compare(column(a), column(b)), cmp.Compare(a.Y, b.Y))
	})
	var path vg.Path
	for len(dots) > 0 {
		n := 1
		for n < len(dots) && column(dots[n]) == column(dots[0]) && dots[n].Y-dots[n-1].Y < 1.5*r {
			n++
		}
		bottom, top := dots[0], vg.Point{X: dots[0].X, Y: dots[n-1].Y}
		path.Move(top.Add(vg.Point{X: r}))
		path.Arc(top, r, 0, math.Pi)
		path.Arc(bottom, r, math.Pi, math.Pi)
		path.Close()
		dots = dots[n:]
	}
	c.SetColor(style.Color)
	c.Fill(path)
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
	writeOnWhite(c, style, start, name)
}

func drawMean(c draw.Canvas, y vg.Length) {
	c.StrokeLine2(meanLine(), c.Min.X, y, c.Max.X, y)
}

func meanLine() draw.LineStyle {
	return draw.LineStyle{Color: ink, Width: 1.1, Dashes: []vg.Length{5.5, 3}}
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
