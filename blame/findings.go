package blame

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/human"
)

const (
	maxHeaviest  = 5
	maxWaitSites = 3
	// alone is the share of a context's work that one worker must have for it to be serial.
	alone = 0.97
)

func (a *analysis) findings(suspects []suspect) ([]Finding, error) {
	slices.SortStableFunc(suspects, func(x, y suspect) int { return cmp.Compare(y.waste, x.waste) })
	loads := make([][]float64, len(suspects))
	s := a.outline.newSums()
	for w := 0; w < len(a.workers) && len(suspects) > 0; w++ {
		cells, err := a.cells(w)
		if err != nil {
			return nil, err
		}
		s.load(cells, cct.State.Useful)
		for i, suspect := range suspects {
			loads[i] = append(loads[i], s.values[suspect.node])
		}
	}
	findings := []Finding{}
	for i, suspect := range suspects {
		f := a.finding(suspect, loads[i])
		var err error
		if f.HotLine, err = a.hotLine(suspect.node, floats.MaxIdx(loads[i])); err != nil {
			return nil, err
		}
		findings = append(findings, f)
	}
	return findings, nil
}

func (a *analysis) finding(s suspect, loads []float64) Finding {
	n := a.outline.nodes[s.node]
	f := Finding{Kind: Imbalance, Path: a.outline.path(s.node), File: n.frame.Source.File, Line: n.frame.Source.Line,
		Contexts: a.contexts(s.node), WasteSeconds: s.waste, WasteErrorSeconds: margin(s.variance),
		MeanSeconds: stat.Mean(loads, nil), Heaviest: []Load{}, Source: []SourceLine{}, WaitsIn: a.waitSites(s)}
	f.Context = f.Contexts[0]
	if a.isSerial(loads) {
		f.Kind = Serial
	}
	most := floats.Max(loads)
	var late, waiters, heaviest []int
	for w, load := range loads {
		if load >= f.MeanSeconds {
			heaviest = append(heaviest, w)
		}
		if load >= (most+f.MeanSeconds)/2 {
			late = append(late, w)
		} else {
			waiters = append(waiters, w)
		}
	}
	f.Late, f.Waiters = human.Workers(a.workers, late), human.Workers(a.workers, waiters)
	slices.SortStableFunc(heaviest, func(x, y int) int { return cmp.Compare(loads[y], loads[x]) })
	for _, w := range heaviest[:min(len(heaviest), maxHeaviest)] {
		worker := a.workers[w]
		f.Heaviest = append(f.Heaviest, Load{worker.Rank, worker.Thread, worker.Host, loads[w]})
	}
	return f
}

// contexts returns the outermost contexts that a node stands for.
func (a *analysis) contexts(id nodeID) []cct.ContextID {
	for len(a.outline.nodes[id].contexts) == 0 {
		id = a.outline.nodes[id].parent
	}
	return a.outline.nodes[id].contexts
}

// isSerial reports whether one worker has all the work, or one thread of each rank.
func (a *analysis) isSerial(loads []float64) bool {
	var leaders float64
	for _, workers := range a.ranks {
		leaders += floats.Max(loads[workers[0] : workers[0]+len(workers)])
	}
	total := floats.Sum(loads)
	return total > 0 && (floats.Max(loads) >= alone*total || len(a.ranks) < len(a.workers) && leaders >= alone*total)
}

// waitSites returns the waits nearest to a suspect that are long enough to be for it.
func (a *analysis) waitSites(s suspect) [][]string {
	idle := a.mean(cct.State.Idle)
	below, scope := a.outline.inclusive(idle), s.node
	for scope != root && below[scope] < s.waste/2 {
		scope = a.outline.nodes[scope].parent
	}
	var sites []nodeID
	for id, seconds := range idle {
		if seconds > 0 && a.outline.contains(scope, nodeID(id)) {
			sites = append(sites, nodeID(id))
		}
	}
	slices.SortStableFunc(sites, func(x, y nodeID) int { return cmp.Compare(idle[y], idle[x]) })
	paths := [][]string{}
	for _, id := range sites[:min(len(sites), maxWaitSites)] {
		if idle[id] >= idle[sites[0]]/5 {
			paths = append(paths, a.outline.path(id))
		}
	}
	return paths
}
