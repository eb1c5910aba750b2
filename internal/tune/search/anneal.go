package search

import "math"

const (
	// A point that is slower by the temperature is accepted one time in e.
	hottest, coldest = 0.1, 0.003
	// revisits bounds the steps for each trial, since those to known points use none up.
	revisits = 20
)

// anneal takes random steps, uphill too. They shorten and grow choosier as the trials run out.
func (w *walk) anneal() {
	trials := max(min(float64(w.Trials), Size(w.Axes)), 1)
	at, settled := w.Start, false
	for steps := 0.0; steps < revisits*trials && !w.ended; steps++ {
		done := min(max(float64(len(w.seen)), steps/revisits)/trials, 1)
		if done > 0.6 && !settled { // spend the rest in the deepest valley
			at, settled = w.best, true
		}
		next := w.neighbour(at, done)
		if w.Rand.IntN(3) == 0 {
			next = w.neighbour(next, done)
		}
		temperature := hottest * math.Pow(coldest/hottest, done)
		if w.cost(next)-w.cost(at) <= temperature*w.Rand.ExpFloat64() {
			at = next
		}
	}
}

func (w *walk) neighbour(p Point, done float64) Point {
	axis := w.Rand.IntN(len(w.Axes))
	a := w.Axes[axis]
	if !a.Ordered {
		return w.moved(p, axis, w.Rand.IntN(a.Size))
	}
	step := w.Rand.NormFloat64() * math.Pow(float64(a.Size)/2, 1-done)
	return w.moved(p, axis, p[axis]+int(math.Copysign(math.Ceil(math.Abs(step)), step)))
}
