package perfscript

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// Names of markers.
const (
	offCPU    = "[off CPU]"
	preempted = "[waiting for a processor]"
)

// byRules leaves a state to the rules.
const byRules = cct.NumStates

var systemPath = regexp.MustCompile(`^(/usr)?/lib`)

// converter makes the profile of one rank.
type converter struct {
	*recording
	builder *readkit.Builder
	nodes   map[cct.ContextID]cct.ContextID
	leaves  map[cct.ContextID]leaf
	others  []int32
	gaps    cct.State // of time off the processor
}

type leaf struct {
	node  cct.ContextID
	state cct.State
	polls bool // in MPI's progress engine or at a barrier, where threads yield and sleep
}

func (r *recording) profile(rank int, threads []*member, others []int32) (*cct.Profile, error) {
	var metrics []cct.Metric
	for _, event := range others {
		metrics = append(metrics, r.metric(event))
	}
	c := &converter{recording: r, builder: readkit.NewBuilder(rank, r.period, metrics...), others: others,
		nodes: map[cct.ContextID]cct.ContextID{0: 0}, leaves: map[cct.ContextID]leaf{}}
	if len(threads) == 0 {
		return nil, readkit.ErrNoSamples
	}
	busiest := slices.MaxFunc(threads, func(a, b *member) int { return cmp.Compare(a.work, b.work) })
	const share = 20 // a thread with less than this part of the busiest's work may be a helper
	crew := slices.DeleteFunc(slices.Clone(threads), func(m *member) bool { return m.work < busiest.work/share })
	c.gaps = cct.Unknown
	if len(crew) > 1 {
		c.gaps = cct.WaitThread
	}
	var off, life float64
	together := overlaps(crew)
	for i, m := range threads {
		t := c.builder.Thread(i)
		t.Process = m.process
		t.Team = len(crew) > 1 && m.work >= busiest.work/share && (!m.first || r.worksBeside(m, busiest, together))
		if blocked := c.convert(m, t); m.work >= busiest.work/share {
			off, life = off+float64(blocked), life+float64(t.End-t.Start)
		}
	}
	p, err := c.builder.Finish()
	if err != nil {
		return nil, err
	}
	p.Fixed, p.Traced, p.Host, p.Program = false, true, r.host, busiest.binary
	p.Warnings, p.Unreadable = slices.Concat(r.assumed, noLinesWarning(r.withoutLines)), r.withoutLines
	if r.lost > 0 && rank == 0 {
		p.Lost = map[string]int64{"perf_buffer_full": r.lost}
	}
	if off <= 0.02*life {
		return p, nil
	}
	p.Warnings = append(p.Warnings, r.offCPUWarning())
	if len(crew) > 1 && !r.hasSwitches && !r.ranFreely(crew) {
		dropTraces(p)
		p.Warnings = append(p.Warnings,
			cct.Warning{Code: cct.NoOrder, Message: "the threads seem to have shared " +
				"processors, so the order of their samples is not used, " +
				"and an imbalance that moves between them is not seen"})
	}
	return p, nil
}

// overlaps returns a function that counts the threads that live at a time.
func overlaps(crew []*member) func(cct.Time) int {
	var starts, ends []cct.Time
	for _, m := range crew {
		starts, ends = append(starts, m.samples[0].time), append(ends, m.samples[len(m.samples)-1].time)
	}
	slices.Sort(starts)
	slices.Sort(ends)
	return func(at cct.Time) int {
		begun, _ := slices.BinarySearch(starts, at+1)
		ended, _ := slices.BinarySearch(ends, at)
		return begun - ended
	}
}

// worksBeside reports whether a first thread of the crew does a real share of the work while others live.
func (r *recording) worksBeside(first, busiest *member, living func(cct.Time) int) bool {
	var beside int64
	for _, s := range first.samples {
		if living(s.time) > 1 {
			beside = min(beside+r.ticks(s), first.work)
		}
	}
	return beside >= first.work/2 && beside >= busiest.work/5
}

// withoutLines returns the user's binaries if perf was not asked for lines.
func withoutLines(frames []cct.Frame) []string {
	own := map[string]bool{}
	for _, f := range frames {
		if f.Kind == cct.Statement {
			return nil
		}
		if strings.HasPrefix(f.Module, "/") && !systemPath.MatchString(f.Module) {
			own[f.Module] = true
		}
	}
	return slices.Sorted(maps.Keys(own))
}

