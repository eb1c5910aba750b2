package blame

// When steps are shorter than the period, successive samples come from different
// steps, and what the late member is doing during a wait says nothing of why it is
// late. This file finds out whether that is so.

// resolvable is the correlation from one instant to the next above which waits
// outlast samples. Steps shorter than a sample give 0, and waits of two samples in
// steps of ten give 0.37.
const resolvable = 0.2

// resolution judges one window of a team's instants at a time.
//
// Very regular short steps fool the test of correlation, as a stroboscope does: the
// samples show a slow copy of the steps. If the copy is faithful and runs forwards, it
// gives the right answer. Otherwise it shows what cannot happen, which is looked for.
type resolution struct {
	cliques []int
	aligned bool

	left     []nodeID // where each member worked last
	since    []int    // how many releases there had been when its wait began
	releases int
	mostWait bool // at the instant before

	waits, repeats []float64 // for each member
	signs
	lasting, resolved, judged bool
}

// signs are a window's evidence on whether events come in a possible order.
type signs struct {
	pairs, sameLate     float64 // successive instants of a wait, and those with the same late members
	forwards, backwards float64 // releases that look so
	freed, stale        float64 // members released, and those of them that had sat through a release
}

func newResolution(cliques []int, aligned bool) *resolution {
	n := len(cliques)
	return &resolution{cliques: cliques, aligned: aligned, left: make([]nodeID, n), since: make([]int, n),
		waits: make([]float64, n), repeats: make([]float64, n), lasting: true, resolved: true}
}

func (r *resolution) step(before, moves []move) {
	var waiting, late, stillLate, freed float64
	for m, now := range moves {
		was := before[m]
		switch now.stance {
		case atSync, forPeer:
			if waiting, r.waits[m] = waiting+1, r.waits[m]+1; was.stance == now.stance {
				r.repeats[m]++
			}
		case working:
			if late++; was.stance == working {
				stillLate++
			}
		}
		if was.stance == working {
			r.left[m] = was.node
		} else if was.stance == atSync && now.stance != atSync {
			if freed++; r.since[m] < r.releases {
				r.stale++
			}
		}
	}
	mostWait := waiting >= 0.75*float64(len(moves)-1)
	if mostWait && r.mostWait && late > 0 {
		r.pairs, r.sameLate = r.pairs+1, r.sameLate+stillLate/late
	}
	if r.mostWait = mostWait; freed > 0 {
		r.releases, r.freed = r.releases+1, r.freed+freed
		r.vote(before, moves)
	}
	for m, now := range moves {
		if now.stance == atSync && before[m].stance != atSync {
			r.since[m] = r.releases
		}
	}
}

// vote looks at a release. Just before it the late members are where the others were
// before they waited, at the end of a step, and not where those go next. Only members
// that are sampled together can tell.
func (r *resolution) vote(before, moves []move) {
	type place struct {
		clique int
		node   nodeID
	}
	late := map[place]float64{}
	for m, was := range before {
		if was.stance == working {
			late[place{r.cliques[m], was.node}]++
		}
	}
	var forwards, backwards float64
	for m, now := range moves {
		if before[m].stance == atSync && now.stance == working && now.node != r.left[m] {
			forwards, backwards = forwards+late[place{r.cliques[m], r.left[m]}], backwards+late[place{r.cliques[m], now.node}]
		}
	}
	if forwards > backwards {
		r.forwards++
	} else if backwards > forwards {
		r.backwards++
	}
}

// conclude judges a window; a short last one follows the one before it. Afterwards
// lasting says that its waits outlast samples, and resolved that their causes can be
// placed too. inTurn says that members also wait for each other, as in a pipeline;
// played backwards, that has them leave a barrier one by one.
func (r *resolution) conclude(instants float64, inTurn bool) {
	var excess, room float64
	for m, waits := range r.waits {
		chance := waits * waits / instants
		excess, room = excess+r.repeats[m]-chance, room+waits-chance
	}
	impossible := r.pairs > 2 && r.sameLate < r.pairs/2-tiny || r.backwards > r.forwards+1 || r.aligned && inTurn && 3*r.stale > r.freed
	if room > tiny && (instants >= windowLength/4 || !r.judged) {
		r.lasting, r.judged = excess > resolvable*room+tiny, true
		r.resolved = r.lasting && !impossible
	}
	clear(r.waits)
	clear(r.repeats)
	r.signs = signs{}
}
