package replay

import "time"

// A contracted subtree has lost its shape. It is split as well as its work, span and count
// allow: one piece as long as the span, and beside it the rest of the work in equal pieces,
// one for each other task. All are ready at once, which no real subtree can better.

const (
	// piecesPerWorker is enough to share a subtree out evenly to within 2%.
	piecesPerWorker = 64
	// piecesInAll keeps the simulation of very many subtrees quick.
	piecesInAll = 1 << 18
)

// division says how nodes are cut into pieces that may run at the same time.
type division struct {
	count  func(n *node) int
	length func(n *node, piece int) time.Duration
	// recorded keeps the recorded schedule's idle time at the end of each phase, and lets
	// the scheduler place even the next strand of a running task.
	recorded bool
}

func (m *model) mostPieces(workers int) int64 {
	return int64(workers * min(max(piecesInAll/workers/max(m.contracted, 1), 1), piecesPerWorker))
}

// beside counts the pieces beside a node's longest path.
func (n *node) beside(most int64) int {
	if n.work == n.span {
		return 0
	}
	return int(min(max(n.tasks-1, 1), most))
}

// split divides contracted nodes for so many workers.
func (m *model) split(workers int) division {
	most := m.mostPieces(workers)
	return division{
		count: func(n *node) int { return 1 + n.beside(most) },
		length: func(n *node, piece int) time.Duration {
			if piece == 0 {
				return n.span
			}
			rest, count := n.work-n.span, time.Duration(n.beside(most))
			if time.Duration(piece) <= rest%count {
				return rest/count + 1
			}
			return rest / count
		},
	}
}

// tooCoarse reports whether split makes a piece longer than the span of its subtree.
func (m *model) tooCoarse(workers int) bool {
	d := m.split(workers)
	for i := range m.nodes {
		if n := &m.nodes[i]; d.count(n) > 1 && d.length(n, 1) > n.span {
			return true
		}
	}
	return false
}

// asRecorded leaves each node whole, and as long as it was.
func (m *model) asRecorded() division {
	return division{
		count:    func(*node) int { return 1 },
		length:   func(n *node, _ int) time.Duration { return n.held },
		recorded: true,
	}
}
