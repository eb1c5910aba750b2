package plots

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// axis is one side of a frame.
type axis struct {
	min, max float64
	label    string
	ticks    func(length vg.Length) plot.ConstantTicks
}

// frame is the area between two axes.
type frame struct {
	draw.Canvas
	x, y func(float64) vg.Length // from values to the page
}

// drawAxes draws two axes along the edges of c, in the package's style.
func drawAxes(c draw.Canvas, x, y axis) frame {
	p := plot.New()
	p.BackgroundColor = nil
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Color, a.Tick.Color = grey, grey
		a.Padding, a.Tick.Length, a.Label.Padding = 0, 4, 4
		a.Label.TextStyle.Font, a.Label.TextStyle.Color = regular(labelSize, ink).Font, ink
		a.Tick.Label.Font, a.Tick.Label.Color = regular(smallSize, ink).Font, ink
		a.Tick.Marker = plot.ConstantTicks{{Label: "0"}} // until the axis has been measured
	}
	p.X.Tick.Label.YAlign = -1.15 // a little below the top of the text, to clear the ticks
	p.X.Padding = 3               // keeps the dots of idle workers off the axis
	p.X.Min, p.X.Max, p.X.Label.Text = x.min, x.max, fit(p.X.Label.TextStyle, x.label, c.Size().X*3/4)
	p.Y.Min, p.Y.Max, p.Y.Label.Text = y.min, y.max, fit(p.Y.Label.TextStyle, y.label, c.Size().Y-4*labelSize)
	p.Y.Tick.Marker = y.ticks(p.DataCanvas(c).Size().Y)
	p.X.Tick.Marker = x.ticks(p.DataCanvas(c).Size().X)
	p.Draw(c)
	f := frame{Canvas: p.DataCanvas(c)}
	f.x, f.y = p.Transforms(&f.Canvas)
	return f
}

func (f frame) at(x, y float64) vg.Point { return vg.Point{X: f.x(x), Y: f.y(y)} }

func gridLine() draw.LineStyle { return draw.LineStyle{Color: paleGrey, Width: 0.4} }

func (f frame) drawGrid(y valueAxis) {
	for _, tick := range y.ticks() {
		f.StrokeLine2(gridLine(), f.Min.X, f.y(tick.Value), f.Max.X, f.y(tick.Value))
	}
}

func fill(c draw.Canvas, colour color.Color, area vg.Rectangle) {
	c.SetColor(colour)
	c.Fill(area.Path())
}

// writeOnWhite writes text that no line strikes through.
func writeOnWhite(c draw.Canvas, style text.Style, at vg.Point, line string) {
	fill(c, white, vg.Rectangle{Min: at.Sub(vg.Point{X: 1, Y: 2}),
		Max: at.Add(vg.Point{X: style.Width(line) + 1, Y: style.Font.Size - 1})})
	write(c, style, at, line)
}
