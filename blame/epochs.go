package blame

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// judge finds the member that sets the pace of a stretch, and by how much its work
// exceeds the mean. What sampling alone could explain counts as nothing.
func (w *walker) judge(t *tally) (j judgement) {
	j.member = floats.MaxIdx(t.work)
	most, mean := t.work[j.member], floats.Dot(t.work, w.weights)
	others := 1 - w.weights[j.member]
	j.variance = (t.doubt[j.member] + floats.Dot(t.doubt, w.weights)) * others * others
	// Aligned samples show exactly who waited for one that never paused while others worked.
	if !w.aligned || most < t.active {
		sigmas := 1 + math.Sqrt(2*math.Log(float64(len(t.work))))
		breaks := max(t.breaks[j.member], floats.Dot(t.breaks, w.weights), 1)
		if most-mean <= min(breaks*others, max(sigmas*math.Sqrt(j.variance), others))+1e-9 {
			return judgement{}
		}
		// Of several that are equally late, some have caught one sample more.
		var sum, count float64
		for _, work := range t.work {
			if work >= most-1 && work > mean {
				sum, count = sum+work, count+1
			}
		}
		most = sum / count
	}
	// A member that does less because it waits for a lock is not short of work.
	j.imbalance = max(min(most-mean, t.active-mean-t.lost[forLock]), 0)
	if len(w.legs)+len(w.judged) > 0 { // a tie is no change of the late member
		if last := w.lastMember(); t.work[last] == t.work[j.member] {
			j.member = last
		}
	}
	return j
}

func (w *walker) lastMember() int {
	if len(w.judged) > 0 {
		return w.judged[len(w.judged)-1].member
	}
	return w.legs[len(w.legs)-1].member
}

func (w *walker) closeEpoch(end int) {
	if j := w.judge(&w.epoch); j.imbalance > 1e-9 {
		j.from, j.to = w.epochFrom, end
		w.judged = append(w.judged, j)
	} else {
		w.doubtful.add(&w.epoch)
		w.doubtfulLegs = append(w.doubtfulLegs, leg{from: w.epochFrom, to: end})
	}
	w.window.add(&w.epoch)
	w.epoch.reset()
	w.epochFrom = end
	if end-w.windowFrom >= windowLength {
		w.closeWindow(end)
	}
}

// resolves reports whether the window's waits outlast samples. If they do not, the
// samples of a step come from many different steps, and the late member's code at
// the time of a wait says nothing of why it is late.
func (w *walker) resolves(length float64) bool {
	var excess, room float64
	for m, waits := range w.waits {
		chance := waits * waits / length
		excess, room = excess+w.repeats[m]-chance, room+waits-chance
	}
	if room > 0 && (length >= windowLength/4 || w.windowFrom == 0) {
		w.resolved = excess > resolvable*room
	}
	return w.resolved
}

func (w *walker) closeWindow(end int) {
	length := float64(end - w.windowFrom)
	if w.resolves(length) {
		for _, j := range w.judged {
			w.accept(j)
		}
		w.rest.add(&w.doubtful)
		w.restLegs = append(w.restLegs, w.doubtfulLegs...)
	} else {
		w.judged = nil
		w.closeUnresolved(leg{from: w.windowFrom, to: end})
	}
	floats.Add(w.lost[:], w.window.lost[:])
	w.window.reset()
	w.doubtful.reset()
	clear(w.waits)
	clear(w.repeats)
	w.judged, w.doubtfulLegs, w.squares, w.windowFrom = w.judged[:0], w.doubtfulLegs[:0], 0, end
}

// closeUnresolved places what the window's totals prove. Its other waits for the
// team are imbalance too, except those that echo a wait for a peer or a lock.
func (w *walker) closeUnresolved(window leg) {
	t := &w.window
	t.active++ // its heaviest member's pauses prove nothing: judge it by the noise
	j := w.judge(t)
	t.active--
	if j.imbalance > 0 {
		j.from, j.to = window.from, window.to
		w.accept(j)
	} else {
		w.rest.add(t)
		w.restLegs = append(w.restLegs, window)
	}
	if w.aligned {
		w.unplaced += t.lost[atSync] - min(t.lost[forPeer]+t.lost[forLock], t.lost[atSync]) - min(j.imbalance, t.lost[atSync])
		w.noise += w.squares - t.lost[atSync]*t.lost[atSync]/float64(window.to-window.from)
	} else {
		w.unclear += max(t.lost[atSync]+t.lost[forPeer]-j.imbalance, 0)
	}
}

func (w *walker) accept(j judgement) {
	w.legs, w.imbalance, w.variance = append(w.legs, j.leg), w.imbalance+j.imbalance, w.variance+j.variance
}

// finish ends the walk. The stretches that proved nothing by themselves may do so together.
func (w *walker) finish(end int) {
	if end > w.epochFrom {
		w.closeEpoch(end)
	}
	if end > w.windowFrom {
		w.closeWindow(end)
	}
	w.rest.active++
	if j := w.judge(&w.rest); j.imbalance > 0 {
		w.imbalance, w.variance, w.unplaced = w.imbalance+j.imbalance, w.variance+j.variance, w.unplaced-j.imbalance
		for _, l := range w.restLegs {
			w.legs = append(w.legs, leg{l.from, l.to, j.member})
		}
		slices.SortFunc(w.legs, func(x, y leg) int { return x.from - y.from })
	}
	w.unplaced = max(w.unplaced, 0)
}

// changes returns how often the late member differs from the one before, and of how many times.
func (w *walker) changes() (changes, chances int) {
	for i := 1; i < len(w.legs); i++ {
		if w.legs[i].member != w.legs[i-1].member {
			changes++
		}
	}
	return changes, max(len(w.legs)-1, 0)
}
