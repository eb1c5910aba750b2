// Package testprofile makes synthetic profiles for tests, and merges them
// without binaries or rules.
//
// A stack is written as names joined by ";", outermost first. A name in square
// brackets is a marker. A sample's state is the one whose name ends its stack, as
// in "main;solve;waiting:team", and otherwise work.
package testprofile

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// Period is the time between samples, and the unit of the builder's times.
const Period = time.Millisecond

// Epoch is the instant from which the builder's times count.
const Epoch = cct.Time(1_700_000_000 * time.Second)

// At returns the instant some periods after [Epoch].
func At(ticks int) cct.Time { return Epoch.Add(time.Duration(ticks) * Period) }

// Rank builds a profile, whose fields a test may also set. It is a merge.Source.
type Rank struct {
	cct.Profile
	threads []*Thread
	nodes   map[cct.Node]cct.ContextID
}

// NewRank starts a traced profile without threads.
func NewRank(number int) *Rank {
	return &Rank{nodes: map[cct.Node]cct.ContextID{}, Profile: cct.Profile{Rank: number, Host: "node", Program: "app",
		Period: Period, Metrics: cct.BaseMetrics(), Nodes: make([]cct.Node, 1), Traced: true}}
}

// Load returns a fresh copy of the profile, without traces unless it is Traced.
func (r *Rank) Load() (*cct.Profile, error) {
	p := r.Profile
	for _, t := range r.threads {
		thread := t.Thread
		thread.Costs, thread.Trace = slices.Clone(t.Costs), nil
		if p.Traced {
			thread.Trace = slices.Clone(t.Trace)
		}
		p.Threads = append(p.Threads, thread)
	}
	return &p, nil
}

func (r *Rank) node(n cct.Node) cct.ContextID {
	if _, ok := r.nodes[n]; !ok {
		r.nodes[n] = cct.ContextID(len(r.Nodes))
		r.Nodes = append(r.Nodes, n)
	}
	return r.nodes[n]
}

func indexOf[T comparable](list *[]T, item T) int {
	if i := slices.Index(*list, item); i >= 0 {
		return i
	}
	*list = append(*list, item)
	return len(*list) - 1
}

// Named returns the node that extends parent by some frames.
func (r *Rank) Named(parent cct.ContextID, frames ...cct.Frame) cct.ContextID {
	for _, f := range frames {
		parent = r.node(cct.Node{Parent: parent, Module: cct.Named,
			Address: cct.Address{Value: uint64(indexOf(&r.Frames, f))}})
	}
	return parent
}

// Code returns the node that extends parent by an address.
func (r *Rank) Code(parent cct.ContextID, module string, address cct.Address) cct.ContextID {
	return r.node(cct.Node{Parent: parent, Module: int32(indexOf(&r.Modules, cct.Module{Path: module})),
		Address: address})
}

// Frames parses a stack.
func Frames(stack string) (frames []cct.Frame) {
	for name := range strings.SplitSeq(stack, ";") {
		kind := cct.Function
		if strings.HasPrefix(name, "[") {
			kind = cct.Marker
		}
		frames = append(frames, cct.Frame{Kind: kind, Name: name})
	}
	return frames
}

// Thread builds one thread of a rank, in the order of time.
type Thread struct {
	cct.Thread
	rank   *Rank
	values recordedValues
}

// Process adds the first thread of a new process, starting at a tick.
func (r *Rank) Process(start int) *Thread {
	t := r.Thread(start)
	t.Main = true
	if len(r.threads) > 1 {
		t.Process++
	}
	return t
}

// Thread adds a thread to the newest process, starting at a tick.
func (r *Rank) Thread(start int) *Thread {
	t := &Thread{rank: r, Thread: cct.Thread{Start: At(start), End: At(start)}}
	if len(r.threads) > 0 {
		t.Process = r.threads[len(r.threads)-1].Process
	}
	r.threads = append(r.threads, t)
	return t
}

// Do spends some ticks in a stack.
func (t *Thread) Do(ticks int, stack string) *Thread {
	return t.In(ticks, t.rank.Named(0, Frames(stack)...))
}

// Queue spends some ticks without a core, before a sample in a stack. The caller adds that sample.
func (t *Thread) Queue(ticks int, stack string) *Thread {
	d, node := time.Duration(ticks)*Period, t.rank.Named(0, Frames(stack)...)
	t.End, t.Queued = t.End.Add(d), t.Queued+d
	costs := make([]int64, len(t.rank.Metrics))
	costs[cct.Wall] = int64(d)
	t.Nodes, t.Costs = append(t.Nodes, node), append(t.Costs, costs...)
	t.Trace = append(t.Trace, cct.Span{End: t.End, Context: node, NoCore: true})
	return t
}

// In spends some ticks in a node, with one sample and one of each event for each.
func (t *Thread) In(ticks int, node cct.ContextID) *Thread {
	d := time.Duration(ticks) * Period
	t.End = t.End.Add(d)
	t.Nodes, t.Costs = append(t.Nodes, node), append(t.Costs, int64(d), int64(d))
	for range t.rank.Metrics[cct.Samples:] {
		t.Costs = append(t.Costs, int64(ticks))
	}
	t.Trace = append(t.Trace, cct.Span{End: t.End, Context: node})
	return t
}
