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
//
// Most members keep their stance from one instant to the next. So a member's counters
// are brought up to date only when it changes, and when they are read.

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// windowLength is the least number of instants over which resolution is judged.
const windowLength = 256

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
	sizes   []int             // how many workers each member stands for
	size    float64           // their sum
	weights []float64         // the same as shares
	cliques [][]int32         // the members that are sampled together
	aligned bool              // all are
	shared  func(nodeID) bool // whether different members wait there

	before          []stance
	seenBefore      []glimpse
	counts, workers [stances]int // the members in each stance, and their sizes
	changed         []int32      // the members with a new stance at this instant
	edge            []int32      // the instant at which each began or ceased to work
	awaitedAt       []int32      // the instant at which each last ceased to wait for a peer
	closing         bool         // a synchronisation has begun
	gathered        nodeID       // where all but one have just waited for a peer, or root

	epoch, window, rest      tally
	epochFrom, windowFrom    int32
	judged                   []judgement // the window's epochs that have an imbalance
	doubtful                 tally       // and the others,
	doubtfulLegs             []leg       // which join the rest
	restLegs                 []leg
	doubtfulSteps, restSteps int     // those legs before neighbours were joined
	squares                  float64 // of the weight that waits at each instant of the window
	resolution               *resolution
	diary                    *diary
	marks                    []byte // memory for a set of members

	// The results, in instants.
	lateSets
	legs                []leg
	steps, jumps        int // the legs before neighbours were joined, and those with a new late member
	imbalance, variance float64
	lost                [stances]float64
	unplaced, noise     float64 // imbalance in steps too short to resolve, and its variance
	unclear             float64 // waits in such steps that may be nothing but misaligned samples
}

// newWalker takes a number for each member that is equal for those sampled together, and
// a zero for each node, which it borrows during each step.
func newWalker(sizes, cliques []int, aligned bool, zeros []int32, shared func(nodeID) bool) *walker {
	n := len(sizes)
	w := &walker{sizes: sizes, aligned: aligned, shared: shared, before: make([]stance, n),
		seenBefore: make([]glimpse, n), edge: make([]int32, n), awaitedAt: make([]int32, n),
		marks: make([]byte, (n+7)/8), lateSets: lateSets{numbers: map[string]int32{}}, epoch: newTally(n),
		window: newTally(n), rest: newTally(n), doubtful: newTally(n)}
	places := map[int]int{}
	for m, clique := range cliques {
		if _, ok := places[clique]; !ok {
			places[clique], w.cliques = len(w.cliques), append(w.cliques, nil)
		}
		w.cliques[places[clique]] = append(w.cliques[places[clique]], int32(m))
		w.workers[working] += sizes[m]
	}
	w.counts[working], w.size = n, float64(w.workers[working])
	for _, size := range sizes {
		w.weights = append(w.weights, float64(size)/w.size)
	}
	w.resolution = newResolution(w, zeros)
	return w
}

// step takes in one instant.
func (w *walker) step(at int, now []stance, seen []glimpse) {
	instant, released := int32(at), false
	w.findChanges(now)
	for _, m := range w.changed {
		was, is := w.before[m], now[m]
		w.counts[was]--
		w.counts[is]++
		w.workers[was] -= w.sizes[m]
		w.workers[is] += w.sizes[m]
		released = released || was == atSync
	}
	// Barriers that are made by hand look like this: all but one wait in one place, and then all work.
	if w.gathered != root && w.counts[working] == len(now) {
		released = true
	}
	// Unaligned members are seen to leave at different instants: wait for the last.
	if w.aligned && released || w.closing && !released {
		w.closeEpoch(instant)
	}
	w.closing = released && !w.aligned
	w.noteGathering(now, seen)
	w.resolution.step(instant, now, seen)
	for _, m := range w.changed {
		w.noteChange(m, instant, now[m])
	}
	if w.counts[working] > 0 {
		w.epoch.active++
		for s := working + 1; s < stances; s++ {
			w.epoch.lost[s] += float64(w.workers[s]) / w.size
		}
		waiting := float64(w.workers[atSync]) / w.size
		w.squares += waiting * waiting
	}
	w.diary.note(w, instant)
	copy(w.seenBefore, seen)
}

// findChanges compares eight members at a time.
func (w *walker) findChanges(now []stance) {
	before, changed := w.before[:len(now)], w.changed[:0]
	for first := 0; first < len(now); first += 8 {
		if first+8 <= len(now) && [8]stance(now[first:]) == [8]stance(before[first:]) {
			continue
		}
		for m := first; m < min(first+8, len(now)); m++ {
			if now[m] != before[m] {
				changed = append(changed, int32(m))
			}
		}
	}
	w.changed = changed
}

func (w *walker) noteGathering(now []stance, seen []glimpse) {
	if w.counts[forPeer] == 0 && w.counts[occupied] > 0 { // they pass a message on their way out
		return
	}
	w.gathered = root
	if w.counts[forPeer] < len(now)-1 {
		return
	}
	at := seen[slices.Index(now, forPeer)].node()
	for m, is := range now {
		if is == forPeer && seen[m].node() != at {
			return
		}
	}
	if w.shared(at) {
		w.gathered = at
	}
}

// noteChange also adds the error of one edge of a member's work. Samples place the edge
// of a long stretch to within a period; a stretch seen once may have been missed.
func (w *walker) noteChange(m, instant int32, is stance) {
	was := w.before[m]
	w.before[m] = is
	if was == forPeer {
		w.awaitedAt[m] = instant
	}
	if was == working {
		w.epoch.breaks[m]++
		w.epoch.work[m] += float64(instant - max(w.edge[m], w.epochFrom))
	} else if is != working {
		return
	}
	w.epoch.doubt[m] += 1.0 / 12
	if instant-w.edge[m] == 1 {
		w.epoch.doubt[m] += 0.5
	}
	w.edge[m] = instant
}
