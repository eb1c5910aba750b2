package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/internal/figures/palette"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/plots"
)

// mostArrows can be followed by eye.
const mostArrows = 80

// Steals draws the steal tree on a lane for each thread. An arrow leads from the
// victim to the thief, and what a thread runs has the colour of its depth in the tree.
func Steals(g *tasks.Graph, w Window) (*Picture, error) {
	whole := during(g)
	view, err := w.within(whole)
	if err != nil {
		return nil, err
	}
	t := stealTree{g, g.Steals()}
	p := newPicture("The steal tree", aboutTasks(g)+"; "+textfmt.Count(len(t.steals), "steal"), taskTime, view, whole,
		plots.Axis{Name: "thread", Rows: threadNames(g.Threads)})
	lowered := t.drawLanes(p)
	t.drawArrows(p)
	if g.Runtime == "libgomp" {
		p.note("In libgomp, a steal is any task run away from its creator.")
	}
	if lowered {
		p.note("Lower bars are partly idle.")
	}
	return p.finish()
}

type stealTree struct {
	*tasks.Graph
	steals []tasks.Steal
}

// owners returns the steal that each node belongs to, or None.
func (t stealTree) owners() []int {
	owners := slices.Repeat([]int{tasks.None}, len(t.Nodes))
	for i, s := range t.steals {
		owners[s.Node] = i
	}
	for _, e := range t.Edges {
		if (e.Kind == tasks.Create || e.Kind == tasks.Continue) && owners[e.To] == tasks.None &&
			t.Nodes[e.To].Worker != tasks.None {
			owners[e.To] = owners[e.From]
		}
	}
	return owners
}

func (t stealTree) drawLanes(p *Picture) (lowered bool) {
	colours := palette.Distinct()
	depths := []group{p.group("not stolen", palette.Rest, plots.Area, 0), p.group("stolen", colours[1], plots.Area, 0),
		p.group("stolen from a thief", colours[3], plots.Area, 0),
		p.group("stolen further on", colours[5], plots.Area, 0)}
	folded := p.group("kept only as totals", neutral, plots.Area, 0)
	owners, lanes := t.owners(), make([][]span, len(t.Threads))
	for i, n := range t.Nodes {
		if n.Worker == tasks.None {
			continue
		}
		depth := 0
		for s := owners[i]; s != tasks.None && depth < len(depths)-1; s = t.steals[s].Parent {
			depth++
		}
		s := spanOf(n, depths[depth], i)
		if n.Kind == tasks.Folded {
			s.group = folded
		}
		lanes[n.Worker] = append(lanes[n.Worker], s)
	}
	for lane, spans := range lanes {
		r := row{top: float64(lane) + 0.25, bottom: float64(lane) + 0.75,
			describe: func(i int) (string, Hint) {
				hint := describeNode(t.Graph, i)
				if owners[i] != tasks.None {
					hint.Tip = append(hint.Tip, "part of what "+t.describe(t.steals[owners[i]]))
				}
				return "", hint
			},
			gathered: func(count int, w Window, most group) (group, Hint) {
				return most, tip(textfmt.Count(count, "short piece")+" of tasks",
					fmt.Sprintf("thread %d, %s", t.Threads[lane], instants(w)))
			}}
		if len(lanes) > mostRows {
			r.top, r.bottom = float64(lane)+0.12, float64(lane)+0.88
		}
		lowered = p.drawRow(r, spans, p.columnFor(len(lanes))) || lowered
	}
	return lowered
}

func (t stealTree) describe(s tasks.Steal) string {
	return fmt.Sprintf("thread %d took from thread %d: %s of work in %s", t.Threads[s.Thief], t.Threads[s.Victim],
		seconds(s.Work.Seconds()), textfmt.Count(int(s.Tasks), "task"))
}

// drawArrows keeps, of too many steals, the one in each slot of time that moved the most work.
func (t stealTree) drawArrows(p *Picture) {
	seen := slices.DeleteFunc(slices.Clone(t.steals), func(s tasks.Steal) bool {
		return s.Time.Seconds() < p.X.Min || s.Time.Seconds() > p.X.Max
	})
	slices.SortStableFunc(seen, func(a, b tasks.Steal) int { return cmp.Compare(b.Work, a.Work) })
	arrows := p.group("from victim to thief", palette.Outlier, plots.Arrow, 0)
	taken := map[int]bool{}
	for _, s := range seen {
		slot := min(int(mostArrows*(s.Time.Seconds()-p.X.Min)/p.view().length()), mostArrows-1)
		if len(seen) > mostArrows && taken[slot] {
			continue
		}
		taken[slot] = true
		edge := 0.25
		if s.Thief < s.Victim {
			edge = 0.75
		}
		p.add(arrows, plots.Shape{X0: s.Time.Seconds(), X1: s.Time.Seconds(), Y0: float64(s.Victim) + 1 - edge,
			Y1: float64(s.Thief) + edge},
			tip(sitePlace(t.Graph, s.Site), t.describe(s)))
	}
	if len(seen) > mostArrows {
		p.note(fmt.Sprintf("Arrows show %d of %s: the largest of each moment.", len(taken),
			textfmt.Count(len(seen), "steal")))
	}
	if len(seen) > 0 {
		p.note("The largest is what " + t.describe(seen[0]) + ".")
	}
}

// spanOf lowers only a folded node: the gaps in a subtree are the runtime's, and no idleness.
func spanOf(n tasks.Node, g group, id int) span {
	s := span{Window{n.Start.Seconds(), n.End.Seconds()}, g, 1, id}
	if n.Kind == tasks.Folded && n.End > n.Start {
		s.busy = float64(n.Work) / float64(n.End-n.Start)
	}
	return s
}

func describeNode(g *tasks.Graph, i int) Hint {
	n := g.Nodes[i]
	title := sitePlace(g, n.Site)
	work := fmt.Sprintf("%s of work on thread %d", seconds(n.Work.Seconds()), g.Threads[n.Worker])
	if n.Kind == tasks.Folded {
		title = "kept only as totals"
	}
	if n.Tasks > 1 {
		work += ", in " + textfmt.Count(int(n.Tasks), "task") + " that were recorded as one"
	}
	return tip(title, work, instants(Window{n.Start.Seconds(), n.End.Seconds()}))
}
