package loops

// Cycle is a machine loop, as other analyses of the code see it.
type Cycle struct {
	graph *Graph
	index int32
}

// CyclesAt returns the machine loops that hold an instruction, innermost first.
func (g *Graph) CyclesAt(address uint64) []Cycle {
	var all []Cycle
	if i := g.index(address); i != none {
		for c := g.blocks[g.blockOf[i]].cycle; c != none; c = g.cycles[c].parent {
			if _, hasCode := g.last(g.cycles[c].header); hasCode {
				all = append(all, Cycle{g, c})
			}
		}
	}
	return all
}

// Header returns the address at which a pass through the loop begins.
func (c Cycle) Header() uint64 {
	return c.graph.Code[c.graph.blocks[c.graph.cycles[c.index].header].first].Address
}

// Holds reports whether an instruction is in the loop, and whether it is also outside all loops within that.
func (c Cycle) Holds(address uint64) (within, own bool) {
	i := c.graph.index(address)
	if i == none {
		return false, false
	}
	b := c.graph.blockOf[i]
	return c.graph.holds(c.index, b), c.graph.blocks[b].cycle == c.index
}
