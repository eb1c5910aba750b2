package blame

// waitTotals says why members of some teams did not work while others did. It counts
// instants, once for each worker of a member.
type waitTotals struct {
	awaited []float64   // for each node, the waits for a peer that was working there
	nonWork *stateTable // what members did that neither worked nor waited for a lock
	counts  []int32     // a zero for each node, which the teams' walkers use as scratch memory
}

func (g *grid) newWaitTotals() *waitTotals {
	return &waitTotals{g.scopes.vector(), g.scopes.newStateTable(), make([]int32, len(g.scopes.nodes))}
}

// add takes in an instant at which some members work. Samples do not say which
// peer is waited for. In work done in turn it is the one whose turn came last.
func (n *waitTotals) add(w *walker, kinds []waitKind, seen []sample) {
	if w.counts[working]+w.counts[forLock] < len(kinds) {
		n.nonWork.addMembers(w.sizes, kinds, seen)
	}
	if w.counts[forPeer] == 0 {
		return
	}
	latest, peers := int32(-1), 0.0
	for m, at := range w.awaitedAt {
		if at >= latest && kinds[m] == working {
			if at > latest {
				latest, peers = at, 0
			}
			peers++
		}
	}
	for m, at := range w.awaitedAt {
		if at == latest && kinds[m] == working {
			n.awaited[seen[m].node()] += float64(w.workers[forPeer]) / peers
		}
	}
}

// addMembers adds the sizes of the members that neither work nor wait for a lock.
// Neighbours mostly do the same, and are added at once.
func (l *stateTable) addMembers(sizes []int, kinds []waitKind, seen []sample) {
	var last sample
	var sum int
	for m, now := range kinds {
		if now == working || now == forLock {
			continue
		}
		if seen[m] != last && sum > 0 {
			l.add(last.node(), last.state(), float64(sum))
			sum = 0
		}
		last, sum = seen[m], sum+sizes[m]
	}
	if sum > 0 {
		l.add(last.node(), last.state(), float64(sum))
	}
}
