// Package taskgraph makes graphs of OpenMP tasks for tests.
package taskgraph

import (
	"math/bits"
	"time"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
)

// Builder makes a graph node by node, predecessors first. Its zero value is ready to use.
type Builder struct {
	g tasks.Graph
}

// After names a predecessor of the node being added.
func After(node int, kind tasks.EdgeKind) tasks.Edge { return tasks.Edge{From: node, Kind: kind} }

// Site adds a creation site and returns its index.
func (b *Builder) Site(function, file string, line int) int {
	b.g.Sites = append(b.g.Sites, tasks.Site{Function: function, File: file, Line: line})
	return len(b.g.Sites) - 1
}

// Task adds a task, which must get a node, and returns its index. Task(None, None) is an implicit one.
func (b *Builder) Task(parent, site int) int {
	b.g.Tasks = append(b.g.Tasks, tasks.Task{Parent: parent, Site: site, First: tasks.None})
	return len(b.g.Tasks) - 1
}

// Strand adds a task's next strand, with the edge from its previous one, and returns its index.
func (b *Builder) Strand(task, worker int, start, end time.Duration, after ...tasks.Edge) int {
	n := tasks.Node{Task: task, Worker: worker, Start: start, End: end, Work: end - start, Span: end - start}
	if t := b.g.Tasks[task]; t.First == tasks.None && t.Site != tasks.None {
		n.Tasks = 1
	}
	return b.Add(n, after...)
}

// Add adds any node and returns its index. It sets the node's Site, and the edge from its task's previous node.
func (b *Builder) Add(n tasks.Node, after ...tasks.Edge) int {
	id := len(b.g.Nodes)
	n.Site = tasks.None
	if n.Task != tasks.None {
		t := &b.g.Tasks[n.Task]
		if t.First == tasks.None {
			t.First = id
		} else {
			b.g.Edges = append(b.g.Edges, tasks.Edge{From: t.Last, To: id, Kind: tasks.Continue})
		}
		t.Last, n.Site = id, t.Site
	}
	for _, e := range after {
		b.g.Edges = append(b.g.Edges, tasks.Edge{From: e.From, To: id, Kind: e.Kind})
	}
	b.g.Nodes = append(b.g.Nodes, n)
	return id
}

// Graph finishes a graph of one region with so many workers, and derives the sites' totals from its nodes.
func (b *Builder) Graph(workers int) *tasks.Graph {
	g := &b.g
	region := tasks.Region{Workers: workers}
	work, count := make([]time.Duration, len(g.Tasks)), make([]int64, len(g.Tasks))
	for _, n := range g.Nodes {
		region.End = max(region.End, n.End)
		if n.Site != tasks.None {
			work[n.Task] += n.Work
			count[n.Task] += n.Tasks
		}
	}
	for i, t := range g.Tasks {
		if count[i] > 0 {
			s := &g.Sites[t.Site]
			s.Tasks += count[i]
			s.Work += work[i]
			s.Sizes[min(bits.Len64(uint64(work[i])/uint64(count[i])|1), len(s.Sizes))-1] += count[i]
			s.Subtrees = s.Sizes
		}
	}
	for w := range workers {
		g.Threads = append(g.Threads, w)
	}
	g.Regions, g.Iterations = []tasks.Region{region}, []time.Duration{0}
	return g
}
