package layout

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// The heights within a row of the graph.
const boxTop, boxMiddle, boxBottom, pathLevel = 0.14, 0.44, 0.74, 0.86

// Graph draws the task graph against time: a row for each task below its creator's,
// or for many tasks where there is no room. With the Open of a [Hint] it draws that
// part alone, in more detail.
func Graph(g *tasks.Graph, open string, w Window) (*Picture, error) {
	f := newTaskTree(g)
	chosen, ok := f.find(open)
	if !ok || len(g.Tasks) == 0 {
		return nil, EmptyError{"The task graph has no such part", "start again from the whole graph"}
	}
	d := graph{taskTree: f, rows: f.rowsFor(chosen)}
	d.rows = append(d.rows, f.linked(d.rows)...)
	whole := d.sortNodes()
	if chosen.name == "" {
		whole = during(g)
	}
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
	d.drawBarriers(d.drawFolded())
	d.drawRows()
	d.drawEdges()
	d.drawPath(critical)
	return d.finish()
}

type graph struct {
	*taskTree
	*Picture
	rows    []part
	nodes   [][]int // of each row
	rowOf   []int   // of each node, or None
	extent  []Window
	counted bool // some row stands for several tasks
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
	groups, order := map[int]group{tasks.None: d.boxes("outside tasks", palette.Rest)}, make([]int, len(d.Sites))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(d.Sites[b].Work, d.Sites[a].Work) })
	for i, site := range order {
		switch {
		case i < len(colours):
			groups[site] = d.boxes(sitePlace(d.Graph, site), colours[i])
		case i == len(colours):
			groups[site] = d.boxes("other tasks", pale)
		default:
			groups[site] = groups[order[len(colours)]]
		}
	}
	return groups
}

// drawFolded shades the time in which tasks were kept only as totals, and returns its start.
func (d *graph) drawFolded() float64 {
	w := Window{math.Inf(1), math.Inf(-1)}
	for _, n := range d.Nodes {
		if n.Kind == tasks.Folded {
			w = Window{min(w.From, n.Start.Seconds()), max(w.To, n.End.Seconds())}
		}
	}
	if w.length() > 0 {
		d.add(d.group("tasks kept only as totals", palette.Activity(cct.Startup), plots.Area, 0),
			plots.Shape{X0: w.From, X1: w.To, Y1: float64(len(d.rows))}, Hint{})
	}
	return w.From
}

func (d *graph) drawRows() {
	lives := d.group("", palette.Rest, plots.Area, 0)
	groups := d.siteGroups()
	for i := range d.rows {
		y, hint := float64(i), d.nameRow(i)
		r := row{top: y + boxTop, bottom: y + boxBottom,
			describe: func(node int) (string, Hint) {
				return "", Hint{append(describeNode(d.Graph, node).Tip, hint.Tip...), hint.Open}
			},
			gathered: func(count int, w Window, most group) (group, Hint) {
				return most, Hint{append([]string{textfmt.Count(count, "piece") + " of tasks", instants(w)},
					hint.Tip...), hint.Open}
			}}
		spans, workers := []span{}, map[int]bool{}
		for _, node := range d.nodes[i] {
			n := d.Nodes[node]
			spans, workers[n.Worker] = append(spans, spanOf(n, groups[n.Site], node)), true
		}
		life := y + boxMiddle
		if hint.Open != "" && len(workers) > 1 {
			life = y + boxBottom
			r.gathered = func(_ int, w Window, most group) (group, Hint) {
				return most, Hint{append(slices.Clip(hint.Tip), instants(w)), hint.Open}
			}
			d.drawProfile(r, spans, len(workers))
		} else {
			d.drawRow(r, spans, d.columnFor(1))
		}
		thickness := 0.002 * float64(max(len(d.rows), 2*fewTasks))
		d.add(lives, plots.Shape{X0: d.extent[i].From, X1: d.extent[i].To, Y0: life - thickness, Y1: life}, hint)
	}
	d.note("A row is a task, below its creator.")
	if d.counted {
		d.note("A row with a count holds so many; lower bars mean that fewer threads run them.")
	}
}

// nameRow puts a row's name on the axis, and returns what all its shapes say.
func (d *graph) nameRow(row int) (hint Hint) {
	p, count := d.rows[row], 0
	for _, node := range d.nodes[row] {
		count += int(d.Nodes[node].Tasks)
	}
	d.Y[0].Rows[row] = d.siteName(p)
	if count > 1 {
		d.counted = true
		d.Y[0].Rows[row] += " (" + textfmt.Decimal(float64(count), 0) + ")"
	}
	switch {
	case p.name == "":
		d.Y[0].Rows[row] = "linked: " + d.Y[0].Rows[row]
		hint = tip("this row: tasks with a dependence to or from this part")
	case count == 0:
		hint = tip("this row: code outside tasks")
	case !p.opened && d.hasChildren(p):
		hint = tip(fmt.Sprintf("this row: %s and all below, %s", d.siteName(p), textfmt.Count(count, "task")))
	default:
		hint = tip(fmt.Sprintf("this row: %s from %s", textfmt.Count(count, "task"), d.siteName(p)))
	}
	if d.expands(p) {
		hint.Open = p.name
	}
	return hint
}
