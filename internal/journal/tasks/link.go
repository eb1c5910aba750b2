package tasks

import (
	"cmp"
	"slices"
	"time"
)

// The logs say only what each task did; the edges follow from OpenMP's rules. Tasks are linked
// from the top down, so that a task's group and barrier are known by the time it is reached.

// A scope is what will wait for a task at the latest.
type scope struct {
	group   *group // the innermost taskgroup, or nil
	barrier int    // how many barriers of the region came before
}

type group struct {
	end   int // the node that follows it, or None
	outer *group
}

type pendingTask struct {
	*loggedTask
	scope
	parent int
	waited bool
}

// linker adds the edges of one region.
type linker struct {
	*regionLog
	queue    []*pendingTask
	barriers []int
	end      int
	leaders  map[int]int // for each barrier, the implicit task whose waits before it end iterations
}

// link returns the nodes that start and end the region.
func (r *regionLog) link() (start, end int) {
	start, end = r.join(r.begin), r.join(r.begin+r.length)
	l := &linker{regionLog: r, end: end, leaders: map[int]int{}}
	for _, t := range r.tasks { // an untied task's steps are in several logs
		slices.SortStableFunc(t.steps, func(a, b step) int {
			return cmp.Compare(r.g.Nodes[a.node].Start, r.g.Nodes[b.node].Start)
		})
	}
	for _, implicit := range []bool{true, false} { // the latter are left only if their creation was not logged
		for _, n := range r.order {
			if t := r.tasks[n]; n < maxMembers == implicit && l.adopt(t, None, scope{}) != nil && implicit {
				r.edge(start, t.first(), Create)
			}
		}
		for ; len(l.queue) > 0; l.queue = l.queue[1:] {
			l.linkTask(l.queue[0])
		}
	}
	for _, fold := range r.folds {
		r.edge(start, fold, Wait)
		r.edge(fold, end, Wait)
	}
	for _, barrier := range l.barriers {
		r.g.Iterations = append(r.g.Iterations, r.g.Nodes[barrier].End)
	}
	return start, end
}

func (t *loggedTask) first() int { return t.steps[0].node }
func (t *loggedTask) last() int  { return t.steps[len(t.steps)-1].node }

// adopt makes a task part of the graph. It returns nil if it is already, or has no nodes.
func (l *linker) adopt(t *loggedTask, parent int, s scope) *pendingTask {
	if t.index != None || len(t.steps) == 0 {
		return nil
	}
	t.index = len(l.g.Tasks)
	l.g.Tasks = append(l.g.Tasks, Task{Parent: parent, Site: t.site, First: t.first(), Last: t.last()})
	for _, step := range t.steps {
		l.g.Nodes[step.node].Task, l.g.Nodes[step.node].Site = t.index, t.site
	}
	if first := &l.g.Nodes[t.first()]; first.Kind == Strand && t.site != None {
		first.Tasks = 1
	}
	p := &pendingTask{loggedTask: t, scope: s, parent: parent}
	l.queue = append(l.queue, p)
	return p
}

// A family is a task's children, as far as it has got.
type family struct {
	scope
	unwaited []*pendingTask
	ordering
}

func (l *linker) linkTask(t *pendingTask) {
	f := family{scope: t.scope}
	for i, s := range t.steps {
		next := None
		if i+1 < len(t.steps) {
			next = t.steps[i+1].node
			l.edge(s.node, next, Continue)
		}
		l.linkStep(t, &f, s, next)
	}
	switch {
	case t.waited:
	case t.group != nil && t.group.end != None:
		l.edge(t.last(), t.group.end, Wait)
	case t.site != None && t.barrier < len(l.barriers) && t.parent != None:
		l.arrive(t.last(), t.barrier)
	default:
		l.edge(t.last(), l.end, Wait)
	}
}

func (l *linker) linkStep(t *pendingTask, f *family, s step, next int) {
	switch s.why {
	case stopCreate, stopCall:
		l.linkChildren(t, f, s, next)
	case stopAwait:
		if next != None {
			l.depend(&f.ordering, l.accesses[s.creation], next, None)
		}
	case stopWait:
		for _, child := range f.unwaited {
			child.waited = l.edge(child.last(), next, Wait)
		}
		f.unwaited, f.ordering = nil, ordering{}
		l.endIteration(t, f, next)
	case stopGroup:
		f.group = &group{None, f.group}
	case stopGroupEnd:
		if f.group != t.group {
			f.unwaited = slices.DeleteFunc(f.unwaited, func(child *pendingTask) bool { return child.group == f.group })
			f.group.end, f.group = next, f.group.outer
			l.endIteration(t, f, next)
		}
	case stopBarrier:
		if t.site == None {
			l.edge(l.arrive(s.node, f.barrier), next, Wait)
			f.barrier, f.unwaited, f.ordering = f.barrier+1, nil, ordering{}
		}
	}
}

// linkChildren has several children to link only for a taskloop, whose undeferred tasks run in turn.
func (l *linker) linkChildren(t *pendingTask, f *family, s step, next int) {
	var previous *pendingTask
	for _, n := range l.children[s.creation] {
		child := l.adopt(l.tasks[n], t.index, f.scope)
		if child == nil {
			continue
		}
		l.edge(s.node, child.first(), Create)
		l.depend(&f.ordering, l.accesses[s.creation], child.first(), child.last())
		if s.why == stopCreate {
			f.unwaited = append(f.unwaited, child)
			continue
		}
		if previous != nil {
			l.edge(previous.last(), child.first(), Wait)
		}
		child.waited, previous = l.edge(child.last(), next, Wait), child
	}
}

// arrive makes a barrier wait for a node, and returns the barrier's own.
func (l *linker) arrive(node, barrier int) int {
	if barrier == len(l.barriers) {
		l.barriers = append(l.barriers, l.join(0))
	}
	l.gather(node, l.barriers[barrier], Wait)
	return l.barriers[barrier]
}

// endIteration notes that one ends at a wait of a region's own code. Where all threads wait, one speaks for them.
func (l *linker) endIteration(t *pendingTask, f *family, next int) {
	if t.site != None || next == None {
		return
	}
	if leader, known := l.leaders[f.barrier]; !known || leader == t.index {
		l.leaders[f.barrier] = t.index
		l.g.Iterations = append(l.g.Iterations, l.g.Nodes[next].Start)
	}
}

func (r *reader) add(n Node) int {
	r.g.Nodes = append(r.g.Nodes, n)
	return len(r.g.Nodes) - 1
}

func (r *reader) join(at time.Duration) int {
	return r.add(Node{Kind: Join, Worker: None, Task: None, Site: None, Start: at, End: at})
}

// edge reports whether there were two nodes to link.
func (r *reader) edge(from, to int, kind EdgeKind) bool {
	if from == None || to == None {
		return false
	}
	r.g.Edges = append(r.g.Edges, Edge{from, to, kind})
	return true
}

// gather adds an edge to a join, which happens when the last of its predecessors ends.
func (r *reader) gather(from, join int, kind EdgeKind) {
	r.edge(from, join, kind)
	n := &r.g.Nodes[join]
	n.End = max(n.End, r.g.Nodes[from].End)
	n.Start = n.End
}
