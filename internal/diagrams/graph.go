package diagrams

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/palette"
	"github.com/hpcimb/hpcimb/internal/tasks"
	"github.com/hpcimb/hpcimb/plots"
)

// The heights within a row of the graph.
const boxTop, boxBottom, pathLevel = 0.14, 0.74, 0.86

// Graph draws the task graph against time: a row for each task below its creator's,
// or for many tasks where there is no room. With the Open of a [Hint] it draws that
// part alone, in more detail.
func Graph(g *tasks.Graph, open string, w Window) (*Picture, error) {
	f := newFamily(g)
	chosen, ok := f.find(open)
	if !ok || len(g.Tasks) == 0 {
		return nil, EmptyError{"The task graph has no such part", "start again from the whole graph"}
	}
	d := graph{family: f, rows: f.outline(chosen)}
	whole := d.sortNodes()
	view, err := w.within(whole)
	if err != nil {
		return nil, err
	}
	critical, span := g.CriticalPath()
	subtitle := aboutTasks(g) + "; the critical path has " + seconds(span.Seconds()) + " of work"
	title := "The task graph"
	if chosen.name != "" {
		title = "Part of the task graph: " + d.siteName(chosen)
	}
	d.Picture = newPicture(title, subtitle, taskTime, view, whole, plots.Axis{Rows: make([]string, len(d.rows))})
	d.drawRows()
	d.drawEdges()
	d.drawPath(critical)
	if slices.ContainsFunc(g.Nodes, func(n tasks.Node) bool { return n.Kind == tasks.Folded }) {
		d.note("Tasks that were kept only as totals are missing.")
	}
	return d.finish()
}

type graph struct {
	*family
	*Picture
	rows   []part
	nodes  [][]int // of each row
	rowOf  []int   // of each node, or None
	extent []Window
}

// sortNodes gives each node its row, and returns the time of all rows.
func (d *graph) sortNodes() Window {
	none := Window{math.Inf(1), math.Inf(-1)}
	d.nodes, d.extent = make([][]int, len(d.rows)), slices.Repeat([]Window{none}, len(d.rows))
	d.rowOf = slices.Repeat([]int{tasks.None}, len(d.Nodes))
	whole, ofTask := none, d.rowsOf(d.rows)
	for i, n := range d.Nodes {
		if n.Task == tasks.None || n.Worker == tasks.None || ofTask[n.Task] == tasks.None {
			continue
		}
		row := ofTask[n.Task]
		d.rowOf[i], d.nodes[row] = row, append(d.nodes[row], i)
		for _, w := range []*Window{&d.extent[row], &whole} {
			*w = Window{min(w.From, n.Start.Seconds()), max(w.To, n.End.Seconds())}
		}
	}
	return Window{whole.From, max(whole.To, whole.From+1e-9)}
}

// siteName is short, for the axis. The legend has the function too.
func (d *graph) siteName(p part) string {
	switch {
	case p.site == idle:
		return "other threads"
	case p.site == tasks.None:
		return "region"
	case d.Sites[p.site].File == "":
		return d.Sites[p.site].Function
	}
	return fmt.Sprintf("%s:%d", path.Base(d.Sites[p.site].File), d.Sites[p.site].Line)
}

// siteGroups gives the sites with the most work a colour each.
func (d *graph) siteGroups() map[int]group {
	colours := slices.Concat([]palette.Colour{palette.Activity(cct.Work)}, palette.Distinct()[2:])
	groups, order := map[int]group{tasks.None: d.group("outside tasks", palette.Rest, plots.Box, 0)}, make([]int, len(d.Sites))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(d.Sites[b].Work, d.Sites[a].Work) })
	for i, site := range order {
		switch {
		case i < len(colours):
			groups[site] = d.group(d.SiteName(site), colours[i], plots.Box, 0)
		case i == len(colours):
			groups[site] = d.group("other tasks", pale, plots.Box, 0)
		default:
			groups[site] = groups[order[len(colours)]]
		}
	}
	return groups
}

func (d *graph) drawRows() {
	lives := d.group("", palette.Rest, plots.Area, 0)
	groups, many := d.siteGroups(), false
	for i, p := range d.rows {
		var spans []span
		var count int64
		for _, node := range d.nodes[i] {
			n := d.Nodes[node]
			spans, count = append(spans, spanOf(n, groups[n.Site], node)), count+n.Tasks
		}
		if d.Y[0].Rows[i] = d.siteName(p); count > 1 {
			d.Y[0].Rows[i], many = d.siteName(p)+" ("+human.Decimal(float64(count), 0)+")", true
		}
		open := ""
		if d.expands(p) {
			open = p.name
		}
		about := fmt.Sprintf("this row: %s of %s", human.Count(int(count), "task"), d.siteName(p))
		if !p.opened && d.hasChildren(p) {
			about = fmt.Sprintf("this row: %s and all below, %s", d.siteName(p), human.Count(int(count), "task"))
		} else if count == 0 {
			about = "this row: the regions' own code"
		}
		const middle, thickness = (boxTop + boxBottom) / 2, 0.02
		y := float64(i)
		d.add(lives, plots.Shape{X0: d.extent[i].From, X1: d.extent[i].To, Y0: y + middle - thickness, Y1: y + middle + thickness}, Hint{[]string{about}, open})
		d.drawRow(row{top: y + boxTop, bottom: y + boxBottom,
			describe: func(node int) (string, Hint) { return "", Hint{append(describeNode(d.Graph, node).Tip, about), open} },
			gathered: func(count int, w Window, most group) (group, Hint) {
				return most, Hint{[]string{human.Count(count, "short piece") + " of tasks", instants(w), about}, open}
			}}, spans, d.columnFor(len(d.Threads)))
	}
	d.note("A row is a task, below its creator and named by where it was created.")
	if many {
		d.note("A row with a number holds so many tasks.")
	}
}

// drawEdges draws those between rows. Of too many, each pair of rows keeps a few, spread over time.
func (d *graph) drawEdges() {
	groups := map[tasks.EdgeKind]group{
		tasks.Create:     d.group("creates", neutral, plots.Arrow, 0),
		tasks.Wait:       d.group("is waited for", deep, plots.Arrow, 0),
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
		n := len(bundle)
		if total > mostArrows {
			n = min(n, max(1, mostArrows/2/len(bundles)))
		}
		for i := range n {
			d.drawEdge(groups[bundle[0].Kind], bundle[i*len(bundle)/n])
		}
		drawn += n
	}
	if drawn < total {
		d.note(fmt.Sprintf("Arrows show %d of the %s between rows.", drawn, human.Count(total, "edge")))
	}
}

func (d *graph) drawEdge(g group, e tasks.Edge) {
	from, to := d.Nodes[e.From], d.Nodes[e.To]
	s := plots.Shape{X0: min(from.End, to.Start).Seconds(), X1: to.Start.Seconds(), Y0: float64(d.rowOf[e.From]) + boxBottom, Y1: float64(d.rowOf[e.To]) + boxTop}
	if d.rowOf[e.To] < d.rowOf[e.From] {
		s.Y0, s.Y1 = s.Y0-boxBottom+boxTop, s.Y1-boxTop+boxBottom
	}
	d.add(g, s, tip(e.Kind.String(), "from "+d.SiteName(from.Site), "to "+d.SiteName(to.Site)))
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
			d.add(g, plots.Shape{X0: leg.From, X1: max(leg.To, leg.From+gap/2), Y0: float64(row) + pathLevel, Y1: float64(row) + pathLevel}, Hint{})
		}
	}
}
