package blame

import (
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// A glimpse is what one worker is doing at one instant.
type glimpse struct {
	node  nodeID
	state cct.State
}

// tile is how many instants of one worker are read in a row, for the caches' sake.
const tile = 64

// grid puts all workers' traces on the same instants, one period apart.
type grid struct {
	*analysis
	first    cct.Time
	instants int
	offsets  []time.Duration // by how much each worker's clock is ahead
	cliques  []int           // equal for workers that were sampled together
	// Whether the samples of each rank's threads, and of all ranks, were taken together.
	threadsAligned, ranksAligned bool
}

// cursor reads one trace forwards, a block at a time.
type cursor struct {
	spans []cct.Span
	block int
	done  bool
}

// sweep visits every instant in order. The row is valid during the call.
func (g *grid) sweep(progress func(float64), visit func(instant int, row []glimpse)) error {
	n := len(g.workers)
	cursors, rows := make([]cursor, n), make([]glimpse, tile*n)
	for first := 0; first < g.instants; first += tile {
		count := min(tile, g.instants-first)
		for w := range cursors {
			if err := g.read(w, &cursors[w], first, count, rows); err != nil {
				return err
			}
		}
		for i := range count {
			visit(first+i, rows[i*n:(i+1)*n])
		}
		progress(float64(first+count) / float64(g.instants))
	}
	return nil
}

func (g *grid) read(w int, c *cursor, first, count int, rows []glimpse) (err error) {
	at := g.first.Add(time.Duration(first)*g.run.Period + g.offsets[w])
	for i := range count {
		for !c.done && (len(c.spans) == 0 || c.spans[0].End < at) {
			if len(c.spans) > 0 {
				c.spans = c.spans[1:]
				continue
			}
			if c.spans, err = g.data.Trace(g.index[w], c.block); err != nil {
				return err
			}
			c.block, c.done = c.block+1, len(c.spans) == 0
		}
		seen := &rows[i*len(g.workers)+w]
		switch {
		case c.done || at <= g.workers[w].Start:
			*seen = glimpse{noProcessNode, cct.WaitCollective}
		case c.spans[0].State == cct.Absent:
			*seen = glimpse{noThreadNode, cct.Absent}
		default:
			*seen = glimpse{g.outline.of[c.spans[0].Context], c.spans[0].State}
		}
		at = at.Add(g.run.Period)
	}
	return nil
}
