package loops

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// Code between two barriers is taken to hold no loop if it takes less than leastStretch
// each time, plus the coldStart that even the end of a reduction takes at first.
const leastStretch, coldStart = 1e-6, 50e-6

// describe returns nil for what turns out to be no loop.
func (r *record) describe(tree *cct.Tree, o Options) *Loop {
	l := &Loop{Runtime: "libgomp", Schedule: r.schedule, AtRuntime: r.has(flagAtRuntime), Ordered: r.has(flagOrdered),
		Cancelled: r.has(flagCancelled), Team: r.team, Instances: max(r.led, 1), Folded: r.folded,
		Slowest: []Chunk{}, Costs: []Cost{}, Diagnoses: []Diagnosis{}, WhatIf: []Prediction{}, Notes: []string{}}
	if r.has(flagLibomp) {
		l.Runtime = "libomp"
	}
	r.locate(l, tree)
	r.bound(l)
	r.addThreads(l, o.Chunks)
	profiles := r.profiles(l)
	if l.Bounds == HiddenBounds && l.Space == nil && l.Seconds < coldStart+leastStretch*float64(l.Instances) {
		return nil
	}
	if l.Bounds != HiddenBounds && r.count > 0 {
		l.Costs = r.costs(profiles)
		if !l.Ordered && !l.Cancelled {
			predict(l, profiles, o)
		}
	}
	diagnose(l)
	annotate(l)
	return l
}

// locate names the loop by the function that holds it.
func (r *record) locate(l *Loop, tree *cct.Tree) {
	l.File, l.Line, l.Context = r.site.Position.File, r.site.Position.Line, r.site.Context
	path := r.site.Path
	for ; len(path) > 0 && !r.heldBy(path[len(path)-1]); path = path[:len(path)-1] {
		if f := path[len(path)-1]; f.Kind == cct.Inlined && f.Call.Line > 0 {
			l.File, l.Line = f.Call.File, f.Call.Line
		}
	}
	for l.Context > 0 && !r.heldBy(tree.Frame(l.Context)) {
		l.Context = tree.Parent(l.Context)
	}
	l.Name = "[unknown]"
	path = path[max(slices.IndexFunc(path, func(f cct.Frame) bool { return rules.Is(f, rules.Main) }), 0):]
	for _, f := range path {
		if f.Kind != cct.Root {
			l.Frames, l.Name = append(l.Frames, f), f.Name
		}
	}
	l.Path = l.Frames.Names()
}

// heldBy is false for the runtime's entries, which the merge names from the call. gcc gives the
// barrier after a static loop no line of its own, so it may seem to be in what the loop inlined.
func (r *record) heldBy(f cct.Frame) bool {
	stretch := r.has(flagHidden) && r.count == 0
	return (f.Kind == cct.Function || f.Kind == cct.Inlined && !stretch) && !rules.Is(f, rules.OpenMPEntry)
}

func (r *record) bound(l *Loop) {
	l.Bounds = SourceBounds
	switch {
	case r.has(flagHidden):
		l.Bounds = HiddenBounds
	case r.has(flagNormalised) || r.tooLarge():
		l.Bounds = NormalisedBounds
	}
	if r.count > 0 {
		l.Space = &Space{Step: int64(r.step), Count: r.count}
		l.Space.First, l.Space.Last = r.values(r.first, r.step, r.count)
		if r.tooLarge() {
			l.Space.Step = 1
		}
	}
}

func (r *record) addThreads(l *Loop, listChunks bool) {
	for _, number := range slices.Sorted(maps.Keys(r.threads)) {
		t := r.threads[number]
		l.Threads, l.ChunkCount, l.Iterations = append(l.Threads, *t), l.ChunkCount+t.Chunks, l.Iterations+t.Iterations
		l.OverheadSeconds += t.OverheadSeconds / float64(l.Team)
	}
	if l.Bounds == HiddenBounds {
		l.Iterations = uint64(r.space)
	}
	for _, c := range r.slowest {
		l.Slowest = append(l.Slowest, r.chunk(c))
	}
	var overheads []int64
	for _, in := range r.instances {
		for _, v := range in.visits {
			for _, p := range v.pieces {
				overheads = append(overheads, p.overhead)
				if listChunks {
					l.Chunks = append(l.Chunks, r.chunk(v.raw(p)))
				}
			}
		}
	}
	slices.SortStableFunc(l.Chunks, func(a, b Chunk) int { return cmp.Compare(a.StartSeconds, b.StartSeconds) })
	if len(overheads) > 0 {
		usual, _ := metrics.Middles(overheads)
		l.ChunkOverheadSeconds = seconds(usual)
	}
}
