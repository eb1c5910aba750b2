package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

// The task graph has too many tasks for a row each, so a row is a part: some tasks
// of one site, with their descendants. A part unfolds in two ways. It is opened,
// which gives its children rows of their own, by site; or it is cut into runs of its
// tasks. Its name is the steps that lead to it, as in "s-1/s0/r8-16", so that a page
// can ask for any part without the server keeping state.

const (
	// mostRows each have room for a name.
	mostRows = 26
	// mostCuts is how many runs a part is cut into.
	mostCuts = 12
	// fewTasks get a row each rather than being opened together.
	fewTasks = 4
	// negligible is how many times less work than the rest leaves the other threads without a row.
	negligible = 100
	// idle is the site of the implicit tasks that create none.
	idle = tasks.None - 1
)

// part is a row of the graph.
type part struct {
	name    string
	site    int
	members []int // tasks, in order of start
	opened  bool  // its descendants have other rows
	work    time.Duration
}

// taskTree is the tasks of a graph as a tree.
type taskTree struct {
	*tasks.Graph
	roots    []int
	children [][]int
	work     []time.Duration // with the descendants
}

func newTaskTree(g *tasks.Graph) *taskTree {
	f := &taskTree{Graph: g, children: make([][]int, len(g.Tasks)), work: make([]time.Duration, len(g.Tasks))}
	for _, n := range g.Nodes {
		if n.Task != tasks.None {
			f.work[n.Task] += n.Work
		}
	}
	for i, t := range slices.Backward(g.Tasks) {
		if t.Parent == tasks.None {
			f.roots = append(f.roots, i)
		} else {
			f.children[t.Parent], f.work[t.Parent] = append(f.children[t.Parent], i), f.work[t.Parent]+f.work[i]
		}
	}
	return f
}

func (f *taskTree) byStart(a, b int) int {
	return cmp.Or(cmp.Compare(f.Nodes[f.Tasks[a].First].Start, f.Nodes[f.Tasks[b].First].Start), a-b)
}

func (f *taskTree) part(parent, step string, site int, members []int) part {
	p := part{name: strings.TrimPrefix(parent+"/"+step, "/"), site: site, members: members}
	for _, task := range members {
		p.work += f.work[task]
	}
	return p
}

// below returns the children of a part by site, in order of start. The part without a name is the whole graph.
func (f *taskTree) below(p part) (parts []part) {
	sites := map[int][]int{}
	add := func(members []int) {
		for _, task := range members {
			site := f.Tasks[task].Site
			if site == tasks.None && len(f.children[task]) == 0 {
				site = idle
			}
			sites[site] = append(sites[site], task)
		}
	}
	if p.name == "" {
		add(f.roots)
	}
	for _, task := range p.members {
		add(f.children[task])
	}
	for _, site := range slices.Sorted(maps.Keys(sites)) {
		slices.SortFunc(sites[site], f.byStart)
		parts = append(parts, f.part(p.name, "s"+strconv.Itoa(site), site, sites[site]))
	}
	slices.SortStableFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(min(b.site, tasks.None), min(a.site, tasks.None)),
			f.byStart(a.members[0], b.members[0]))
	})
	return parts
}

// cut returns at most so many runs of a part's tasks.
func (f *taskTree) cut(p part, runs int) (parts []part) {
	size := (len(p.members) + runs - 1) / runs
	for from := 0; from < len(p.members); from += size {
		to := min(from+size, len(p.members))
		parts = append(parts, f.part(p.name, fmt.Sprintf("r%d-%d", from, to), p.site, p.members[from:to]))
	}
	return parts
}

// find follows the steps of a name.
func (f *taskTree) find(name string) (p part, ok bool) {
	for step := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		var from, to int
		if n, _ := fmt.Sscanf(step, "r%d-%d", &from, &to); n == 2 && 0 <= from && from < to && to <= len(p.members) {
			p = f.part(p.name, step, p.site, p.members[from:to])
			continue
		}
		parts := f.below(p)
		i := slices.IndexFunc(parts, func(q part) bool { return step == "s"+strconv.Itoa(q.site) })
		if i < 0 {
			return p, false
		}
		p = parts[i]
	}
	return p, true
}

