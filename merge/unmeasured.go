package merge

// Children that leave no file, such as the thousands of brief commands of a build, are known only by their CPU time.
// They work while their parent waits, so they are given the idle time of as many slots as their load and the measured
// threads' need together.

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// shortestStretch holds dozens of brief processes, so that its load is steady.
	shortestStretch = 250 * time.Millisecond
	// mostStretches bounds the work for a long run, and mostLoad the slots that a damaged file can ask for.
	mostStretches = 4096
	mostLoad      = 4096
)

// stretch is a part of a rank's life in which unmeasured children took some CPU time.
type stretch struct {
	interval
	cpu time.Duration
}

// stretchesOf returns, in order, those in which they took more than a feeder would.
func stretchesOf(usage []cct.Usage) []stretch {
	if len(usage) == 0 {
		return nil
	}
	start, end := usage[0].Start, usage[0].End
	for _, u := range usage {
		start, end = min(start, u.Start), max(end, u.End)
	}
	stretches := make([]stretch, min(max(end.Sub(start)/shortestStretch, 1), mostStretches))
	length := end.Sub(start)/time.Duration(len(stretches)) + 1
	for i := range stretches {
		from := start.Add(time.Duration(i) * length)
		stretches[i].interval = interval{from, min(from.Add(length), end)}
	}
	for _, u := range usage {
		for i := int(u.Start.Sub(start) / length); i < len(stretches) && stretches[i].start < u.End; i++ {
			within := min(stretches[i].end, u.End).Sub(max(stretches[i].start, u.Start))
			stretches[i].cpu += time.Duration(float64(u.CPU) * float64(within) / float64(u.End.Sub(u.Start)))
		}
	}
	return slices.DeleteFunc(stretches, func(s stretch) bool { return float64(s.cpu) < feederShare*float64(length) })
}

func intervalsOf(stretches []stretch) (intervals []interval) {
	for _, s := range stretches {
		intervals = extend(intervals, s.interval)
	}
	return intervals
}

// slotsNeeded returns for each stretch how many slots its load fills, given when each slot is busy, and how many times
// their CPU time the children are thought to last.
func slotsNeeded(stretches []stretch, busy [][]interval, slowness float64) []int {
	needed := make([]int, len(stretches))
	for i, s := range stretches {
		load := slowness * float64(s.cpu)
		for _, intervals := range busy {
			load += float64(overlap([]interval{s.interval}, intervals))
		}
		needed[i] = max(int(min(math.Ceil(load/float64(max(s.end.Sub(s.start), 1))-feederShare), mostLoad)), 1)
	}
	return needed
}

// slownessOf returns how many times their CPU time some threads took, for want of cores.
func slownessOf(threads []*thread) float64 {
	var cpu, queued float64
	for _, t := range threads {
		cpu += float64(t.row.Total(cct.CPU))
		queued += float64(max(t.Queued, 0))
	}
	return 1 + queued/max(cpu, 1)
}

// addUnmeasured adds to the slots, and to new ones if need be, threads that stand for the unmeasured children.
func addUnmeasured(slots [][]*thread, stretches []stretch, p *cct.Profile, tree *cct.Tree) [][]*thread {
	if len(stretches) == 0 || len(slots) == 0 {
		return slots
	}
	busy := make([][]interval, len(slots))
	for i, members := range slots {
		busy[i] = whenAny(members)
	}
	// Only CPU time proves that there is another slot, and a moment's load may be a coincidence of ends.
	proven := slices.Sorted(slices.Values(slotsNeeded(stretches, busy, 1)))
	needed := slotsNeeded(stretches, busy, slownessOf(slices.Concat(slots...)))
	for len(slots) < proven[int((1-feederShare)*float64(len(proven)-1))] {
		slots, busy = append(slots, nil), append(busy, nil)
	}
	fillers := make([]thread, len(slots))
	for i, s := range stretches {
		vacant, order := make([][]interval, len(slots)), make([]int, len(slots))
		for k := range slots {
			vacant[k], order[k] = subtract([]interval{s.interval}, busy[k]), k
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(total(vacant[a]), total(vacant[b])) })
		order = order[:min(needed[i], len(order))]
		var room time.Duration
		for _, k := range order {
			room += total(vacant[k])
		}
		for _, k := range order {
			fillers[k].intervals = append(fillers[k].intervals, vacant[k]...)
			fillers[k].busy += time.Duration(float64(total(vacant[k])) * min(float64(s.cpu)/float64(max(room, 1)), 1))
		}
	}
	context := tree.Child(0, cct.Frame{Kind: cct.Job, Name: cct.UnmeasuredProcesses})
	for k, f := range fillers {
		if len(f.intervals) > 0 {
			slots[k] = append(slots[k], standIn(unite(f.intervals), f.busy, context, p))
		}
	}
	return slices.DeleteFunc(slots, func(members []*thread) bool { return len(members) == 0 })
}

// standIn returns a thread that works in one context during some intervals, and is otherwise absent.
func standIn(intervals []interval, cpu time.Duration, context cct.ContextID, p *cct.Profile) *thread {
	t := &thread{Thread: &cct.Thread{Process: -1, Start: intervals[0].start, End: intervals[len(intervals)-1].end},
		busy: total(intervals), intervals: intervals, row: metrics.Row{Width: len(p.Metrics)}}
	costs := make([]int64, len(p.Metrics))
	costs[cct.Wall], costs[cct.CPU] = int64(t.busy), int64(cpu)
	t.row.Add(metrics.Key{Context: context, State: cct.Working}, costs...)
	for i, s := range intervals {
		if i > 0 {
			t.Trace = append(t.Trace, cct.Span{End: s.start, State: cct.Absent})
		}
		t.Trace = append(t.Trace, cct.Span{End: s.end, Context: context, State: cct.Working})
	}
	return t
}
