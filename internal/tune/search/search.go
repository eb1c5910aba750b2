// Package search looks for the lowest point of a costly, noisy function on a grid.
// It knows nothing of programs, and chooses no winner: the caller has seen every cost.
package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Axis is one dimension of the grid.
type Axis struct {
	Size int
	// Ordered says that neighbouring places cost about the same. Otherwise the
	// earlier ones are tried first.
	Ordered bool
}

// Point has a place, from 0, on each axis.
type Point []int

// Failed is the cost of a point that cannot be used. It is finite for the simplex's sake.
const Failed = 100.0

// Problem is a function to minimise.
type Problem struct {
	Axes  []Axis // at least one
	Start Point
	// Trials is about how many distinct points may be tried.
	Trials int
	Rand   *rand.Rand
	// Cost gives the logarithm of a point's time, or Failed, or false to end the search.
	// Asking again for a point must be cheap, and may give a better estimate.
	Cost func(Point) (cost float64, ok bool)
}

// Strategy is a way to search.
type Strategy string

// The strategies. Auto is exhaustive if the trials suffice, and otherwise climbs.
const (
	Auto       Strategy = "auto"
	Exhaustive Strategy = "exhaustive"
	Climbing   Strategy = "hill-climbing"
	Annealing  Strategy = "annealing"
	NelderMead Strategy = "nelder-mead"
)

// Strategies lists them all, the default first.
func Strategies() []Strategy { return []Strategy{Auto, Exhaustive, Climbing, Annealing, NelderMead} }

// Size is the number of points of a grid.
func Size(axes []Axis) float64 {
	size := 1.0
	for _, a := range axes {
		size *= float64(a.Size)
	}
	return size
}

// For resolves Auto for a problem.
func (s Strategy) For(p Problem) Strategy {
	switch {
	case s != Auto:
		return s
	case Size(p.Axes) <= float64(p.Trials+1): // the start is known
		return Exhaustive
	}
	return Climbing
}

// Search asks for costs until it has converged, or is told to end.
func (s Strategy) Search(p Problem) {
	w := &walk{Problem: p, seen: map[string]bool{}, best: p.Start}
	switch s.For(p) {
	case Exhaustive:
		w.exhaust()
	case Annealing:
		w.anneal()
	case NelderMead:
		w.restart(w.simplex)
	default:
		w.restart(w.climb)
	}
}

// walk is a search under way.
type walk struct {
	Problem
	seen  map[string]bool
	best  Point
	ended bool
}

func (w *walk) ask(p Point) float64 {
	if w.ended {
		return Failed
	}
	cost, ok := w.Cost(p)
	w.ended = !ok
	if w.ended {
		return Failed
	}
	return cost
}

// cost asks for a point, and keeps track of the best.
func (w *walk) cost(p Point) float64 {
	w.seen[fmt.Sprint(p)] = true
	cost := w.ask(p)
	if cost < w.ask(w.best) && !w.ended {
		w.best = p
	}
	return cost
}

// restart repeats a local search, by turns from the best point and from anywhere, until it has long found nothing.
func (w *walk) restart(descend func(from Point)) {
	const patience = 8
	descend(w.Start)
	for idle := 0; idle < patience && !w.ended; idle++ {
		before, from := w.best, w.best
		if idle%2 == 1 {
			from = w.anywhere()
		}
		descend(from)
		if !slices.Equal(before, w.best) {
			idle = -1
		}
	}
}

func (w *walk) anywhere() Point {
	p := make(Point, len(w.Axes))
	for i, a := range w.Axes {
		p[i] = w.Rand.IntN(a.Size)
	}
	return p
}

// moved returns a copy of p with another place on one axis, or the nearest that there is.
func (w *walk) moved(p Point, axis, place int) Point {
	p = slices.Clone(p)
	p[axis] = min(max(place, 0), w.Axes[axis].Size-1)
	return p
}

// places lists an axis so that any beginning of the list covers it well.
func (a Axis) places() []int {
	places, listed := make([]int, 0, a.Size), make([]bool, a.Size)
	add := func(place int) {
		if !listed[place] {
			places, listed[place] = append(places, place), true
		}
	}
	for parts := 2; a.Ordered && parts < a.Size; parts *= 2 {
		for i := 1; i <= parts; i++ {
			add(int(math.Round(float64(i*(a.Size-1)) / float64(parts))))
		}
	}
	for place := range a.Size {
		add(place)
	}
	return places
}
