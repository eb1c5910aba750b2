package perfscript

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/format"
)

// Names of markers.
const (
	offCPU    = "[off CPU]"
	preempted = "[waiting for a processor]"
)

// byRules leaves a state to the rules.
const byRules = cct.NumStates

var (
	gompModule = regexp.MustCompile(`^libgomp[.-]`)
	// What libgomp does unnamed below these is no wait for the team.
	gompOther = regexp.MustCompile(`^(GOMP_(critical|atomic|ordered|task|doacross|loop_.*_(next|start))|omp_)`)
	futexCall = regexp.MustCompile(`^(__\w+_sys_futex|do_futex)$`)
)

// converter makes the profile of one rank.
type converter struct {
	*recording
	builder *format.Builder
	nodes   map[cct.ContextID]cct.ContextID
	leaves  map[cct.ContextID]leaf
	others  []int32
	gaps    cct.State // of time off the processor
}

type leaf struct {
	node  cct.ContextID
	state cct.State
}

func (r *recording) profile(rank int, threads []*member, others []int32) (*cct.Profile, error) {
	var metrics []cct.Metric
	for _, event := range others {
		metrics = append(metrics, r.metric(event))
	}
	c := &converter{recording: r, builder: format.NewBuilder(rank, r.period, metrics...), others: others,
		nodes: map[cct.ContextID]cct.ContextID{0: 0}, leaves: map[cct.ContextID]leaf{}}
	if len(threads) == 0 {
		return nil, format.ErrNoSamples
	}
	busiest := slices.MaxFunc(threads, func(a, b *member) int { return cmp.Compare(a.work, b.work) })
	const share = 20 // a thread with less than this part of the busiest's work may be a helper
	crew := slices.DeleteFunc(slices.Clone(threads), func(m *member) bool { return m.work < busiest.work/share })
	if c.gaps = cct.Unknown; len(crew) > 1 && (r.hasSwitches || r.ranTogether(crew)) {
		c.gaps = cct.WaitThread
	}
	var off, life float64
	for i, m := range threads {
		t := c.builder.Thread(i)
		t.Process, t.Team = m.process, len(crew) > 1 && !m.first && m.work >= busiest.work/share
		if blocked := c.convert(m, t); m.work >= busiest.work/share {
			off, life = off+float64(blocked), life+float64(t.End-t.Start)
		}
	}
	p, err := c.builder.Finish()
	if err != nil {
		return nil, err
	}
	p.Fixed, p.Traced, p.Host, p.Program, p.Warnings = false, true, r.host, busiest.binary, slices.Clone(r.assumed)
	if r.lost > 0 && rank == 0 {
		p.Lost = map[string]int64{"perf_buffer_full": r.lost}
	}
	if off > 0.02*life {
		p.Warnings = append(p.Warnings, r.offCPUWarning())
	}
	return p, nil
}

func (r *recording) offCPUWarning() cct.Warning {
	if r.hasSwitches {
		return cct.Warning{Code: codeOffCPU, Message: "perf does not tell where or why a thread blocked, so locks, barriers, " +
			"input and sleep look alike; `hpcimb run` tells them apart"}
	}
	return cct.Warning{Code: codeOffCPU, Message: "perf does not tell why a thread was off the CPU, so one that had to share its core looks " +
		"like one that waited; record with --switch-events and print with --show-switch-events, or use `hpcimb run`"}
}

// ranTogether reports whether there was a processor for each thread. If not, gaps are no sign of waiting.
func (r *recording) ranTogether(crew []*member) bool {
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
			if u.time += r.weight(s); u.last != m.tid {
				u.threads, u.last = u.threads+1, m.tid
			}
			windows[key], most.threads, most.time = u, max(most.threads, u.threads), max(most.time, u.time)
		}
	}
	return float64(most.time) >= 0.85*float64(most.threads)*float64(window*r.period)
}

// convert lays out a thread's samples. Each stands for the time just before it, and what is left between them is a gap.
func (c *converter) convert(m *member, t *format.Thread) (blocked time.Duration) {
	ledger, switches, begun := format.NewLedger(t), m.switches, false
	for _, s := range m.samples {
		at := c.leaf(s.stack)
		weight := c.weight(s)
		if weight == 0 {
			if i := slices.Index(c.others, s.event); i >= 0 {
				ledger.Add(at.state, at.node, cct.Samples+1+i, max(s.period, 1))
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
			c.gap(ledger, t, offCPU, c.gaps, gap-queued)
			c.gap(ledger, t, preempted, cct.Unknown, queued)
			t.Queued, blocked = t.Queued+queued, blocked+gap-queued
		}
		ledger.Add(at.state, at.node, cct.Wall, weight)
		ledger.Add(at.state, at.node, cct.CPU, weight)
		ledger.Add(at.state, at.node, cct.Samples, 1)
		ledger.Extend(at.state, at.node, s.time)
		t.End = s.time
	}
	ledger.Close()
	return blocked
}

func (c *converter) gap(ledger *format.Ledger, t *format.Thread, name string, state cct.State, d time.Duration) {
	if d > 0 {
		node := c.builder.Child(0, c.builder.Frame(cct.Frame{Kind: cct.Marker, Name: name}))
		t.End = t.End.Add(d)
		ledger.Add(state, node, cct.Wall, int64(d))
		ledger.Extend(state, node, t.End)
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

func (c *converter) node(id cct.ContextID) cct.ContextID {
	var missing []cct.ContextID
	node, known := c.nodes[id]
	for ; !known; node, known = c.nodes[id] {
		missing, id = append(missing, id), c.stacks.Parent(id)
	}
	for _, id := range slices.Backward(missing) {
		node = c.builder.Append(node, c.builder.Frame(c.stacks.Frame(id)))
		c.nodes[id] = node
	}
	return node
}

// leaf makes up for what the rules would learn from the instruction that was sampled.
func (c *converter) leaf(id cct.ContextID) leaf {
	at, known := c.leaves[id]
	if known {
		return at
	}
	frames := c.stacks.Path(id)
	last := frames[len(frames)-1]
	switch {
	case slices.ContainsFunc(frames, func(f cct.Frame) bool { return futexCall.MatchString(f.Name) }):
		above := id
		if last.Kind == cct.Statement {
			above = c.stacks.Parent(id)
		}
		at = leaf{c.builder.Child(c.node(above), c.builder.Frame(cct.Frame{Kind: cct.Syscall, Name: "[futex]"})), byRules}
	case spinsInGomp(frames):
		at = leaf{c.node(id), cct.WaitTeam}
	default:
		at = leaf{c.node(id), byRules}
	}
	c.leaves[id] = at
	return at
}

// spinsInGomp reports whether a stack ends in libgomp's barrier, which distributions ship without a name.
func spinsInGomp(frames []cct.Frame) bool {
	last := frames[len(frames)-1]
	if last.Name != unnamed(last.Module) || !gompModule.MatchString(path.Base(last.Module)) {
		return false
	}
	return len(frames) == 1 || !gompOther.MatchString(frames[len(frames)-2].Name)
}
