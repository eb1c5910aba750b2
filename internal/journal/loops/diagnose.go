package loops

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

func (l *Loop) diagnosis(kind, format string, args ...any) {
	l.Diagnoses = append(l.Diagnoses, Diagnosis{kind, fmt.Sprintf(format, args...)})
}

func diagnose(l *Loop) {
	if l.Space == nil || l.Cancelled {
		return
	}
	diagnoseCounts(l)
	if !l.Ordered && len(l.Costs) > 1 && !diagnoseHeavy(l) {
		diagnoseSlope(l)
	}
}

func diagnoseCounts(l *Loop) {
	const uneven, dear = 1.2, 0.1
	team, instances := float64(l.Team), float64(l.Instances)
	iterations, chunks := float64(l.Iterations)/instances, float64(l.ChunkCount)/instances
	switch {
	case l.Team > 1 && math.Ceil(iterations/team) >= uneven*iterations/team &&
		(iterations < team || l.WasteSeconds > dear*l.Seconds):
		l.diagnosis(fewIterations, "Too few iterations for the team: "+
			"%s for %d threads. Collapse it with an inner loop, or split its iterations.",
			textfmt.Count(int(iterations+0.5), "iteration"), l.Team)
	case l.Bounds == HiddenBounds:
	case chunks < team && iterations >= team && l.Schedule.Chunk > 1:
		l.diagnosis(largeChunks, "Chunks are too large: %s for %d threads.",
			textfmt.Count(int(chunks+0.5), "chunk"), l.Team)
	case !l.Ordered && chunks > 8*team && l.ChunkOverheadSeconds*float64(l.ChunkCount)/team > dear*l.Seconds:
		l.diagnosis(smallChunks, "Chunks are too small: one runs for %s, and asking for it takes %s.",
			textfmt.Seconds(l.work()/float64(l.ChunkCount)), textfmt.Seconds(l.ChunkOverheadSeconds))
	}
}

func (l *Loop) work() (sum float64) {
	for _, t := range l.Threads {
		sum += t.Seconds
	}
	return sum
}

// diagnoseHeavy looks for a small part of the iterations that holds much of the work.
func diagnoseHeavy(l *Loop) bool {
	const dearer, few, much = 4, 0.15, 0.2
	usual := usualCost(l.Costs)
	heavy := slices.DeleteFunc(slices.Clone(l.Costs), func(c Cost) bool { return c.IterationSeconds <= dearer*usual })
	var sum float64
	for _, c := range heavy {
		sum += c.Seconds
	}
	if len(heavy) == 0 || float64(len(heavy)) > max(few*float64(len(l.Costs)), 1) || sum < much*l.work() {
		return false
	}
	worst := slices.MaxFunc(heavy, func(a, b Cost) int { return cmp.Compare(a.IterationSeconds, b.IterationSeconds) })
	first, last, each := worst.First, worst.Last, worst.IterationSeconds
	if i := slices.IndexFunc(l.Slowest, func(c Chunk) bool { return overlap(c.First, c.Last, first, last) }); i >= 0 {
		c := l.Slowest[i]
		if c.Seconds*float64(l.Instances) > worst.Seconds/2 && first != last || c.Iterations > 1 && first == last {
			first, last, each = c.First, c.Last, c.Seconds/float64(c.Iterations)
		}
	}
	remedy := ""
	if first == last && l.Team > 1 && l.Best == nil && l.WasteSeconds > worthwhile*l.Seconds {
		remedy = " Start the heavy ones first, or split them."
	}
	l.diagnosis(heavyIterations,
		"A few heavy iterations hold %s of the work. The worst: %s, at %s an iteration against the usual %s.%s",
		textfmt.Percent(min(sum/l.work(), 1)), Iterations(first, last), textfmt.Seconds(each),
		textfmt.Seconds(usual), remedy)
	return true
}

func overlap(a, b, c, d int64) bool { return min(a, b) <= max(c, d) && min(c, d) <= max(a, b) }

func usualCost(costs []Cost) float64 {
	each := make([]float64, len(costs))
	for i, c := range costs {
		each[i] = c.IterationSeconds
	}
	usual, _ := metrics.Middles(each)
	return usual
}

// diagnoseSlope compares the quarters of the loop.
func diagnoseSlope(l *Loop) {
	const steep, noise = 1.5, 0.9
	n, parts := len(l.Costs), min(len(l.Costs), 4)
	var usual []float64
	rises, falls := true, true
	for i := range parts {
		usual = append(usual, usualCost(l.Costs[n*i/parts:n*(i+1)/parts]))
		if i > 0 {
			rises, falls = rises && usual[i] >= noise*usual[i-1], falls && usual[i-1] >= noise*usual[i]
		}
	}
	const text = "The cost %s along the loop, from %s an iteration near its start to %s near its end."
	switch first, last := usual[0], usual[parts-1]; {
	case rises && last > steep*first:
		l.diagnosis(risingCost, text, "rises", textfmt.Seconds(first), textfmt.Seconds(last))
	case falls && first > steep*last:
		l.diagnosis(fallingCost, text, "falls", textfmt.Seconds(first), textfmt.Seconds(last))
	}
}

// Iterations words inclusive bounds: "iteration 7", "iterations 9 to 0".
func Iterations(first, last int64) string {
	if first == last {
		return fmt.Sprintf("iteration %d", first)
	}
	return fmt.Sprintf("iterations %d to %d", first, last)
}

// annotate says what the figures cannot show.
func annotate(l *Loop) {
	const tiny = 1e-6 // of a chunk, beside which tracing it is not negligible
	note := func(applies bool, text string) {
		if applies {
			l.Notes = append(l.Notes, text)
		}
	}
	hidden := l.Bounds == HiddenBounds
	note(hidden && l.Space == nil,
		"Chunk bounds are hidden: gcc compiles static schedules inline. These are the threads' times in the region, "+
			"from one barrier to the next, whatever code that is. "+l.toSeeMore())
	note(hidden && l.Space != nil,
		"Chunk bounds are hidden: under static with a chunk size, the program works them out by itself. "+l.toSeeMore())
	note(l.Bounds == NormalisedBounds,
		"Iterations are normalised: they count from 0 in steps of 1, whatever the source says.")
	note(l.Ordered,
		"The loop is ordered, so its times include waiting for earlier iterations, and no schedule is predicted.")
	note(l.Cancelled,
		"The loop was cancelled, so some iterations that were handed out did not run, and no schedule is predicted.")
	note(slices.ContainsFunc(l.WhatIf, func(p Prediction) bool { return p.Interpolated && p.Threads == l.Team }),
		"Some predictions are interpolated and may be far off: "+
			"they cut up long recorded chunks as if their iterations cost the same. "+l.toSeeMore())
	note(!hidden && l.ChunkCount > 0 && l.work() < tiny*float64(l.ChunkCount),
		"Chunks are so short that tracing them adds to these times.")
}

// toSeeMore names a schedule whose chunks are fine enough to predict any other.
func (l *Loop) toSeeMore() string {
	const enough = 4096 // chunks in an instance
	fine := Schedule{Dynamic, 1}
	if l.Space != nil {
		fine.Chunk = max(l.Space.Count/enough, 1)
	}
	if l.Folded && l.Bounds != HiddenBounds && l.Schedule.Chunk == fine.Chunk {
		return "To see more, trace a shorter run."
	}
	if l.AtRuntime {
		return fmt.Sprintf("To see more, record with OMP_SCHEDULE=%v.", fine)
	}
	return fmt.Sprintf("To see more, give the loop schedule(runtime) and record with OMP_SCHEDULE=%v.", fine)
}
