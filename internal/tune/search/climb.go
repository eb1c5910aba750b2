package search

// landmarks is how many places of an ordered axis are tried before steps are taken along it.
const landmarks = 4

// climb changes one axis at a time, in ever smaller steps, and keeps each change that helps.
// At the finest it also changes two, to follow a valley that runs between axes.
func (w *walk) climb(at Point) {
	try := func(p Point) bool {
		better := w.cost(p) < w.cost(at) && !w.ended
		if better {
			at = p
		}
		return better
	}
	w.acrossAxes(landmarks, func(axis, place int) { try(w.moved(at, axis, place)) })
	for parts, finest := 2*landmarks, false; !finest && !w.ended; parts *= 2 {
		finest = true
		for axis, a := range w.Axes {
			if !a.Ordered {
				continue
			}
			step := max(a.Size/parts, 1)
			finest = finest && step == 1
			for range a.Size {
				if !try(w.moved(at, axis, at[axis]+step)) && !try(w.moved(at, axis, at[axis]-step)) {
					break
				}
			}
		}
	}
	for _, p := range w.diagonals(at) {
		try(p)
	}
}

// diagonals lists the points that are one step from p on each of two ordered axes.
func (w *walk) diagonals(p Point) (points []Point) {
	for i, a := range w.Axes {
		for j, b := range w.Axes[:i] {
			if !a.Ordered || !b.Ordered {
				continue
			}
			for _, step := range [][2]int{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
				points = append(points, w.moved(w.moved(p, i, p[i]+step[0]), j, p[j]+step[1]))
			}
		}
	}
	return points
}
