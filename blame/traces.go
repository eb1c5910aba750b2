package blame

// Traces are read twice. The first sweep walks the critical path of each rank's
// threads and of the ranks. The second, needed only if that finds more than
// profiles do, adds up what the late members and the others did on each leg.

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/cct"
)

// level is one of the two at which like is compared with like.
type level struct {
	walkers []*walker
	weights []float64 // of each walker's team in the whole
	members float64   // in a team
	// stepTotals has one for each band or for the ranks, if steps were marked.
	stepTotals []*stepTotals
	// Exclusive, for each node, weighted:
	awaited []float64 // what the awaited member did during waits for a peer
	syncs   []float64 // where the team was waited for
	nonWork []cell    // what members did besides work while others worked, in seconds
}

// sum adds up something of each walker, in seconds.
func (l *level) sum(period float64, of func(*walker) float64) (total float64) {
	for i, w := range l.walkers {
		if w != nil {
			total += l.weights[i] * of(w) * period
		}
	}
	return total
}

// variance is that of such a sum. Ranks of one host err together.
func (l *level) variance(period float64, of func(*walker) float64) float64 {
	return l.sum(period, of) * period
}

type traceAnalysis struct {
	*grid
	threads, ranks *level
	locks          *holders
	idle           *stateTable // what ranks did while none worked, for each of their workers
	worked         []int32     // the instants at which each rank did
	collective     []uint8     // for each node, 1 if all ranks are waited for there

	bands         []band
	bandWaits     []*waitTotals // on threads
	rankWaits     *waitTotals
	rankSamples   [2]matrix[sample] // stand for the ranks, on each side
	rankWaitKinds [2]matrix[waitKind]
}

func (g *grid) newTraceAnalysis() *traceAnalysis {
	t := &traceAnalysis{grid: g, threads: &level{}, ranks: &level{}, locks: newHolders(g.scopes),
		idle: g.scopes.newStateTable(), worked: make([]int32, len(g.ranks)),
		collective: make([]uint8, len(g.scopes.nodes)), bands: g.bands(), rankWaits: g.newWaitTotals()}
	for id := range t.collective {
		if g.means[id][cct.WaitCollective] > 0 {
			t.collective[id] = 1
		}
	}
	for side := range t.rankSamples {
		t.rankWaitKinds[side] = newMatrix[waitKind](g.tileLength(), len(g.ranks))
		if len(g.ranks) < len(g.workers) {
			t.rankSamples[side] = newMatrix[sample](g.tileLength(), len(g.ranks))
		}
	}
	var sizes, tickGroups []int
	for _, b := range t.bands {
		var waits *waitTotals
		steps := t.threads.addStepTotals(g)
		for r := b.from; r < b.to; r++ {
			first, size := g.ranks[r][0], len(g.ranks[r])
			var w *walker
			if size > 1 {
				if waits == nil {
					waits = g.newWaitTotals()
				}
				w = newWalker(slices.Repeat([]int{1}, size), g.tickGroups[first:first+size], g.threadsAligned,
					waits.counts, func(id nodeID) bool { return g.waiters[id].threads })
				w.pendingWaits = steps.newPendingWaits(g.weight(r))
			}
			t.threads.walkers, t.threads.weights = append(t.threads.walkers, w), append(t.threads.weights, g.weight(r))
			sizes, tickGroups = append(sizes, size), append(tickGroups, g.tickGroups[first])
		}
		t.bandWaits = append(t.bandWaits, waits)
	}
	t.threads.members, t.ranks.members = float64(len(g.workers))/float64(len(g.ranks)), float64(len(g.ranks))
	w := newWalker(sizes, tickGroups, g.ranksAligned, t.rankWaits.counts, func(id nodeID) bool {
		return g.waiters[id].ranks
	})
	w.pendingWaits = t.ranks.addStepTotals(g).newPendingWaits(1)
	t.ranks.walkers, t.ranks.weights = []*walker{w}, []float64{1}
	if len(g.ranks) == 1 {
		t.ranks.walkers[0] = nil
	}
	return t
}

