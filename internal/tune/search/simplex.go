package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"
)

// simplex runs Nelder and Mead's method in the unit cube, in which each point of the grid has a cell.
func (w *walk) simplex(from Point) {
	const stalled = 10 // iterations for each axis without a better cell
	origin := make([]float64, len(from))
	for i, a := range w.Axes {
		origin[i] = (float64(from[i]) + 0.5) / float64(a.Size)
	}
	method := &optimize.NelderMead{InitialVertices: [][]float64{origin}, InitialValues: []float64{w.costAt(origin)}}
	reach := 0.5
	if len(w.seen) > 1 { // a restart must not repeat the last
		reach *= w.Rand.Float64()
	}
	for i, a := range w.Axes {
		vertex, cell := slices.Clone(origin), 1/float64(a.Size)
		step := max(reach, cell)
		if !a.Ordered {
			step = float64(1+w.Rand.IntN(max(a.Size-1, 1))) * cell
		}
		vertex[i] += step
		switch {
		case vertex[i] > 1 && a.Ordered:
			vertex[i] -= 2 * step
		case vertex[i] > 1:
			vertex[i]--
		}
		method.InitialVertices = append(method.InitialVertices, vertex)
		method.InitialValues = append(method.InitialValues, w.costAt(vertex))
	}
	problem := optimize.Problem{Func: w.costAt, Status: func() (optimize.Status, error) {
		if w.ended {
			return optimize.FunctionEvaluationLimit, nil
		}
		return optimize.NotTerminated, nil
	}}
	converger := &optimize.FunctionConverge{Absolute: 1e-4, Iterations: stalled * len(from)}
	settings := &optimize.Settings{Converger: converger}
	_, _ = optimize.Minimize(problem, origin, settings, method) // however it ends, w.best has the result
}

// costAt is the cost of the cell at x. Outside the cube it rises, which turns the simplex back.
func (w *walk) costAt(x []float64) float64 {
	p, outside := make(Point, len(x)), 0.0
	for i, a := range w.Axes {
		inside := min(max(x[i], 0), 1)
		p[i] = min(int(inside*float64(a.Size)), a.Size-1)
		outside += math.Abs(x[i] - inside)
	}
	return w.cost(p) + outside
}