func noLinesWarning(binaries []string) []cct.Warning {
	if len(binaries) == 0 {
		return nil
	}
	return []cct.Warning{{Code: codeNoLines,
		Message: "perf printed no source lines for " + strings.Join(binaries, ", ") +
			"; build with -g, and print with `-F +srcline --full-source-path`"}}
}

func (r *recording) offCPUWarning() cct.Warning {
	if r.hasSwitches {
		return cct.Warning{Code: codeOffCPU,
			Message: "perf does not tell where or why a thread blocked, so locks, barriers, " +
				"input and sleep look alike; `hpcimb run` tells them apart"}
	}
	return cct.Warning{Code: codeOffCPU,
		Message: "perf does not tell why a thread was off the CPU, so one that had to share its core looks " +
			"like one that waited; record with --switch-events and print with --show-switch-events, " +
			"or use `hpcimb run`"}
}

// ranFreely reports whether the threads ever all ran at once, and some one of them
// nearly always. If not, their gaps may be turns at a processor, and no waits.
func (r *recording) ranFreely(crew []*member) bool {
	const window = 4 // periods
	type use struct {
		threads, last int
		time          int64
	}
	windows := map[cct.Time]use{}
	var most use
	for _, m := range crew {
		for _, s := range m.samples {
			key := s.time / cct.Time(window*r.period)
			u := windows[key]
			u.time += r.weight(s)
			if u.last != m.tid {
				u.threads, u.last = u.threads+1, m.tid
			}
			windows[key], most.threads, most.time = u, max(most.threads, u.threads), max(most.time, u.time)
		}
	}
	full, slack := float64(window*r.period), 0
	for _, u := range windows {
		if float64(u.time) < 0.7*full {
			slack++
		}
	}
	return float64(most.time) >= 0.85*float64(most.threads)*full && slack <= 2+len(windows)/20
}

// convert lays out a thread's samples. Each stands for the time just before it, and what is left between them is a gap.
func (c *converter) convert(m *member, t *readkit.Thread) (blocked time.Duration) {
	costs, switches, begun := readkit.NewAccumulator(t), m.switches, false
	var before leaf
	for _, s := range m.samples {
		if c.builder.Err() != nil {
			break
		}
		at := c.leaf(s.stack)
		weight := c.weight(s)
		if weight == 0 {
			if i := slices.Index(c.others, s.event); i >= 0 {
				costs.Add(at.state, at.node, cct.Samples+1+i, max(s.period, 1))
			}
			continue
		}
		if !begun {
			t.Start, t.End, begun = s.time-cct.Time(weight), s.time-cct.Time(weight), true
		}
		var queued time.Duration
		queued, switches = preemption(switches, t.End, s.time)
		// Less than half a sample is the timer's jitter.
		if gap := s.time.Sub(t.End) - time.Duration(weight); gap > max(time.Duration(weight), c.period)/2 {
			queued = min(queued, gap)
			t.Queued += queued
			if before.polls && at.polls {
				pass(costs, t, before, gap)
			} else {
				pass(costs, t, c.marker(offCPU, c.gaps), gap-queued)
				pass(costs, t, c.marker(preempted, cct.Unknown), queued)
				blocked += gap - queued
			}
		}
		costs.Add(at.state, at.node, cct.Wall, weight)
		costs.Add(at.state, at.node, cct.CPU, weight)
		costs.Add(at.state, at.node, cct.Samples, 1)
		costs.Extend(at.state, at.node, s.time)
		t.End, before = s.time, at
	}
	costs.Close()
	return blocked
}

func (c *converter) marker(name string, state cct.State) leaf {
	return leaf{node: c.builder.Child(0, c.builder.Frame(cct.Frame{Kind: cct.Marker, Name: name})), state: state}
}

// pass lets a thread spend time off the processor.
func pass(costs *readkit.Accumulator, t *readkit.Thread, at leaf, d time.Duration) {
	if d > 0 {
		t.End = t.End.Add(d)
		costs.Add(at.state, at.node, cct.Wall, int64(d))
		costs.Extend(at.state, at.node, t.End)
	}
}

// preemption returns for how long a thread wanted a processor between two of its samples, and the switches after them.
func preemption(switches []contextSwitch, from, to cct.Time) (queued time.Duration, rest []contextSwitch) {
	for ; len(switches) > 1 && switches[1].time <= to; switches = switches[1:] {
		if s := switches[0]; s.out && s.preempted && s.time >= from {
			queued += switches[1].time.Sub(s.time)
		}
	}
	return queued, switches
}
