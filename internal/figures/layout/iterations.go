package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/metrics"
	"github.com/hpcimb/hpcimb/plots"
)

// headroom leaves a line of text free above the highest value.
const headroom = 1.15

// Iterations draws the mean cost of an iteration against its number. Where single
// chunks cost far more than any mean, a strip above has the dearest of each place.
func Iterations(l *loops.Loop, w Window) (*Picture, error) {
	if len(l.Costs) == 0 {
		return nil, EmptyError{"The runtime hides which iterations each thread ran in " + LoopName(l),
			"the picture of its chunks has the time per thread; " +
				"compile it with schedule(runtime) and set OMP_SCHEDULE=dynamic to see each iteration"}
	}
	c := costs{Loop: l, step: 1}
	if l.Space != nil {
		c.step = max(1, math.Abs(float64(l.Space.Step)))
	}
	whole := c.extent(l.Costs[0].First, l.Costs[0].Last)
	for _, cost := range l.Costs {
		at := c.extent(cost.First, cost.Last)
		whole = Window{min(whole.From, at.From), max(whole.To, at.To)}
	}
	view, err := w.within(whole)
	if err != nil {
		return nil, EmptyError{"The loop has no such iterations", "show all of them"}
	}
	name := "iteration"
	if l.Bounds == loops.NormalisedBounds {
		name = "iteration, counted from 0"
	}
	p := newPicture("Cost by iteration: "+LoopName(l), aboutLoop(l), plots.Axis{Name: name}, view, whole,
		plots.Axis{Name: "time per iteration", Unit: "s"})
	c.drawPeaks(p, c.drawMeans(p))
	if uint64(l.ChunkCount) < l.Iterations {
		p.note("A chunk's time is spread evenly over its iterations.")
	}
	return p.finish()
}

type costs struct {
	*loops.Loop
	step float64
}

// extent centres each iteration on its number.
func (c costs) extent(first, last int64) Window {
	return Window{float64(min(first, last)) - c.step/2, float64(max(first, last)) + c.step/2}
}

// drawMeans returns the median of those in view.
func (c costs) drawMeans(p *Picture) float64 {
	const mostApart = 100
	form, means := plots.Area, []float64{}
	if len(c.Costs) <= mostApart {
		form = plots.Box
	}
	g := p.group("mean over all instances", palette.Activity(cct.Work), form, 0)
	for _, cost := range c.Costs {
		if at := c.extent(cost.First, cost.Last); at.To > p.X.Min && at.From < p.X.Max {
			means = append(means, cost.IterationSeconds)
			p.add(g, plots.Shape{X0: at.From, X1: at.To, Y1: cost.IterationSeconds},
				tip(iterations(cost.First, cost.Last), seconds(cost.IterationSeconds)+" an iteration",
					seconds(cost.Seconds)+" in all"))
		}
	}
	if len(means) == 0 {
		means = []float64{0}
	}
	p.Y[0].Max = max(headroom*slices.Max(means), 1e-9)
	_, usual := metrics.Middles(means)
	return usual
}

func perIteration(c loops.Chunk) float64 { return c.Seconds / float64(max(c.Iterations, 1)) }

// peak is the chunk with the dearest iterations in some columns.
type peak struct {
	Window
	chunk loops.Chunk
}

// peaks returns them from left to right.
func (c costs) peaks(view Window) (peaks []peak) {
	column := view.length() / mostColumns
	dearest := make([]*loops.Chunk, mostColumns)
	for _, chunks := range [][]loops.Chunk{c.Slowest, c.Chunks} {
		for i, chunk := range chunks {
			at := c.extent(chunk.First, chunk.Last)
			if at.To <= view.From || at.From >= view.To {
				continue
			}
			first := min(max(0, math.Round((at.From-view.From)/column)), mostColumns-1)
			for j := int(first); j < int(min(max(math.Round((at.To-view.From)/column), first+1), mostColumns)); j++ {
				if dearest[j] == nil || perIteration(chunk) > perIteration(*dearest[j]) {
					dearest[j] = &chunks[i]
				}
			}
		}
	}
	for j, chunk := range dearest {
		at := Window{view.From + float64(j)*column, view.From + float64(j+1)*column}
		if j > 0 && chunk != nil && dearest[j-1] == chunk {
			peaks[len(peaks)-1].To = at.To
		} else if chunk != nil {
			peaks = append(peaks, peak{at, *chunk})
		}
	}
	return peaks
}

// drawPeaks names the chunks that stand out, which a mean over neighbours and instances would hide.
func (c costs) drawPeaks(p *Picture, median float64) {
	peaks := c.peaks(p.view())
	slices.SortStableFunc(peaks, func(a, b peak) int {
		return cmp.Compare(perIteration(b.chunk), perIteration(a.chunk))
	})
	if len(peaks) == 0 || perIteration(peaks[0].chunk) <= standsOut*median {
		return
	}
	panel, top := 0, headroom*perIteration(peaks[0].chunk)
	if top > 1.5*p.Y[0].Max {
		panel, p.Y = 1, append(p.Y, plots.Axis{Name: "dearest chunk", Unit: "s"})
		g := p.group("the dearest chunk there, per iteration", deep, plots.Area, panel)
		for _, k := range peaks {
			_, hint := describeChunk(c.Loop, k.chunk)
			p.add(g, plots.Shape{X0: k.From, X1: k.To, Y1: perIteration(k.chunk)}, hint)
		}
	}
	p.Y[panel].Max = max(p.Y[panel].Max, top)
	marks, names := p.group("the dearest iterations", palette.Outlier, plots.Mark, panel), []string{}
	for i, k := range peaks[:min(len(peaks), mostMarks)] {
		cost := perIteration(k.chunk)
		if cost <= standsOut*median || slices.ContainsFunc(peaks[:i], func(o peak) bool { return o.chunk == k.chunk }) {
			continue
		}
		label, hint := describeChunk(c.Loop, k.chunk)
		middle := (k.From + k.To) / 2
		p.add(marks, plots.Shape{X0: middle, X1: middle, Y0: cost, Y1: cost, Label: label}, hint)
		names = append(names, fmt.Sprintf("%s (%s)", label, seconds(cost)))
	}
	p.note(fmt.Sprintf("The median is %s an iteration. Dearest in one instance: %s.", seconds(median),
		strings.Join(names, ", ")))
}
