package blame

// The sampled critical path of one team: the threads of a rank, or the ranks.
//
// Walked backwards, the path stays with a member until that is seen waiting, and
// then jumps to one that works. Between two synchronisations of the whole team, an
// epoch, it therefore lies with the member that works longest; and it is as long as
// the number of instants at which anybody works. So it can be had in one pass
// forwards, with a few counters for each member. The path's excess over the mean is
// imbalance as far as that one member's work explains it. The rest is work done in
// turn, because of a lock or a dependency.

import (
	"math/big"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A stance is what a member does, as far as its team is concerned.
type stance uint8

const (
	working  stance = iota
	atSync          // waits for the whole team
	forPeer         // waits for some member
	forLock         // waits for a lock
	occupied        // with anything else
	stances
)

type move struct {
	stance stance
	node   nodeID
}

// windowLength is the least number of instants over which resolution is judged.
const windowLength = 256

// leg is a stretch of instants in which some members, equally late, set the pace.
type leg struct {
	from, to int
	late     *big.Int // a bit for each
	count    int
}

// tally counts instants in a stretch of time.
type tally struct {
	work   []float64        // for each member
	active float64          // at which anybody works
	lost   [stances]float64 // by the members at those, weighted
	breaks []float64        // in each member's work
	doubt  []float64        // the variance that those bring
}

func newTally(members int) tally {
	return tally{work: make([]float64, members), breaks: make([]float64, members), doubt: make([]float64, members)}
}

func (t *tally) add(o *tally) {
	floats.Add(t.work, o.work)
	floats.Add(t.breaks, o.breaks)
	floats.Add(t.doubt, o.doubt)
	floats.Add(t.lost[:], o.lost[:])
	t.active += o.active
}

func (t *tally) reset() {
	clear(t.work)
	clear(t.breaks)
	clear(t.doubt)
	t.active, t.lost = 0, [stances]float64{}
}

// judgement is the imbalance of a stretch of time, in instants.
type judgement struct {
	leg
	imbalance, variance float64
	jumped              bool // the member that was late before is not even nearly so now
}

type walker struct {
	weights []float64         // of the members; they sum to 1
	cliques []int             // equal for members that are sampled together
	aligned bool              // all are
	shared  func(nodeID) bool // whether different members wait there

	before    []move
	run       []int  // for how many instants each has had its stance of working or not
	awaitedAt []int  // the last instant at which each waited for a peer, plus one
	closing   bool   // a synchronisation has begun
	gathered  nodeID // where all but one have just waited for a peer, or root

	epoch, window, rest   tally
	epochFrom, windowFrom int
	judged                []judgement // the window's epochs that have an imbalance
	doubtful              tally       // and the others,
	doubtfulLegs          []leg       // which join the rest
	restLegs              []leg
	squares               float64 // of the weight that waits at each instant of the window
	resolution            *resolution

	// The results, in instants.
	legs                []leg
	jumps               int
	imbalance, variance float64
	lost                [stances]float64
	unplaced, noise     float64 // imbalance in steps too short to resolve, and its variance
	unclear             float64 // waits in such steps that may be nothing but misaligned samples
}

func newWalker(weights []float64, cliques []int, aligned bool, shared func(nodeID) bool) *walker {
	n := len(weights)
	return &walker{weights: weights, cliques: cliques, aligned: aligned, shared: shared, before: make([]move, n), run: make([]int, n),
		epoch: newTally(n), window: newTally(n), rest: newTally(n), doubtful: newTally(n),
		resolution: newResolution(cliques, aligned), awaitedAt: make([]int, n)}
}

// step takes in one instant.
func (w *walker) step(instant int, moves []move) {
	var counts [stances]int
	released := false
	for m, now := range moves {
		counts[now.stance]++
		released = released || w.before[m].stance == atSync && now.stance != atSync
	}
	// Barriers that are made by hand look like this: all but one wait in one place, and then all work.
	if w.gathered != root && counts[working] == len(moves) {
		released = true
	}
	// Unaligned members are seen to leave at different instants: wait for the last.
	if w.aligned && released || w.closing && !released {
		w.closeEpoch(instant)
	}
	w.closing = released && !w.aligned
	w.noteGathering(moves, counts)
	w.resolution.step(w.before, moves)

	var waiting float64
	for m, now := range moves {
		was := w.before[m].stance
		if (now.stance == working) != (was == working) {
			w.noteChange(m, now.stance)
		}
		if w.run[m]++; now.stance == forPeer {
			w.awaitedAt[m] = instant + 1
		}
		switch {
		case now.stance == working:
			w.epoch.work[m]++
		case counts[working] > 0:
			w.epoch.lost[now.stance] += w.weights[m]
			if now.stance == atSync {
				waiting += w.weights[m]
			}
		}
	}
	if counts[working] > 0 {
		w.epoch.active++
	}
	w.squares += waiting * waiting
	copy(w.before, moves)
}

func (w *walker) noteGathering(moves []move, counts [stances]int) {
	if counts[forPeer] == 0 && counts[occupied] > 0 { // they pass a message on their way out
		return
	}
	w.gathered = root
	if counts[forPeer] >= len(moves)-1 {
		at := moves[slices.IndexFunc(moves, func(m move) bool { return m.stance == forPeer })].node
		if w.shared(at) && !slices.ContainsFunc(moves, func(m move) bool { return m.stance == forPeer && m.node != at }) {
			w.gathered = at
		}
	}
}

// noteChange adds the error of one edge of a member's work. Samples place the edge
// of a long stretch to within a period; a stretch seen once may have been missed.
func (w *walker) noteChange(m int, now stance) {
	if now != working {
		w.epoch.breaks[m]++
	}
	if w.epoch.doubt[m] += 1.0 / 12; w.run[m] == 1 {
		w.epoch.doubt[m] += 0.5
	}
	w.run[m] = 0
}
