// Package layout lays out the pictures of OpenMP loops and tasks and of steps, once for
// both package plots and the viewer.
//
// The number of shapes does not grow with the number of events: what is too
// short to see is gathered, and what stands out is marked all the same.
package layout

import (
	"strings"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/plots"
)

// Picture is a diagram, with what a page adds to it.
type Picture struct {
	plots.Diagram
	Hints [][]Hint // for each shape of each group
	Whole Window   // all that the horizontal axis could show
}

// Hint belongs to a shape.
type Hint struct {
	Tip  []string // lines that describe it
	Open string   // names the part of the task graph that it stands for, if that has more to show
}

// Window is a stretch of the horizontal axis. If To is 0 it has no end, and the
// zero value leaves the choice to the picture.
type Window struct{ From, To float64 }

func (w Window) length() float64 { return w.To - w.From }

// within returns the part of whole that w asks for.
func (w Window) within(whole Window) (Window, error) {
	if w.To == 0 {
		w.To = whole.To
	}
	if w == (Window{To: whole.To}) {
		w.From = whole.From
	}
	w = Window{max(w.From, whole.From), min(w.To, whole.To)}
	if !(w.length() > 1e-13*max(w.To, -w.From)) {
		return w, EmptyError{"Nothing ran in that stretch", "choose a stretch that overlaps " + instants(whole)}
	}
	return w, nil
}

// EmptyError says why there is nothing to draw, though all is in order.
type EmptyError struct{ Reason, Remedy string }

func (e EmptyError) Error() string {
	return strings.ToLower(e.Reason[:1]) + e.Reason[1:] + "; " + e.Remedy
}

// The colours that the activities lack. They show on a dark page too.
const (
	pale      palette.Colour = 0xa5d2ee
	paleGreen palette.Colour = 0xb5dfd7
	deep      palette.Colour = 0x0072b2
	neutral   palette.Colour = 0x777777
)

func newPicture(title, subtitle string, x plots.Axis, view, whole Window, y ...plots.Axis) *Picture {
	x.Min, x.Max = view.From, view.To
	return &Picture{Diagram: plots.Diagram{Title: title, Subtitle: subtitle, X: x, Y: y}, Whole: whole}
}

func (p *Picture) view() Window { return Window{p.X.Min, p.X.Max} }

// group is an index into a picture's groups.
type group int

func (p *Picture) group(name string, colour palette.Colour, form plots.Form, panel int) group {
	p.Groups = append(p.Groups, plots.Group{Name: name, Colour: colour, Form: form, Panel: panel})
	p.Hints = append(p.Hints, nil)
	return group(len(p.Groups) - 1)
}

// add keeps the part of a shape that is in view. An arrow is whole or absent.
func (p *Picture) add(g group, s plots.Shape, hint Hint) {
	low, high := min(s.X0, s.X1), max(s.X0, s.X1)
	if high < p.X.Min || low > p.X.Max || p.Groups[g].Form == plots.Arrow && (low < p.X.Min || high > p.X.Max) {
		return
	}
	s.X0, s.X1 = min(max(s.X0, p.X.Min), p.X.Max), min(max(s.X1, p.X.Min), p.X.Max)
	p.Groups[g].Shapes, p.Hints[g] = append(p.Groups[g].Shapes, s), append(p.Hints[g], hint)
}

// boxes adds a group of boxes, and behind it one for [Picture.seamless].
func (p *Picture) boxes(name string, colour palette.Colour) group {
	p.group(name, colour, plots.Area, 0)
	return p.group(name, colour, plots.Box, 0)
}

// seamless returns a group of areas as it is, and for one from [Picture.boxes] the same without gaps.
func (p *Picture) seamless(g group) group {
	if p.Groups[g].Form == plots.Box {
		return g - 1
	}
	return g
}

func (p *Picture) note(sentence string) { p.Note = strings.TrimSpace(p.Note + " " + sentence) }

// finish drops the empty groups, so that the legend lists only what is there, and that once.
func (p *Picture) finish() (*Picture, error) {
	kept := 0
	for i, g := range p.Groups {
		if len(g.Shapes) > 0 {
			if kept > 0 && p.Groups[kept-1].Name == g.Name {
				g.Name = ""
			}
			p.Groups[kept], p.Hints[kept] = g, p.Hints[i]
			kept++
		}
	}
	p.Groups, p.Hints = p.Groups[:kept], p.Hints[:kept]
	return p, nil
}

func tip(lines ...string) Hint { return Hint{Tip: lines} }