// walk is the first sweep.
func (t *traceAnalysis) walk() error {
	if err := t.sweep(walkCost, t.walkBand, t.walkRanks, t.watchLocks); err != nil {
		return err
	}
	for _, w := range slices.Concat(t.threads.walkers, t.ranks.walkers) {
		if w != nil {
			w.finish(t.instants)
		}
	}
	t.conclude(t.threads, t.bandWaits, func(c cell) waitKind { return threadWaitKinds[c.state] })
	t.conclude(t.ranks, []*waitTotals{t.rankWaits}, func(c cell) waitKind {
		return rankWaitKinds[c.state][t.collective[c.node]]
	})
	return nil
}

// conclude adds up a level's totals of waits.
func (t *traceAnalysis) conclude(l *level, all []*waitTotals, kindOf func(cell) waitKind) {
	l.awaited, l.syncs = t.scopes.vector(), t.scopes.vector()
	nonWork, weight := t.scopes.newStateTable(), 1/float64(len(t.workers))
	for _, n := range all {
		if n != nil {
			floats.AddScaled(l.awaited, weight, n.awaited)
			nonWork.addCells(n.nonWork.cells(1))
		}
	}
	for _, c := range nonWork.cells(weight) {
		if kindOf(c) == atSync {
			l.syncs[c.node] += c.seconds
		}
	}
	l.nonWork = nonWork.cells(weight * t.period)
}

// rankSamplesOf returns what the ranks do in a tile.
func (t *traceAnalysis) rankSamplesOf(tile *tile) *matrix[sample] {
	if len(t.grid.ranks) == len(t.workers) {
		return &tile.seen
	}
	return &t.rankSamples[tile.side]
}

// walkBand walks the threads of some ranks, and works out what stands for each rank.
func (t *traceAnalysis) walkBand(tile *tile, band int) {
	b, rankSamples := t.bands[band], t.rankSamplesOf(tile)
	for r := b.from; r < b.to && rankSamples != &tile.seen; r++ {
		t.walkThreads(tile, r, t.bandWaits[band])
	}
	worked, collective := t.worked[b.from:b.to], t.collective
	for i := range tile.count {
		kinds := t.rankWaitKinds[tile.side].row(i)[b.from:b.to]
		for r, seen := range rankSamples.row(i)[b.from:b.to] {
			now, works := rankWaitKinds[seen.state()][collective[seen.node()]&1], int32(0)
			if now == working {
				works = 1
			}
			kinds[r], worked[r] = now, worked[r]+works
		}
	}
}

func (t *traceAnalysis) walkThreads(tile *tile, rank int, n *waitTotals) {
	w, workers, rankSamples := t.threads.walkers[rank], t.grid.ranks[rank], t.rankSamplesOf(tile)
	kinds := make([]waitKind, len(workers))
	for i := range tile.count {
		seen := tile.seen.row(i)[workers[0]:][:len(workers)]
		rankSamples.row(i)[rank] = representative(seen)
		if w == nil {
			continue
		}
		for m, thread := range seen {
			kinds[m] = threadWaitKinds[thread.state()]
		}
		w.step(tile.first+i, kinds, seen)
		if w.counts[working] > 0 {
			n.add(w, kinds, seen)
		}
	}
}

func (t *traceAnalysis) walkRanks(tile *tile) {
	w := t.ranks.walkers[0]
	for i := range tile.count {
		kinds, seen := t.rankWaitKinds[tile.side].row(i), t.rankSamplesOf(tile).row(i)
		if w == nil {
			if kinds[0] != working {
				t.idle.add(seen[0].node(), seen[0].state(), float64(len(t.workers)))
			}
			continue
		}
		w.step(tile.first+i, kinds, seen)
		if w.counts[working] > 0 {
			t.rankWaits.add(w, kinds, seen)
		} else {
			t.idle.addMembers(w.sizes, kinds, seen)
		}
	}
}

func (t *traceAnalysis) watchLocks(tile *tile) {
	for i := 0; i < tile.count && len(t.grid.ranks) < len(t.workers); i++ {
		row := tile.seen.row(i)
		if t.locks.waiting == 0 && !slices.ContainsFunc(row, func(s sample) bool {
			return s.state() == cct.WaitLock
		}) {
			continue
		}
		for _, workers := range t.grid.ranks {
			if len(workers) > 1 {
				t.locks.step(row[workers[0]:][:len(workers)], 1/float64(len(t.workers)))
			}
		}
	}
}
