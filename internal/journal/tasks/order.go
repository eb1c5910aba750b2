package tasks

import (
	"cmp"
	"slices"
)

// sort renumbers the nodes by their start, except that predecessors come first: two
// processors' clocks can differ by more than the gap between them. It reports whether
// there was no cycle; if there was, the edges that closed it are gone.
func (g *Graph) sort() (acyclic bool) {
	order := g.forwardOrder()
	place, nodes := make([]int, len(order)), make([]Node, len(order))
	for to, from := range order {
		place[from], nodes[to] = to, g.Nodes[from]
	}
	for i, t := range g.Tasks {
		g.Tasks[i].First, g.Tasks[i].Last = min(place[t.First], place[t.Last]), max(place[t.First], place[t.Last])
	}
	for i, e := range g.Edges {
		g.Edges[i] = Edge{place[e.From], place[e.To], e.Kind}
	}
	count := len(g.Edges)
	g.Nodes, g.Edges = nodes, slices.DeleteFunc(g.Edges, func(e Edge) bool { return e.From >= e.To })
	g.sortEdges()
	return len(g.Edges) == count
}

// sortEdges sorts by To, keeping the order otherwise, and returns where each node's edges start.
func (g *Graph) sortEdges() (starts []int) {
	starts = make([]int, len(g.Nodes)+1)
	for _, e := range g.Edges {
		starts[e.To]++
	}
	for i := range g.Nodes {
		starts[i+1] += starts[i]
	}
	sorted := make([]Edge, len(g.Edges))
	for _, e := range slices.Backward(g.Edges) {
		starts[e.To]--
		sorted[starts[e.To]] = e
	}
	g.Edges = sorted
	return starts
}

func (g *Graph) forwardOrder() []int {
	starts := g.sortEdges()
	next, byTime := slices.Clone(starts), make([]int, len(g.Nodes))
	for i := range byTime {
		byTime[i] = i
	}
	slices.SortFunc(byTime, func(a, b int) int { return cmp.Or(cmp.Compare(g.Nodes[a].Start, g.Nodes[b].Start), a-b) })
	order, seen := make([]int, 0, len(g.Nodes)), make([]bool, len(g.Nodes))
	var stack []int
	visit := func(node int) {
		if !seen[node] {
			seen[node], stack = true, append(stack, node)
		}
	}
	for _, root := range byTime {
		for visit(root); len(stack) > 0; {
			if top := stack[len(stack)-1]; next[top] < starts[top+1] {
				next[top]++
				visit(g.Edges[next[top]-1].From)
			} else {
				order, stack = append(order, top), stack[:len(stack)-1]
			}
		}
	}
	return order
}
