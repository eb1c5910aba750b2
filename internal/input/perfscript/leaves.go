package perfscript

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

func (c *converter) node(id cct.ContextID) cct.ContextID {
	var missing []cct.ContextID
	node, known := c.nodes[id]
	for ; !known; node, known = c.nodes[id] {
		missing, id = append(missing, id), c.stacks.Parent(id)
	}
	for _, id := range slices.Backward(missing) {
		node = c.builder.Append(node, c.builder.Frame(c.stacks.Frame(id)))
		c.nodes[id] = node
	}
	return node
}

// leaf makes up for what the rules would learn from the instruction that was sampled.
func (c *converter) leaf(id cct.ContextID) leaf {
	at, known := c.leaves[id]
	if known {
		return at
	}
	frames := c.stacks.Path(id)
	last := frames[len(frames)-1]
	switch {
	case rules.Any(frames, rules.Futex):
		above := id
		if last.Kind == cct.Statement {
			above = c.stacks.Parent(id)
		}
		at = leaf{node: c.builder.Child(c.node(above), c.builder.Frame(cct.Frame{Kind: cct.Syscall, Name: "[futex]"})),
			state: byRules}
	case spinsInGomp(frames):
		at = leaf{c.node(id), cct.WaitTeam, true}
	default:
		at = leaf{c.node(id), byRules, rules.Any(frames, rules.Polling)}
	}
	c.leaves[id] = at
	return at
}

// spinsInGomp reports whether a stack ends in libgomp's barrier, which distributions ship without a name.
func spinsInGomp(frames []cct.Frame) bool {
	last := frames[len(frames)-1]
	if last.Name != unnamed(last.Module) || !rules.Is(last, rules.InLibgomp) {
		return false
	}
	return len(frames) == 1 || !rules.Is(frames[len(frames)-2], rules.LibgompNoBarrier)
}
