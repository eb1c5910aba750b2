package plots

import (
	"cmp"
	"fmt"
	"io"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Stack is a quantity on each worker, in parts.
type Stack struct {
	Title, Subtitle string
	Metric, Unit    string       // as in a [Series]
	Workers         []cct.Worker // as in a [Series]
	// Layers are 1 to 12 parts, from the bottom up. Each has a value for each worker,
	// which is not negative. The first is the one that workers are compared by.
	Layers []Layer
}

// Bars writes a plot with a stacked bar for each worker. It gives each layer's share
// of the total, and names the workers that have most of the first. Beyond 128 workers
// a bar covers several, and shows the most unusual of them.
func Bars(w io.Writer, format string, s Stack) error {
	if err := cmp.Or(validateWorkers(s.Workers), validateLayers(s.Layers, len(s.Workers), stackable)); err != nil {
		return fmt.Errorf("cannot plot the stack: %w", err)
	}
	return render(w, format, bars{Stack: s})
}

type bars struct {
	usualPage
	Stack
}

func (b bars) draw(c draw.Canvas) {
	tops := pileUp(b.Layers)
	x, y := newWorkerAxis(b.Workers), newValueAxis(b.Unit, tops[len(tops)-1])
	first := newSpread(Series{Metric: b.Layers[0].Name, Unit: b.Unit, Workers: b.Workers, Values: b.Layers[0].Values})
	bins := binWorkers(len(b.Workers), len(b.Layers), func(w, i int) float64 {
		return b.Layers[i].Values[w]
	}, first.heaviest)
	legend, outliers := swatches(b.Layers), first.outliers()
	for i, total := 0, floats.Sum(tops[len(tops)-1]); i < len(legend) && total > 0; i++ {
		legend[i].text += " " + textfmt.Percent(floats.Sum(b.Layers[i].Values)/total)
	}
	if len(first.heaviest) > 0 {
		legend = append(legend, diamondEntry(fmt.Sprintf("most %s: %s (%s; the mean is %s)",
			layerName(b.Layers[0]), nameOf(b.Workers, first.heaviest), y.quantity(first.max), y.quantity(first.mean))))
	}
	c = drawHeading(c, b.Title, b.Subtitle, legend, outliers,
		binNote("bar", bins, b.Workers, "the most unusual of them"))
	f := drawAxes(c, x.axis(), y.vertical(b.Metric))
	f.drawGrid(y)
	slot := 1.0
	if x.hybrid() {
		slot = threadSpread / float64(x.threads)
	}
	sides := func(of bin) (left, right vg.Length) {
		left, right = f.x(x.position(b.Workers[of.first])-slot/2), f.x(x.position(b.Workers[of.last])+slot/2)
		const widest = 80 // a wider bar would read as a background
		gap := max((right-left)/14, (right-left-widest)/2)
		return left + gap, right - gap
	}
	for i := range b.Layers {
		var path vg.Path
		for _, bin := range bins {
			left, right := sides(bin)
			if top, v := tops[i][bin.shown], b.Layers[i].Values[bin.shown]; v > 0 {
				path = append(path, vg.Rectangle{Min: vg.Point{X: left, Y: f.y(top - v)},
					Max: vg.Point{X: right, Y: f.y(top)}}.Path()...)
			}
		}
		f.SetColor(colourOf(b.Layers, i))
		f.Fill(path)
	}
	for _, bin := range bins {
		if left, right := sides(bin); len(first.heaviest) > 0 && first.Values[bin.shown] == first.max {
			f.DrawGlyphNoClip(diamond(keyHeight/2),
				vg.Point{X: (left + right) / 2, Y: f.y(tops[len(tops)-1][bin.shown]) + keyHeight*3/4})
		}
	}
}
