package plots

import (
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Diagram is shapes that the caller has laid out, in panels that share the horizontal axis.
type Diagram struct {
	Title, Subtitle string
	Note            string // optional; small print on how to read the picture
	X               Axis   // has no rows
	// Y has an axis for each of one or two panels. The second is a lower strip above the first.
	Y []Axis
	// Groups are drawn in order. Up to 16 have a name, and are in the legend.
	Groups []Group
}

// Axis measures a quantity from Min to Max, or else names Rows, of which row i
// reaches down from i to i+1.
type Axis struct {
	Name, Unit string // as in a [Series]; without a unit, only whole numbers are marked
	Min, Max   float64
	Rows       []string
}

// Group is shapes that look alike.
type Group struct {
	Name   string
	Colour color.Color
	Form   Form
	Panel  int // an index into the diagram's Y
	Shapes []Shape
}

// Shape reaches from one point to another, within the axes. Its label is left out where it has no room.
type Shape struct {
	X0, Y0, X1, Y1 float64
	Label          string
}

// Form says how a shape is drawn.
type Form int

// The forms.
const (
	Box   Form = iota // a rectangle that stays apart from its neighbours, with its label inside
	Area              // a rectangle that merges with its neighbours
	Line              // a thick line
	Arrow             // a thin line with a head at the second point, unless the next goes on from there
	Mark              // a diamond at the first point, with its label beside it; the first have precedence
)

// Shapes writes a plot of a diagram.
func Shapes(w io.Writer, format string, d Diagram) error {
	if err := d.validate(); err != nil {
		return fmt.Errorf("cannot plot the diagram: %w", err)
	}
	return render(w, format, diagram{d})
}

func (d Diagram) validate() error {
	empty := func(a Axis) bool { return len(a.Rows) == 0 && !isRange(a.Min, a.Max) }
	if !isRange(d.X.Min, d.X.Max) || len(d.Y) < 1 || len(d.Y) > 2 || slices.ContainsFunc(d.Y, empty) {
		return errors.New("it needs one or two panels, and axes that rise")
	}
	const mostNamed = 16
	named := 0
	for _, g := range d.Groups {
		if g.Colour == nil || g.Form < Box || g.Form > Mark || g.Panel < 0 || g.Panel >= len(d.Y) {
			return fmt.Errorf("the group %q lacks a colour, a form or a panel", g.Name)
		}
		y := d.Y[g.Panel]
		i := slices.IndexFunc(g.Shapes, func(s Shape) bool { return !d.X.holds(s.X0, s.X1) || !y.holds(s.Y0, s.Y1) })
		if i >= 0 {
			return fmt.Errorf("the shape %v of the group %q lies outside the axes", g.Shapes[i], g.Name)
		}
		if g.Name != "" {
			named++
		}
	}
	if named > mostNamed {
		return fmt.Errorf("%d groups have names, and the legend has room for %d", named, mostNamed)
	}
	return nil
}

// share returns how far along the axis a value lies, from the left or the bottom.
func (a Axis) share(v float64) float64 {
	if len(a.Rows) > 0 {
		return 1 - v/float64(len(a.Rows))
	}
	return (v - a.Min) / (a.Max - a.Min)
}

func (a Axis) holds(values ...float64) bool {
	const slack = 1e-6 // for rounding
	return !slices.ContainsFunc(values, func(v float64) bool { return !(math.Abs(a.share(v)-0.5) <= 0.5+slack) })
}

// scale returns the axis of a quantity, with at most so many steps.
func (a Axis) scale(steps float64) valueAxis {
	v := newRange(a.Unit, a.Min, a.Max)
	v.step = roundStep((a.Max - a.Min) / steps)
	if a.Unit == "" {
		v.step = max(v.step, 1)
	}
	return v
}

// upright returns the name and the ticks of a vertical axis of the given length.
func (a Axis) upright(length vg.Length) (name string, ticks plot.ConstantTicks) {
	if len(a.Rows) == 0 {
		v := a.scale(min(maxValueSteps, float64(length/(2*smallSize))))
		return v.label(a.Name), v.ticks()
	}
	stride := 1
	for length*vg.Length(stride) < (smallSize+1)*vg.Length(len(a.Rows)) {
		stride *= 2
	}
	for i := 0; i < len(a.Rows); i += stride {
		if a.Rows[i] != "" {
			ticks = append(ticks,
				plot.Tick{Value: float64(i) + 0.5, Label: fit(regular(smallSize, ink), a.Rows[i], pageWidth/4)})
		}
	}
	return a.Name, ticks
}

type diagram struct{ Diagram }

func (d diagram) height() vg.Length {
	const fewRows, headingAndAxis = 4, 170
	switch rows := len(d.Y[0].Rows); {
	case len(d.Y) > 1 || rows >= tallFrom:
		return tallHeight
	case rows > fewRows: // each keeps its name
		return max(tallHeight, headingAndAxis+vg.Length(rows)*(smallSize+2))
	}
	return pageHeight
}

// extent returns where a panel starts and ends, as shares of the frame's height.
func (d diagram) extent(panel int) (bottom, top float64) {
	if len(d.Y) == 1 {
		return 0, 1
	}
	return [...]float64{0, 0.66}[panel], [...]float64{0.6, 1}[panel]
}

// level returns the height of a value in a panel, as a share of the frame's.
func (d diagram) level(panel int, v float64) float64 {
	bottom, top := d.extent(panel)
	return bottom + d.Y[panel].share(v)*(top-bottom)
}

func (d diagram) draw(c draw.Canvas) {
	var legend []entry
	for _, g := range d.Groups {
		if g.Name != "" {
			legend = append(legend, entry{g.drawKey, layerName(Layer{Name: g.Name})})
		}
	}
	c = drawHeading(c, d.Title, d.Subtitle, legend, halves(d.Note, c.Size().X)...)
	c.Max.Y -= lineGap / 2 // a number may stand at the very top
	f := d.drawPanels(c)
	for _, g := range d.Groups {
		g.draw(f.Canvas, d.place(f, g))
	}
	labels := labeller{Canvas: f.Canvas}
	for _, form := range []Form{Mark, Box} {
		for _, g := range d.Groups {
			if g.Form == form {
				labels.write(g, d.place(f, g))
			}
		}
	}
}

// halves breaks a note between sentences if it needs more than two lines.
func halves(note string, width vg.Length) []string {
	const full = 1.85 // lines, since words are not broken
	first := note
	for regular(tinySize, grey).Width(first) > full*width {
		end := strings.LastIndex(first, ". ")
		if end < 0 {
			break
		}
		first = first[:end+1]
	}
	return []string{first, note[len(first):]}
}

// drawPanels puts all panels on one vertical axis, so that they line up.
func (d diagram) drawPanels(c draw.Canvas) frame {
	names, grid := make([]string, len(d.Y)), []float64{}
	y := axis{max: 1, ticks: func(length vg.Length) (all plot.ConstantTicks) {
		for panel, a := range d.Y {
			bottom, top := d.extent(panel)
			var ticks plot.ConstantTicks
			names[panel], ticks = a.upright(length * vg.Length(top-bottom))
			for _, t := range ticks {
				t.Value = min(1, max(0, d.level(panel, t.Value)))
				all = append(all, t)
				if len(a.Rows) == 0 {
					grid = append(grid, t.Value)
				}
			}
		}
		return all
	}}
	x := d.X.scale(10).horizontal(d.X.Name)
	rough := x.ticks
	x.ticks = func(length vg.Length) plot.ConstantTicks {
		ticks := rough(length)
		for i, t := range ticks { // one that rounding puts outside would get no room
			ticks[i].Value = min(x.max, max(x.min, t.Value))
		}
		return ticks
	}
	f := drawAxes(draw.Crop(c, labelSize+lineGap, 0, 0, 0), x, y)
	for _, level := range grid {
		f.StrokeLine2(gridLine(), f.Min.X, f.y(level), f.Max.X, f.y(level))
	}
	for panel, name := range names {
		bottom, top := d.extent(panel)
		style := regular(labelSize, ink)
		style.Rotation, style.XAlign, style.YAlign = math.Pi/2, draw.XCenter, draw.YTop
		c.FillText(style, vg.Point{X: c.Min.X, Y: f.y((bottom + top) / 2)}, fit(style, name, f.y(top)-f.y(bottom)))
	}
	return f
}

// place returns the two points of each shape on the page.
func (d diagram) place(f frame, g Group) [][2]vg.Point {
	points := make([][2]vg.Point, len(g.Shapes))
	for i, s := range g.Shapes {
		points[i] = [2]vg.Point{f.at(s.X0, d.level(g.Panel, s.Y0)), f.at(s.X1, d.level(g.Panel, s.Y1))}
	}
	return points
}
