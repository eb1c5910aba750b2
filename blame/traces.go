package blame

// Traces are read twice. The first sweep walks the critical path of each rank's
// threads and of the ranks. The second, needed only if that finds more than
// profiles do, adds up what the late members and the others did on each leg.

import (
	"cmp"

	"github.com/hpcimb/hpcimb/cct"
)

// level is one of the two at which like is compared with like.
type level struct {
	walkers []*walker
	weights []float64 // of each walker's team in the whole
	members float64   // in a team
	// Exclusive, for each node, weighted:
	awaited []float64           // what the awaited member did during waits for a peer
	syncs   []float64           // where the team was waited for
	mishaps map[glimpse]float64 // what members did besides work while others worked
}

func (g *grid) newLevel() *level {
	return &level{awaited: g.outline.vector(), syncs: g.outline.vector(), mishaps: map[glimpse]float64{}}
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
	idle           map[glimpse]float64 // what ranks did while none worked, weighted
	busy           []float64
	moves, leads   []move
	seen           []glimpse // stands for each rank
	collective     []bool    // for each node
}

func (g *grid) newTracer() *tracer {
	t := &tracer{grid: g, threads: g.newLevel(), ranks: g.newLevel(), locks: newHolders(g.outline), idle: map[glimpse]float64{},
		busy: make([]float64, len(g.ranks)), moves: make([]move, len(g.workers)), leads: make([]move, len(g.ranks)),
		seen: make([]glimpse, len(g.ranks)), collective: make([]bool, len(g.outline.nodes))}
	for id := range t.collective {
		t.collective[id] = g.means[id][cct.WaitCollective] > 0
	}
	for r, workers := range g.ranks {
		var w *walker
		if len(workers) > 1 {
			weights, cliques := make([]float64, len(workers)), make([]int, len(workers))
			for i, w := range workers {
				weights[i], cliques[i] = 1/float64(len(workers)), g.cliques[w]
			}
			w = newWalker(weights, cliques, g.threadsAligned, func(id nodeID) bool { return g.waiters[id].threads })
		}
		t.threads.walkers, t.threads.weights = append(t.threads.walkers, w), append(t.threads.weights, g.weight(r))
	}
	t.threads.members, t.ranks.members = float64(len(g.workers))/float64(len(g.ranks)), float64(len(g.ranks))
	if len(g.ranks) > 1 {
		cliques := make([]int, len(g.ranks))
		for r, workers := range g.ranks {
			cliques[r] = g.cliques[workers[0]]
		}
		t.ranks.walkers = []*walker{newWalker(t.threads.weights, cliques, g.ranksAligned, func(id nodeID) bool { return g.waiters[id].ranks })}
		t.ranks.weights = []float64{1}
	}
	return t
}

func threadStance(s cct.State) stance {
	switch s {
	case cct.Working, cct.InIO:
		return working
	case cct.WaitTeam, cct.Absent:
		return atSync
	case cct.WaitThread:
		return forPeer
	case cct.WaitLock:
		return forLock
	}
	return occupied
}

func (t *tracer) rankStance(seen glimpse) stance {
	switch {
	case seen.state.Useful():
		return working
	case !seen.state.Idle() || forThreads(seen.state):
		return occupied
	case t.collective[seen.node]: // MPICH's spinning is often unnamed; the call tells
		return atSync
	}
	return forPeer
}

// lead returns the thread that says most of what a rank is doing.
func lead(threads []glimpse) glimpse {
	rank := func(s cct.State) int {
		switch {
		case s.Useful():
			return 3
		case !forThreads(s):
			return 2
		case s == cct.WaitLock:
			return 1
		}
		return 0
	}
	best := threads[0]
	for _, seen := range threads[1:] {
		if cmp.Or(rank(seen.state)-rank(best.state), int(seen.node-best.node), int(seen.state)-int(best.state)) > 0 {
			best = seen
		}
	}
	return best
}

