package search

// exhaust tries every point. In case it is cut short, it begins with those that
// differ from the start on one axis, and takes the rest in random order.
func (w *walk) exhaust() {
	const mostListed = 1 << 20 // no budget covers more, so drawing at random does as well
	w.acrossAxes(mostListed, func(axis, place int) { w.cost(w.moved(w.Start, axis, place)) })
	size := Size(w.Axes)
	if size > mostListed {
		for i := 0; i < mostListed && !w.ended; i++ {
			w.cost(w.anywhere())
		}
		return
	}
	for _, number := range w.Rand.Perm(int(size)) {
		if w.ended {
			return
		}
		p := make(Point, len(w.Axes))
		for i, a := range w.Axes {
			p[i], number = number%a.Size, number/a.Size
		}
		w.cost(p)
	}
}

// acrossAxes visits the places of all axes in turn, so that a long one does not
// starve the others. Of an ordered axis it takes only so many.
func (w *walk) acrossAxes(most int, visit func(axis, place int)) {
	lists, longest := make([][]int, len(w.Axes)), 0
	for i, a := range w.Axes {
		lists[i] = a.places()
		if a.Ordered {
			lists[i] = lists[i][:min(most, a.Size)]
		}
		longest = max(longest, len(lists[i]))
	}
	for turn := range longest {
		for axis, places := range lists {
			if turn < len(places) && !w.ended {
				visit(axis, places[turn])
			}
		}
	}
}
