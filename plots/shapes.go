package plots

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
)

// The sizes of a diagram's shapes, in points.
const (
	thinnestBox = vg.Length(0.4) // still prints
	boxGap      = vg.Length(0.6)
	arrowHead   = vg.Length(3.6)
	markRadius  = vg.Length(3.2)
)

func (g Group) drawKey(c draw.Canvas) {
	middle := c.Center()
	switch g.Form {
	case Box, Area:
		fill(c, g.Colour, c.Rectangle)
	case Mark:
		g.draw(c, [][2]vg.Point{{middle, middle}})
	case Line, Arrow:
		g.draw(c, [][2]vg.Point{{{X: c.Min.X, Y: middle.Y}, {X: c.Max.X, Y: middle.Y}}})
	}
}

// draw makes one path of the shapes, which keeps files small and leaves no seams between areas.
func (g Group) draw(c draw.Canvas, shapes [][2]vg.Point) {
	var lines, solids vg.Path
	for i, s := range shapes {
		switch g.Form {
		case Box, Area:
			solids = append(solids, g.rectangle(s).Path()...)
		case Mark:
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: white, Radius: markRadius + 1, Shape: diamondGlyph{}}, s[0])
			c.DrawGlyphNoClip(draw.GlyphStyle{Color: g.Colour, Radius: markRadius, Shape: diamondGlyph{}}, s[0])
		case Line, Arrow:
			lines.Move(s[0])
			lines.Line(s[1])
			if g.Form == Arrow && (i+1 == len(shapes) || shapes[i+1][0] != s[1]) {
				solids = append(solids, head(s[0], s[1])...)
			}
		}
	}
	if len(lines) > 0 {
		c.SetLineStyle(draw.LineStyle{Color: g.Colour, Width: map[Form]vg.Length{Line: 1.4, Arrow: 0.5}[g.Form]})
		c.Stroke(lines)
	}
	if len(solids) > 0 {
		c.SetColor(g.Colour)
		c.Fill(solids)
	}
}

func (g Group) rectangle(s [2]vg.Point) vg.Rectangle {
	r := vg.Rectangle{
		Min: vg.Point{X: min(s[0].X, s[1].X), Y: min(s[0].Y, s[1].Y)},
		Max: vg.Point{X: max(s[0].X, s[1].X), Y: max(s[0].Y, s[1].Y)},
	}
	if width := r.Size().X; g.Form == Box {
		r.Max.X = r.Min.X + max(thinnestBox, width-min(boxGap, width/5))
	}
	return r
}

// head returns the tip of an arrow, which takes at most half of its length.
func head(from, to vg.Point) (path vg.Path) {
	back := from.Sub(to)
	length := vg.Length(math.Hypot(float64(back.X), float64(back.Y)))
	if length == 0 {
		return nil
	}
	back = back.Scale(min(arrowHead/length, 0.5))
	side := vg.Point{X: -back.Y, Y: back.X}.Scale(0.38)
	path.Move(to)
	path.Line(to.Add(back).Add(side))
	path.Line(to.Add(back).Sub(side))
	path.Close()
	return path
}

// labeller writes labels inside a frame, and never one over another or over a mark.
type labeller struct {
	draw.Canvas
	taken []vg.Rectangle
	marks []vg.Point
}

func (l *labeller) write(g Group, shapes [][2]vg.Point) {
	if g.Form == Mark {
		reach := vg.Point{X: markRadius, Y: markRadius}
		for _, s := range shapes {
			l.marks = append(l.marks, s[0])
			l.taken = append(l.taken, vg.Rectangle{Min: s[0].Sub(reach), Max: s[0].Add(reach)})
		}
	}
	for i, s := range g.Shapes {
		switch {
		case s.Label == "":
		case g.Form == Mark:
			l.beside(shapes[i][0], s.Label)
		default:
			l.inside(g, g.rectangle(shapes[i]), s.Label)
		}
	}
}

// inside writes a label whole or not at all, since a part of a number is another number.
func (l *labeller) inside(g Group, box vg.Rectangle, label string) {
	if box.Size().Y < tinySize || box.Size().X < tinySize {
		return
	}
	style := regular(tinySize, palette.TextOn(g.Colour))
	label = fit(style, label, pageWidth)
	width := style.Width(label)
	at := vg.Point{X: (box.Min.X + box.Max.X - width) / 2, Y: (box.Min.Y+box.Max.Y)/2 - 0.35*tinySize}
	if width+2 <= box.Size().X && l.take(at, width) {
		write(l.Canvas, style, at, label)
	}
}

// beside takes the first free side at which the label could belong to no other mark.
func (l *labeller) beside(mark vg.Point, label string) {
	const clearance = markRadius + 3
	style := bold(tinySize, darkRed)
	label = fit(style, label, l.Size().X/2)
	width := style.Width(label)
	for _, offset := range []vg.Point{
		{X: clearance, Y: -0.35 * tinySize}, {X: -clearance - width, Y: -0.35 * tinySize},
		{X: -width / 2, Y: clearance}, {X: -width / 2, Y: -clearance - tinySize + 1},
	} {
		at := mark.Add(offset)
		near := vg.Rectangle{Min: at.Sub(vg.Point{X: clearance + 2, Y: clearance + 2}),
			Max: at.Add(vg.Point{X: width + clearance + 2, Y: tinySize + clearance})}
		misleads := func(other vg.Point) bool {
			return other != mark && (&draw.Canvas{Rectangle: near}).Contains(other)
		}
		if !slices.ContainsFunc(l.marks, misleads) && l.take(at, width) {
			writeOnWhite(l.Canvas, style, at, label)
			return
		}
	}
}

// take claims the room for a line of text, if that is free.
func (l *labeller) take(at vg.Point, width vg.Length) bool {
	r := vg.Rectangle{Min: at.Sub(vg.Point{X: 1, Y: 2}), Max: at.Add(vg.Point{X: width + 1, Y: tinySize - 1})}
	overlaps := func(o vg.Rectangle) bool {
		return r.Min.X < o.Max.X && o.Min.X < r.Max.X && r.Min.Y < o.Max.Y && o.Min.Y < r.Max.Y
	}
	if !l.Contains(r.Min) || !l.Contains(r.Max) || slices.ContainsFunc(l.taken, overlaps) {
		return false
	}
	l.taken = append(l.taken, r)
	return true
}
