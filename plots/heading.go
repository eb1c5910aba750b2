package plots

import (
	"image/color"
	"strings"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The heading's spacing, in points.
const (
	lineGap   = vg.Length(5)
	keyWidth  = vg.Length(14) // shows two dashes of a line
	keyHeight = vg.Length(8)
	keyGap    = vg.Length(4)
	entryGap  = vg.Length(13)
)

// entry is one item of a legend.
type entry struct {
	key  func(draw.Canvas) // draws a sample that fills the canvas
	text string
}

func swatch(colour color.Color, text string) entry {
	return entry{func(c draw.Canvas) { fill(c, colour, c.Rectangle) }, text}
}

// drawHeading draws the titles, the legend and any notes at the top of c, and returns the
// area that is left below them.
func drawHeading(c draw.Canvas, title, subtitle string, legend []entry, notes ...string) draw.Canvas {
	c = drawLine(c, bold(titleSize, ink), title)
	c = drawLine(c, regular(smallSize, grey), subtitle)
	c.Max.Y -= lineGap
	if len(legend) > 0 {
		c = drawLegend(c, legend)
	}
	for _, note := range notes {
		c = drawNote(c, note)
	}
	c.Max.Y -= lineGap
	return c
}

// drawNote breaks a note between words if it needs a second line.
func drawNote(c draw.Canvas, note string) draw.Canvas {
	style := regular(tinySize, grey)
	words := strings.Fields(fit(style, note, 2*c.Size().X))
	n := len(words)
	for n > 1 && style.Width(strings.Join(words[:n], " ")) > c.Size().X {
		n--
	}
	for _, line := range [][]string{words[:n], words[n:]} {
		if len(line) > 0 {
			c = drawLine(c, style, strings.Join(line, " "))
			c.Max.Y += lineGap / 2
		}
	}
	return c
}

func drawLine(c draw.Canvas, style text.Style, line string) draw.Canvas {
	if line != "" {
		c.Max.Y -= style.Font.Size
		write(c, style, vg.Point{X: c.Min.X, Y: c.Max.Y}, fit(style, line, c.Size().X))
		c.Max.Y -= lineGap
	}
	return c
}

// drawLegend sets entries side by side, in as many rows as they need.
func drawLegend(c draw.Canvas, entries []entry) draw.Canvas {
	const indent = keyWidth + keyGap
	style := regular(smallSize, ink)
	at := vg.Point{X: c.Min.X, Y: c.Max.Y - smallSize}
	for _, e := range entries {
		label := fit(style, e.text, c.Size().X-indent)
		width := indent + style.Width(label)
		if at.X > c.Min.X && at.X+width > c.Max.X {
			at = vg.Point{X: c.Min.X, Y: at.Y - smallSize - lineGap}
		}
		corner := at.Sub(vg.Point{Y: 1}) // centres the key on the height of digits
		e.key(draw.Canvas{
			Canvas:    c.Canvas,
			Rectangle: vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: keyWidth, Y: keyHeight})},
		})
		write(c, style, at.Add(vg.Point{X: indent}), label)
		at.X += width + entryGap
	}
	c.Max.Y = at.Y - lineGap
	return c
}
