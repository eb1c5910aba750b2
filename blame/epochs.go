package blame

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// judge finds the members that set the pace of a stretch, and by how much their work
// exceeds the mean. What sampling alone could explain counts as nothing.
func (w *walker) judge(t *tally) (j judgement) {
	most, mean := floats.Max(t.work), floats.Dot(t.work, w.weights)
	if most-mean < epsilon {
		return j
	}
	j.jumped = true
	last := w.lastLate()
	clear(w.marks)
	var others, variance, breaks float64
	for m, work := range t.work {
		if work == most {
			w.marks[m>>3] |= 1 << (m & 7)
			others = max(others, 1-w.weights[m])
			variance = max(variance, t.edgeVariance[m])
			breaks = max(breaks, t.breaks[m])
		}
		j.jumped = j.jumped && last != nil && (!last.has(m) || work < (most+mean)/2-epsilon)
	}
	j.variance = (variance + floats.Dot(t.edgeVariance, w.weights)) * others * others
	// Aligned samples show exactly who waited for one that never paused while others worked.
	if !w.aligned || most < t.active {
		sigmas := 1 + math.Sqrt(2*math.Log(float64(len(t.work))))
		breaks = max(breaks, floats.Dot(t.breaks, w.weights), 1)
		// Equal work gives counts that differ by at most one for each break.
		if most-floats.Min(t.work) <= breaks+epsilon && most-mean <= max(sigmas*math.Sqrt(j.variance), others)+epsilon {
			return judgement{}
		}
		most = w.plateau(t, most)
	}
	// A member that does less because it waits for a lock is not short of work.
	j.imbalance = min(most-mean, t.active-mean-t.lost[forLock])
	if j.imbalance < epsilon {
		return judgement{}
	}
	j.late = w.number(w.marks)
	return j
}

// epsilon exceeds the rounding error of a sum of instants.
const epsilon = 1e-6

// plateau corrects the largest count. Of several members that are equally late, those
// on some hosts catch one sample more, and the mean over the hosts is right.
func (w *walker) plateau(t *tally, most float64) float64 {
	var sum, count float64
	for _, tickGroup := range w.tickGroups {
		var best float64
		for _, m := range tickGroup {
			if t.work[m] > best {
				best = t.work[m]
			}
		}
		if best > 0 && best >= most-1 {
			sum, count = sum+best, count+1
		}
	}
	return sum / count
}

func (w *walker) lastLate() *memberSet {
	switch {
	case len(w.judged) > 0:
		return &w.sets[w.judged[len(w.judged)-1].late]
	case len(w.legs) > 0:
		return &w.sets[w.legs[len(w.legs)-1].late]
	}
	return nil
}

func (w *walker) closeEpoch(end int32) {
	for m, was := range w.before {
		if was == working {
			w.epoch.work[m] += float64(end - max(w.edge[m], w.epochFrom))
		}
	}
	if j := w.judge(&w.epoch); j.imbalance > 0 {
		j.from, j.to = w.epochFrom, end
		w.judged = append(w.judged, j)
	} else {
		w.inconclusive.add(&w.epoch)
		w.inconclusiveSteps++
		w.inconclusiveLegs = extend(w.inconclusiveLegs, leg{from: w.epochFrom, to: end})
	}
	w.window.add(&w.epoch)
	w.epoch.reset()
	w.epochFrom = end
	if end-w.windowFrom >= windowLength {
		w.closeWindow(end)
	}
}

func (w *walker) closeWindow(end int32) {
	w.resolution.conclude(end, w.window.lost[forPeer] > w.window.lost[atSync]/3+epsilon)
	if w.resolution.resolved {
		for _, j := range w.judged {
			w.accept(j)
			w.pendingWaits.place(j)
		}
		w.rest.add(&w.inconclusive)
		for _, l := range w.inconclusiveLegs {
			w.restLegs = extend(w.restLegs, l)
		}
		w.restSteps += w.inconclusiveSteps
	} else {
		w.judged = nil
		before := w.imbalance + w.unplaced
		w.closeUnresolved(leg{from: w.windowFrom, to: end})
		w.pendingWaits.placeWindow(w.imbalance + w.unplaced - before)
	}
	w.pendingWaits.passOver(end)
	floats.Add(w.lost[:], w.window.lost[:])
	w.window.reset()
	w.inconclusive.reset()
	w.judged, w.inconclusiveLegs = w.judged[:0], w.inconclusiveLegs[:0]
	w.inconclusiveSteps, w.squares = 0, 0
	w.windowFrom = end
}

// closeUnresolved places what the window's totals prove. Its other waits for the
// team are imbalance too, except as many as the waits for a peer or a lock, which cause them in turn.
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
		w.restLegs, w.restSteps = extend(w.restLegs, window), w.restSteps+1
	}
	if w.aligned {
		w.unplaced += t.lost[atSync] - min(t.lost[forPeer]+t.lost[forLock], t.lost[atSync]) -
			min(j.imbalance, t.lost[atSync])
		w.noise += w.squares - t.lost[atSync]*t.lost[atSync]/float64(window.to-window.from)
	} else if !w.resolution.lasting {
		w.unclear += max(t.lost[atSync]+t.lost[forPeer]-j.imbalance, 0)
	}
}

func (w *walker) accept(j judgement) {
	w.legs, w.imbalance, w.variance = extend(w.legs, j.leg), w.imbalance+j.imbalance, w.variance+j.variance
	w.steps++
	if j.jumped {
		w.jumps++
	}
}

// finish ends the walk. The stretches that proved nothing by themselves may do so together.
func (w *walker) finish(instants int) {
	end := int32(instants)
	if end > w.epochFrom {
		w.closeEpoch(end)
	}
	if end > w.windowFrom {
		w.closeWindow(end)
	}
	w.rest.active++
	if j := w.judge(&w.rest); j.imbalance > 0 {
		w.pendingWaits.placeRest(j.imbalance - min(max(w.unplaced, 0), j.imbalance))
		w.imbalance, w.variance, w.unplaced = w.imbalance+j.imbalance, w.variance+j.variance, w.unplaced-j.imbalance
		for _, l := range w.restLegs {
			w.legs = append(w.legs, leg{l.from, l.to, j.late})
		}
		w.steps += w.restSteps
		slices.SortFunc(w.legs, func(x, y leg) int { return int(x.from - y.from) })
	}
	w.unplaced = max(w.unplaced, 0)
}

// totalVariance is the variance of the imbalance. Where members are not sampled together,
// choosing the latest errs by a part of a sample, the same way in every epoch; the
// more hosts there are to choose from, the larger the part. Its size is from simulation.
func (w *walker) totalVariance() float64 {
	if w.aligned {
		return w.variance
	}
	const leastPart, partPerHosts = 0.1, 0.1
	part := leastPart + partPerHosts*math.Sqrt(math.Log2(float64(len(w.tickGroups))))
	return w.variance + math.Pow(part*float64(w.steps), 2)
}
