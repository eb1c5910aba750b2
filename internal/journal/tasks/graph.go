// Package tasks turns the journals of OpenMP tasks into a graph, and finds out
// whether the program or the scheduler starves the workers.
//
// A strand is the program's code between two events of the runtime. It is ready
// from the end of its last predecessor until it starts.
package tasks

import (
	"fmt"
	"path"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// None stands for a missing index.
const None = -1

// NodeKind says what a node stands for.
type NodeKind uint8

// The kinds of node.
const (
	Strand  NodeKind = iota
	Subtree          // a whole task and its descendants, which ran on one worker
	Join             // a barrier, or a region's start or end: no work, no task and no worker
	Folded           // what a worker ran in a stretch of time after the records were capped
)

// Node is a piece of the computation. Times count from the start of the graph's first region.
type Node struct {
	Kind       NodeKind
	Worker     int // an index into Graph.Threads, or None
	Task       int // an index into Graph.Tasks, or None
	Site       int // of its task: an index into Graph.Sites, or None in a region's own code
	Start, End time.Duration
	Work, Span time.Duration // for a strand, both are End - Start
	Tasks      int64         // how many explicit tasks begin in it
	Queued     time.Duration // how long the tasks hidden in it were ready, in sum
}

// EdgeKind says why one node follows another.
type EdgeKind uint8

// The kinds of edge.
const (
	Create     EdgeKind = iota // to a task's first node
	Continue                   // to the next strand of the same task
	Wait                       // from a task's last node to what waited for it, and around barriers
	Dependence                 // from a task's last node, by a depend clause
)

func (k EdgeKind) String() string {
	return [...]string{"create", "continue", "wait", "dependence"}[k]
}

// Edge says that node To cannot start before node From has ended.
type Edge struct {
	From, To int
	Kind     EdgeKind
}

// Task is a task that has nodes of its own. A thread's share of a parallel
// region is an implicit task, which has neither parent nor site.
type Task struct {
	Parent      int // an earlier index into Graph.Tasks, or None
	Site        int
	First, Last int // its nodes
}

// Site is a construct that creates tasks. Its totals include contracted and folded tasks.
type Site struct {
	Function string
	File     string
	Line     int
	Tasks    int64
	Work     time.Duration // of the tasks themselves, without their descendants
	Sizes    Histogram     // of that work
	Subtrees Histogram     // of the work with the descendants that ran inside the task
}

// Histogram counts durations: element i has those from 2^i up to 2^(i+1) ns.
type Histogram [40]int64

// Region is one run of a parallel region that created tasks.
type Region struct {
	Start, End time.Duration
	Workers    int
}

// Graph is what the tasks of one process did.
type Graph struct {
	Rank    int
	Runtime string // "libgomp" or "libomp"
	Threads []int  // each worker's thread number
	Regions []Region
	Nodes   []Node // in an order in which every edge leads forward
	Edges   []Edge // sorted by To
	Tasks   []Task
	Sites   []Site
	// Iterations has the start of each iteration of the program, in order. One
	// ends with a region, a barrier, or a wait for tasks in a region's own code.
	Iterations []time.Duration
	// Overhead is the time that workers spent in the runtime between the strands of
	// contracted subtrees, for each task hidden in them; 0 if there were too few.
	Overhead time.Duration
	Untraced int64 // tasks that passed through, and are in no other figure
	Warnings []cct.Warning
}

// Name gives a site as "function file:line".
func (s Site) Name() string {
	if s.File == "" {
		return s.Function
	}
	return fmt.Sprintf("%s %s:%d", s.Function, path.Base(s.File), s.Line)
}

// siteName names the site with an index, which may be None.
func (g *Graph) siteName(site int) string {
	if site == None {
		return "(outside tasks)"
	}
	return g.Sites[site].Name()
}

// Check reports the first way in which g breaks the contracts of its fields.
func (g *Graph) Check() error {
	within := func(i, n int) bool { return i >= None && i < n }
	for i, n := range g.Nodes {
		if !within(n.Worker, len(g.Threads)) || !within(n.Task, len(g.Tasks)) || !within(n.Site, len(g.Sites)) {
			return fmt.Errorf("node %d refers to nothing", i)
		}
		if n.Span < 0 || n.Span > n.Work || n.Work > n.End-n.Start {
			return fmt.Errorf("node %d has impossible times", i)
		}
	}
	for i, e := range g.Edges {
		if e.From < 0 || e.From >= e.To || e.To >= len(g.Nodes) || i > 0 && g.Edges[i-1].To > e.To {
			return fmt.Errorf("edge %d is out of order", i)
		}
	}
	for i, t := range g.Tasks {
		if !within(t.Parent, i) || t.First < 0 || t.First > t.Last || t.Last >= len(g.Nodes) {
			return fmt.Errorf("task %d refers to nothing", i)
		}
	}
	return nil
}
