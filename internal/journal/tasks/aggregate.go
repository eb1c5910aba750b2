package tasks

import (
	"cmp"
	"maps"
	"slices"
)

// Branch stands for the tasks that were created through the same sites. Recursion
// is merged into its first level, and a contracted subtree counts for its root.
type Branch struct {
	Site     string   `json:"site"`
	Tasks    int64    `json:"tasks"`
	Work     float64  `json:"work_seconds"` // without Children
	Children []Branch `json:"children,omitempty"`
}

// Link stands for the edges of one kind between the tasks of two sites.
type Link struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Kind  string `json:"kind"`
	Edges int    `json:"edges"`
}

type branch struct {
	Branch
	site     int
	parent   *branch
	children []*branch
}

func (b *branch) child(site int) *branch {
	for above := b; above != nil; above = above.parent {
		if above.site == site {
			return above
		}
	}
	i := slices.IndexFunc(b.children, func(c *branch) bool { return c.site == site })
	if i < 0 {
		i, b.children = len(b.children), append(b.children, &branch{site: site, parent: b})
	}
	return b.children[i]
}

func (b *branch) finish(g *Graph) Branch {
	b.Site = g.siteName(b.site)
	for _, c := range b.children {
		b.Children = append(b.Children, c.finish(g))
	}
	slices.SortStableFunc(b.Children, func(x, y Branch) int { return cmp.Compare(y.Work, x.Work) })
	return b.Branch
}

// taskTree returns the regions' own code, with all tasks below it, and then what was folded.
func (g *Graph) taskTree() []Branch {
	root, folded := &branch{site: None}, Branch{Site: "(folded)"}
	of := make([]*branch, len(g.Tasks))
	for i, t := range g.Tasks {
		if t.Parent == None {
			of[i] = root.child(t.Site)
		} else {
			of[i] = of[t.Parent].child(t.Site)
		}
	}
	for _, n := range g.Nodes {
		b := &folded
		if n.Task != None {
			b = &of[n.Task].Branch
		}
		b.Tasks, b.Work = b.Tasks+n.Tasks, b.Work+n.Work.Seconds()
	}
	if folded.Work > 0 {
		return []Branch{root.finish(g), folded}
	}
	return []Branch{root.finish(g)}
}

func (g *Graph) links() []Link {
	counts := map[[3]int]int{}
	source := map[int]int{} // for a join of dependences, a site that leads to it
	for _, e := range g.Edges {
		from, to := g.Nodes[e.From].Site, g.Nodes[e.To].Site
		if site, joined := source[e.From]; joined {
			from = site
		}
		if e.Kind == Dependence && g.Nodes[e.To].Kind == Join {
			source[e.To] = from
		} else if e.Kind != Continue && (from != None || to != None) {
			counts[[3]int{int(e.Kind), from, to}]++
		}
	}
	links := []Link{}
	for _, key := range slices.SortedFunc(maps.Keys(counts), func(a, b [3]int) int {
		return slices.Compare(a[:], b[:])
	}) {
		links = append(links, Link{g.siteName(key[1]), g.siteName(key[2]), EdgeKind(key[0]).String(), counts[key]})
	}
	return links
}