func (f *taskTree) hasChildren(p part) bool {
	return slices.ContainsFunc(p.members, func(task int) bool { return len(f.children[task]) > 0 })
}

// expands reports whether a row has more to show on its own.
func (f *taskTree) expands(p part) bool { return len(p.members) > 1 || !p.opened && f.hasChildren(p) }

func (f *taskTree) open(p part) []part {
	p.opened = true
	return append([]part{p}, f.below(p)...)
}

// unfold returns the rows that may replace a part, or nil if they need more than the room.
func (f *taskTree) unfold(p part, room int) []part {
	parent, n := f.hasChildren(p), len(p.members)
	switch {
	case p.site == idle:
	case n > 1 && n <= room && (n <= fewTasks || !parent):
		return f.cut(p, n)
	case parent:
		if parts := f.open(p); len(parts) <= room {
			return parts
		}
	}
	return nil
}

// rowsFor returns the rows of a picture of a part.
func (f *taskTree) rowsFor(p part) (rows []part) {
	switch n := len(p.members); {
	case p.name == "":
		rows = f.below(p)
		if last := len(rows) - 1; last > 0 && rows[last].site == idle && rows[last].work < rows[0].work/negligible {
			rows = rows[:last]
		}
	case n == 1:
		rows = f.open(p)
	case n <= mostRows && !f.hasChildren(p):
		rows = f.cut(p, n)
	default:
		rows = f.cut(p, mostCuts)
	}
	rows = f.unfoldAll(rows)
	if len(rows) >= fewTasks {
		return rows
	}
	// A flat graph would leave the page nearly empty.
	for i, r := range slices.Backward(rows) {
		if r.site >= 0 && !r.opened && len(r.members) > mostCuts && len(rows)+mostCuts <= mostRows {
			rows = slices.Replace(rows, i, i+1, f.cut(r, mostCuts)...)
		}
	}
	return rows
}

// unfoldAll takes the rows with the most work first, while there is room.
func (f *taskTree) unfoldAll(rows []part) []part {
	done := map[string]bool{}
	for {
		next := -1
		for i, r := range rows {
			if !r.opened && !done[r.name] && (next < 0 || r.work > rows[next].work) {
				next = i
			}
		}
		if next < 0 {
			return rows
		}
		done[rows[next].name] = true
		if parts := f.unfold(rows[next], mostRows-len(rows)+1); parts != nil {
			rows = slices.Replace(rows, next, next+1, parts...)
		}
	}
}

// rowsOf returns the row of each task, or None.
func (f *taskTree) rowsOf(rows []part) []int {
	of := slices.Repeat([]int{tasks.None}, len(f.Tasks))
	for row, p := range rows {
		for _, task := range p.members {
			of[task] = row
		}
	}
	for i, t := range f.Tasks {
		if of[i] == tasks.None && t.Parent != tasks.None {
			of[i] = of[t.Parent]
		}
	}
	return of
}

// linked returns a row for each site of the tasks that have a dependence to or from
// some rows, if they are few. Such a row has no name, and does not expand.
func (f *taskTree) linked(rows []part) (parts []part) {
	of, sites, count := f.rowsOf(rows), map[int][]int{}, 0
	for _, e := range f.Edges {
		inside, outside := f.Nodes[e.From].Task, f.Nodes[e.To].Task
		if e.Kind != tasks.Dependence || inside == tasks.None || outside == tasks.None ||
			(of[inside] == tasks.None) == (of[outside] == tasks.None) {
			continue
		}
		if of[inside] == tasks.None {
			outside = inside
		}
		count++
		if count > 2*mostArrows {
			return nil
		}
		sites[f.Tasks[outside].Site] = append(sites[f.Tasks[outside].Site], outside)
	}
	for _, site := range slices.Sorted(maps.Keys(sites)) {
		parts = append(parts, part{site: site, members: sites[site], opened: true})
	}
	return parts[:min(len(parts), fewTasks)]
}
