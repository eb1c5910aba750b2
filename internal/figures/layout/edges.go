package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// drawEdges draws those between rows. Of too many, each pair of rows keeps a few.
func (d *graph) drawEdges() {
	groups := map[tasks.EdgeKind]group{
		tasks.Create:     d.group("creates", neutral, plots.Arrow, 0),
		tasks.Wait:       d.group("waited for", deep, plots.Arrow, 0),
		tasks.Dependence: d.group("dependence", palette.Activity(cct.Communication), plots.Arrow, 0),
	}
	pairs, total := map[[3]int]int{}, 0
	var bundles [][]tasks.Edge
	for _, e := range d.Edges {
		from, to := d.rowOf[e.From], d.rowOf[e.To]
		if from == tasks.None || to == tasks.None || from == to || e.Kind == tasks.Continue ||
			d.Nodes[e.From].End.Seconds() < d.X.Min || d.Nodes[e.To].Start.Seconds() > d.X.Max {
			continue
		}
		key := [3]int{from, to, int(e.Kind)}
		if _, ok := pairs[key]; !ok {
			pairs[key], bundles = len(bundles), append(bundles, nil)
		}
		bundles[pairs[key]], total = append(bundles[pairs[key]], e), total+1
	}
	drawn := 0
	for _, bundle := range bundles {
		if total > mostArrows || len(bundle) > fewTasks {
			bundle = d.thin(bundle, min(fewTasks, max(1, mostArrows/2/len(bundles))))
		}
		for _, e := range bundle {
			d.drawEdge(groups[e.Kind], e)
		}
		drawn += len(bundle)
	}
	if drawn < total {
		d.note(fmt.Sprintf("Arrows show %d of the %s between rows.", drawn, textfmt.Count(total, "edge")))
	}
}

// thin keeps the first creation, the last wait, or some dependences spread over time.
func (d *graph) thin(bundle []tasks.Edge, most int) (kept []tasks.Edge) {
	switch bundle[0].Kind {
	case tasks.Create:
		return []tasks.Edge{slices.MinFunc(bundle, func(a, b tasks.Edge) int {
			return cmp.Compare(d.Nodes[a.To].Start, d.Nodes[b.To].Start)
		})}
	case tasks.Wait:
		return []tasks.Edge{slices.MaxFunc(bundle, func(a, b tasks.Edge) int {
			return cmp.Compare(d.Nodes[a.From].End, d.Nodes[b.From].End)
		})}
	}
	n := min(most, len(bundle))
	for i := range n {
		kept = append(kept, bundle[i*len(bundle)/n])
	}
	return kept
}

// drawEdge goes round a corner where a row is empty, since slanting lines would cross the tasks.
func (d *graph) drawEdge(g group, e tasks.Edge) {
	from, to := d.Nodes[e.From], d.Nodes[e.To]
	s := plots.Shape{X0: min(from.End, to.Start).Seconds(), X1: to.Start.Seconds(),
		Y0: float64(d.rowOf[e.From]) + boxBottom, Y1: float64(d.rowOf[e.To]) + boxTop}
	if d.rowOf[e.To] < d.rowOf[e.From] {
		s.Y0, s.Y1 = s.Y0-boxBottom+boxTop, s.Y1-boxTop+boxBottom
	}
	lead := s
	switch late := s.X1-s.X0 > 3*d.columnFor(1); {
	case late && e.Kind == tasks.Create && d.extent[d.rowOf[e.To]].From == s.X1:
		lead.X1, lead.Y1 = s.X0, float64(d.rowOf[e.To])+boxMiddle
		s.Y0, s.Y1 = lead.Y1, lead.Y1
		d.add(g, lead, Hint{})
	case late && e.Kind != tasks.Create && d.extent[d.rowOf[e.From]].To == s.X0:
		lead.Y0 = float64(d.rowOf[e.From]) + boxMiddle
		lead.Y1, s.X0, s.Y0 = lead.Y0, s.X1, lead.Y0
		d.add(g, lead, Hint{})
	}
	d.add(g, s, tip(e.Kind.String(), "from "+sitePlace(d.Graph, from.Site), "to "+sitePlace(d.Graph, to.Site)))
}

// drawPath underlines the nodes of the critical path.
func (d *graph) drawPath(nodes []int) {
	g := d.group("critical path", palette.Outlier, plots.Line, 0)
	legs, gap := make([][]Window, len(d.rows)), d.view().length()/mostColumns
	for _, node := range nodes {
		row, at := d.rowOf[node], Window{d.Nodes[node].Start.Seconds(), d.Nodes[node].End.Seconds()}
		switch {
		case row == tasks.None:
		case len(legs[row]) > 0 && at.From-legs[row][len(legs[row])-1].To < gap:
			legs[row][len(legs[row])-1].To = at.To
		default:
			legs[row] = append(legs[row], at)
		}
	}
	for row, legs := range legs {
		for _, leg := range legs {
			d.add(g, plots.Shape{X0: leg.From, X1: max(leg.To, leg.From+gap/2), Y0: float64(row) + pathLevel,
				Y1: float64(row) + pathLevel}, Hint{})
		}
	}
}

// drawBarriers stands for the edges to and from them, unless they would fill the picture.
// Where folding begins there is a join that is no barrier.
func (d *graph) drawBarriers(until float64) {
	g := d.group("barrier or region's edge", palette.Activity(cct.Waiting), plots.Line, 0)
	var times []float64
	for _, n := range d.Nodes {
		if at := n.End.Seconds(); n.Kind == tasks.Join && at > d.X.Min && at < min(d.X.Max, until) {
			times = append(times, at)
		}
	}
	if len(times) > mostArrows/2 {
		return
	}
	for _, at := range times {
		d.add(g, plots.Shape{X0: at, X1: at, Y1: float64(len(d.rows))}, Hint{})
	}
}
