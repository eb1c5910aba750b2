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
	// accounts has one for each band or for the ranks, if steps were marked.
	accounts []*account
	// Exclusive, for each node, weighted:
	awaited []float64 // what the awaited member did during waits for a peer
	syncs   []float64 // where the team was waited for
	mishaps []cell    // what members did besides work while others worked, in seconds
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

type tracer struct {
	*grid
	threads, ranks *level
	locks          *holders
	idle           *ledger // what ranks did while none worked, for each of their workers
	worked         []int32 // the instants at which each rank did
	collective     []uint8 // for each node, 1 if all ranks are waited for there

	bands       []band
	bandNotes   []*notes // on threads
	rankNotes   *notes
	leads       [2]sheet[glimpse] // stand for the ranks, on each side
	rankStances [2]sheet[stance]
}

func (g *grid) newTracer() *tracer {
	t := &tracer{grid: g, threads: &level{}, ranks: &level{}, locks: newHolders(g.scopes), idle: g.scopes.newLedger(),
		worked: make([]int32, len(g.ranks)), collective: make([]uint8, len(g.scopes.nodes)), bands: g.bands(),
		rankNotes: g.newNotes()}
	for id := range t.collective {
		if g.means[id][cct.WaitCollective] > 0 {
			t.collective[id] = 1
		}
	}
	for side := range t.leads {
		t.rankStances[side] = newSheet[stance](g.tileLength(), len(g.ranks))
		if len(g.ranks) < len(g.workers) {
			t.leads[side] = newSheet[glimpse](g.tileLength(), len(g.ranks))
		}
	}
	var sizes, cliques []int
	for _, b := range t.bands {
		var notes *notes
		account := t.threads.open(g)
		for r := b.from; r < b.to; r++ {
			first, size := g.ranks[r][0], len(g.ranks[r])
			var w *walker
			if size > 1 {
				if notes == nil {
					notes = g.newNotes()
				}
				w = newWalker(slices.Repeat([]int{1}, size), g.cliques[first:first+size], g.threadsAligned,
					notes.counts, func(id nodeID) bool { return g.waiters[id].threads })
				w.diary = account.newDiary(g.weight(r))
			}
			t.threads.walkers, t.threads.weights = append(t.threads.walkers, w), append(t.threads.weights, g.weight(r))
			sizes, cliques = append(sizes, size), append(cliques, g.cliques[first])
		}
		t.bandNotes = append(t.bandNotes, notes)
	}
	t.threads.members, t.ranks.members = float64(len(g.workers))/float64(len(g.ranks)), float64(len(g.ranks))
	w := newWalker(sizes, cliques, g.ranksAligned, t.rankNotes.counts, func(id nodeID) bool {
		return g.waiters[id].ranks
	})
	w.diary = t.ranks.open(g).newDiary(1)
	t.ranks.walkers, t.ranks.weights = []*walker{w}, []float64{1}
	if len(g.ranks) == 1 {
		t.ranks.walkers[0] = nil
	}
	return t
}

// walk is the first sweep.
func (t *tracer) walk() error {
	if err := t.sweep(walkCost, t.walkBand, t.walkRanks, t.watchLocks); err != nil {
		return err
	}
	for _, w := range slices.Concat(t.threads.walkers, t.ranks.walkers) {
		if w != nil {
			w.finish(t.instants)
		}
	}
	t.conclude(t.threads, t.bandNotes, func(c cell) stance { return threadStances[c.state] })
	t.conclude(t.ranks, []*notes{t.rankNotes}, func(c cell) stance {
		return rankStances[c.state][t.collective[c.node]]
	})
	return nil
}

// conclude adds up the notes on a level.
func (t *tracer) conclude(l *level, all []*notes, stanceOf func(cell) stance) {
	l.awaited, l.syncs = t.scopes.vector(), t.scopes.vector()
	mishaps, weight := t.scopes.newLedger(), 1/float64(len(t.workers))
	for _, n := range all {
		if n != nil {
			floats.AddScaled(l.awaited, weight, n.awaited)
			mishaps.addCells(n.mishaps.cells(1))
		}
	}
	for _, c := range mishaps.cells(weight) {
		if stanceOf(c) == atSync {
			l.syncs[c.node] += c.seconds
		}
	}
	l.mishaps = mishaps.cells(weight * t.period)
}

// leadsOf returns what the ranks do in a tile.
func (t *tracer) leadsOf(tile *tile) *sheet[glimpse] {
	if len(t.grid.ranks) == len(t.workers) {
		return &tile.seen
	}
	return &t.leads[tile.side]
}

// walkBand walks the threads of some ranks, and works out what stands for each rank.
func (t *tracer) walkBand(tile *tile, band int) {
	b, leads := t.bands[band], t.leadsOf(tile)
	for r := b.from; r < b.to && leads != &tile.seen; r++ {
		t.walkThreads(tile, r, t.bandNotes[band])
	}
	worked, collective := t.worked[b.from:b.to], t.collective
	for i := range tile.count {
		stances := t.rankStances[tile.side].row(i)[b.from:b.to]
		for r, seen := range leads.row(i)[b.from:b.to] {
			now, works := rankStances[seen.state()][collective[seen.node()]&1], int32(0)
			if now == working {
				works = 1
			}
			stances[r], worked[r] = now, worked[r]+works
		}
	}
}

func (t *tracer) walkThreads(tile *tile, rank int, n *notes) {
	w, workers, leads := t.threads.walkers[rank], t.grid.ranks[rank], t.leadsOf(tile)
	stances := make([]stance, len(workers))
	for i := range tile.count {
		seen := tile.seen.row(i)[workers[0]:][:len(workers)]
		leads.row(i)[rank] = lead(seen)
		if w == nil {
			continue
		}
		for m, thread := range seen {
			stances[m] = threadStances[thread.state()]
		}
		w.step(tile.first+i, stances, seen)
		if w.counts[working] > 0 {
			n.attribute(w, stances, seen)
		}
	}
}

func (t *tracer) walkRanks(tile *tile) {
	w := t.ranks.walkers[0]
	for i := range tile.count {
		stances, seen := t.rankStances[tile.side].row(i), t.leadsOf(tile).row(i)
		if w == nil {
			if stances[0] != working {
				t.idle.add(seen[0].node(), seen[0].state(), float64(len(t.workers)))
			}
			continue
		}
		w.step(tile.first+i, stances, seen)
		if w.counts[working] > 0 {
			t.rankNotes.attribute(w, stances, seen)
		} else {
			t.idle.addMembers(w.sizes, stances, seen)
		}
	}
}

func (t *tracer) watchLocks(tile *tile) {
	for i := 0; i < tile.count && len(t.grid.ranks) < len(t.workers); i++ {
		row := tile.seen.row(i)
		if t.locks.waiting == 0 && !slices.ContainsFunc(row, func(g glimpse) bool {
			return g.state() == cct.WaitLock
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
