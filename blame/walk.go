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
// Most members keep their wait kind from one instant to the next. So a member's counters
// are brought up to date only when it changes, and when they are read.

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// windowLength is the least number of instants over which resolution is judged.
const windowLength = 256

// Variances of the length of a member's work, in instants squared.
const (
	// roundingVariance is that of an error which is uniform over one period, as each edge has.
	roundingVariance = 1.0 / 12
	// singleSampleVariance is added for a stretch that is seen at one instant, since others like it were missed.
	singleSampleVariance = 0.5
)

// tally counts instants in a stretch of time.
type tally struct {
	work         []float64             // for each member
	active       float64               // at which anybody works
	lost         [numWaitKinds]float64 // by the members at those, weighted
	breaks       []float64             // how often each member ceased to work
	edgeVariance []float64             // of each member's work, from where samples place its starts and ends
}

func newTally(members int) tally {
	return tally{work: make([]float64, members), breaks: make([]float64, members),
		edgeVariance: make([]float64, members)}
}

func (t *tally) add(o *tally) {
	floats.Add(t.work, o.work)
	floats.Add(t.breaks, o.breaks)
	floats.Add(t.edgeVariance, o.edgeVariance)
	floats.Add(t.lost[:], o.lost[:])
	t.active += o.active
}

func (t *tally) reset() {
	clear(t.work)
	clear(t.breaks)
	clear(t.edgeVariance)
	t.active, t.lost = 0, [numWaitKinds]float64{}
}

// judgement is the imbalance of a stretch of time, in instants.
type judgement struct {
	leg
	imbalance, variance float64
	jumped              bool // the member that was late before is not even nearly so now
}

type walker struct {
	sizes      []int             // how many workers each member stands for
	size       float64           // their sum
	weights    []float64         // the same as shares
	tickGroups [][]int32         // the members that are sampled on each tick
	aligned    bool              // all are
	shared     func(nodeID) bool // whether different members wait there

	before          []waitKind
	seenBefore      []sample
	counts, workers [numWaitKinds]int // the members in each wait kind, and their sizes
	changed         []int32           // the members with a new wait kind at this instant
	edge            []int32           // the instant at which each began or ceased to work
	awaitedAt       []int32           // the instant at which each last ceased to wait for a peer
	closing         bool              // a synchronisation has begun
	gathered        nodeID            // where all but one have just waited for a peer, or root

	// The rest sums the stretches that showed no imbalance by themselves, to be judged together at the end.
	epoch, window, rest          tally
	epochFrom, windowFrom        int32
	judged                       []judgement // the window's epochs that have an imbalance
	inconclusive                 tally       // its other epochs, summed
	inconclusiveLegs             []leg       // their times
	restLegs                     []leg       // the times of the rest
	inconclusiveSteps, restSteps int         // those legs before neighbours were joined
	squares                      float64     // of the weight that waits at each instant of the window
	resolution                   *resolution
	pendingWaits                 *pendingWaits
	marks                        []byte // memory for a set of members

	// The results, in instants.
	lateSets
	legs                []leg
	steps, jumps        int // the legs before neighbours were joined, and those with a new late member
	imbalance, variance float64
	lost                [numWaitKinds]float64
	unplaced, noise     float64 // imbalance in steps too short to resolve, and its variance
	unclear             float64 // waits in such steps that may be nothing but misaligned samples
}

// newWalker takes a number for each member that is equal for those sampled together, and
// a zero for each node, which it borrows during each step.
func newWalker(sizes, tickGroups []int, aligned bool, zeros []int32, shared func(nodeID) bool) *walker {
	n := len(sizes)
	w := &walker{sizes: sizes, aligned: aligned, shared: shared, before: make([]waitKind, n),
		seenBefore: make([]sample, n), edge: make([]int32, n), awaitedAt: make([]int32, n),
		marks: make([]byte, (n+7)/8), lateSets: lateSets{numbers: map[string]int32{}}, epoch: newTally(n),
		window: newTally(n), rest: newTally(n), inconclusive: newTally(n)}
	places := map[int]int{}
	for m, tickGroup := range tickGroups {
		if _, ok := places[tickGroup]; !ok {
			places[tickGroup], w.tickGroups = len(w.tickGroups), append(w.tickGroups, nil)
		}
		w.tickGroups[places[tickGroup]] = append(w.tickGroups[places[tickGroup]], int32(m))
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
func (w *walker) step(at int, now []waitKind, seen []sample) {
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
	w.trackGathering(now, seen)
	w.resolution.step(instant, now, seen)
	for _, m := range w.changed {
		w.recordChange(m, instant, now[m])
	}
	if w.counts[working] > 0 {
		w.epoch.active++
		for s := working + 1; s < numWaitKinds; s++ {
			w.epoch.lost[s] += float64(w.workers[s]) / w.size
		}
		waiting := float64(w.workers[atSync]) / w.size
		w.squares += waiting * waiting
	}
	w.pendingWaits.add(w, instant)
	copy(w.seenBefore, seen)
}

// findChanges compares eight members at a time.
func (w *walker) findChanges(now []waitKind) {
	before, changed := w.before[:len(now)], w.changed[:0]
	for first := 0; first < len(now); first += 8 {
		if first+8 <= len(now) && [8]waitKind(now[first:]) == [8]waitKind(before[first:]) {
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

func (w *walker) trackGathering(now []waitKind, seen []sample) {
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

// recordChange also adds the error of one edge of a member's work. Samples place the edge
// of a long stretch to within a period; a stretch seen once may have been missed.
func (w *walker) recordChange(m, instant int32, is waitKind) {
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
	w.epoch.edgeVariance[m] += roundingVariance
	if instant-w.edge[m] == 1 {
		w.epoch.edgeVariance[m] += singleSampleVariance
	}
	w.edge[m] = instant
}