func (t *tracer) walk(instant int, row []glimpse) {
	active := false
	for r, workers := range t.grid.ranks {
		threads := row[workers[0] : workers[0]+len(workers)]
		t.seen[r] = lead(threads)
		t.leads[r] = move{t.rankStance(t.seen[r]), t.seen[r].node}
		if t.leads[r].stance == working {
			t.busy[r], active = t.busy[r]+t.period, true
		}
		if w := t.threads.walkers[r]; w != nil {
			moves := t.moves[:len(threads)]
			for i, seen := range threads {
				moves[i] = move{threadStance(seen.state), seen.node}
			}
			w.step(instant, moves)
			t.locks.step(moves, 1/float64(len(t.workers)))
			if t.leads[r].stance == working {
				t.threads.attribute(w, moves, threads, t.threads.weights[r])
			}
		}
	}
	for _, w := range t.ranks.walkers {
		if w.step(instant, t.leads); active {
			t.ranks.attribute(w, t.leads, t.seen, 1)
		}
	}
	if !active {
		addRuns(t.idle, t.seen, t.threads.weights, 1, func(int) bool { return true })
	}
}

// addRuns adds the weights of the chosen members. Neighbours mostly do the same, and are added at once.
func addRuns(to map[glimpse]float64, seen []glimpse, weights []float64, scale float64, chosen func(int) bool) {
	var last glimpse
	var sum float64
	for m := range seen {
		if !chosen(m) {
			continue
		}
		if seen[m] != last && sum > 0 {
			to[last], sum = to[last]+sum*scale, 0
		}
		last, sum = seen[m], sum+weights[m]
	}
	if sum > 0 {
		to[last] += sum * scale
	}
}

// attribute notes why members do not work at an instant when some do. Samples do not
// say which peer is waited for. In work done in turn it is the one whose turn came last.
func (l *level) attribute(w *walker, moves []move, seen []glimpse, scale float64) {
	var waiting, peers float64
	latest := -1
	for m, now := range moves {
		switch {
		case now.stance == atSync:
			l.syncs[now.node] += scale * w.weights[m]
		case now.stance == forPeer:
			waiting += scale * w.weights[m]
		case now.stance == working && w.awaitedAt[m] > latest:
			latest, peers = w.awaitedAt[m], 1
		case now.stance == working && w.awaitedAt[m] == latest:
			peers++
		}
	}
	for m := 0; m < len(moves) && waiting > 0; m++ {
		if moves[m].stance == working && w.awaitedAt[m] == latest {
			l.awaited[moves[m].node] += waiting / peers
		}
	}
	addRuns(l.mishaps, seen, w.weights, scale, func(m int) bool { return moves[m].stance != working && moves[m].stance != forLock })
}

// pacer adds up the work on one level's legs.
type pacer struct {
	pace, mean []float64
	legs       [][]leg // what remains, for each walker
}

func (t *tracer) newPacer(l *level) *pacer {
	p := &pacer{pace: t.outline.vector(), mean: t.outline.vector(), legs: make([][]leg, len(l.walkers))}
	for i, w := range l.walkers {
		if w != nil {
			p.legs[i] = w.legs
		}
	}
	return p
}

// at returns a team's leg at an instant, or nil.
func (p *pacer) at(team, instant int) *leg {
	if team >= len(p.legs) {
		return nil
	}
	for len(p.legs[team]) > 0 && p.legs[team][0].to <= instant {
		p.legs[team] = p.legs[team][1:]
	}
	if len(p.legs[team]) == 0 || p.legs[team][0].from > instant {
		return nil
	}
	return &p.legs[team][0]
}

// share returns a member's part in setting the pace of a leg.
func (l *leg) share(member int) float64 { return float64(l.late.Bit(member)) / float64(l.count) }

func (t *tracer) addLegs(threads, ranks *pacer, instant int, row []glimpse) {
	amongRanks := ranks.at(0, instant)
	for r, workers := range t.grid.ranks {
		team, amongThreads := row[workers[0]:workers[0]+len(workers)], threads.at(r, instant)
		var count float64
		for _, seen := range team {
			if seen.state.Useful() {
				count++
			}
		}
		share := t.threads.weights[r] * t.period
		for i, seen := range team {
			if !seen.state.Useful() {
				continue
			}
			if amongThreads != nil {
				threads.mean[seen.node] += share / float64(len(team))
				threads.pace[seen.node] += share * amongThreads.share(i)
			}
			if amongRanks != nil { // a rank's instant is divided among its working threads
				ranks.mean[seen.node] += share / count
				ranks.pace[seen.node] += t.period / count * amongRanks.share(r)
			}
		}
	}
}
