package blame

// notes say why members of some teams did not work while others did. They count
// instants, once for each worker of a member.
type notes struct {
	awaited []float64
	mishaps *ledger
	counts  []int32 // lent to the teams' walkers
}

func (g *grid) newNotes() *notes {
	return &notes{g.scopes.vector(), g.scopes.newLedger(), make([]int32, len(g.scopes.nodes))}
}

// attribute takes in an instant at which some members work. Samples do not say which
// peer is waited for. In work done in turn it is the one whose turn came last.
func (n *notes) attribute(w *walker, stances []stance, seen []glimpse) {
	if w.counts[working]+w.counts[forLock] < len(stances) {
		n.mishaps.addMembers(w.sizes, stances, seen)
	}
	if w.counts[forPeer] == 0 {
		return
	}
	latest, peers := int32(-1), 0.0
	for m, at := range w.awaitedAt {
		if at >= latest && stances[m] == working {
			if at > latest {
				latest, peers = at, 0
			}
			peers++
		}
	}
	for m, at := range w.awaitedAt {
		if at == latest && stances[m] == working {
			n.awaited[seen[m].node()] += float64(w.workers[forPeer]) / peers
		}
	}
}

// addMembers adds the sizes of the members that neither work nor wait for a lock.
// Neighbours mostly do the same, and are added at once.
func (l *ledger) addMembers(sizes []int, stances []stance, seen []glimpse) {
	var last glimpse
	var sum int
	for m, now := range stances {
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
