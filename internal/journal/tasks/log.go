package tasks

import (
	"time"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// Each member of a region's team has a log, whose entries are framed as a journal's are. A name is a member and a
// count of that member's, which is 0 for its implicit task. A gap runs from the end of the log's previous strand,
// subtree or folded stretch, or from the region's start.
//
// A strand's kind says why it stopped. It has the task's name, gap and length; and for stopCreate, stopCall and
// stopAwait, the count that names this creation.
const (
	stopSwitch   = iota // to run another task, or at its end
	stopCreate          // to create a task
	stopCall            // to create an undeferred one
	stopWait            // to wait for its children
	stopAwait           // to wait for dependences
	stopGroup           // to start a taskgroup
	stopGroupEnd        // to end one
	stopBarrier         // to enter a barrier

	logBegin   // a task begins: its count, its creation's name, site
	logSubtree // a contracted one: the task's name, gap, length, work, span, tasks, their time ready
	logDepend  // a creation's count, access (0 in, 1 out, 2 mutexinoutset, 3 inoutset), address
	logFolded  // gap, length, work, longest strand, tasks, their time ready
	// Site, tasks, work; histograms of tasks' and of subtrees' work, as pairs of a count and a power of two, then 0.
	logTotals
)

// A name tells the tasks and creations of a region apart: a member's index, and its count above that.
type name uint64

func nameOf(member, count uint64) name { return name(count*maxMembers + member) }

// A step is a node of a task, and what the task did next.
type step struct {
	node     int
	why      uint64
	creation name
}

type loggedTask struct {
	site  int
	steps []step
	index int // into Graph.Tasks, once it is linked
}

// regionLog is the logs of one region's members, decoded. Its nodes are in the graph already.
type regionLog struct {
	*reader
	*recordedRegion
	begin    time.Duration
	tasks    map[name]*loggedTask
	order    []name
	children map[name][]name // by creation
	accesses map[name][]access
	folds    []int
}

func (r *regionLog) task(n name) *loggedTask {
	t := r.tasks[n]
	if t == nil {
		t = &loggedTask{site: None, index: None}
		r.tasks[n], r.order = t, append(r.order, n)
	}
	return t
}

// memberLog is a place in one member's log.
type memberLog struct {
	*codec.Fields // of the present entry

	member uint64
	worker int
	at     time.Duration // the end of the last node, from the region's start
	limit  time.Duration
}

func (l *memberLog) name() name { return nameOf(l.Below(maxMembers), l.Below(maxAmount)) }

// upTo reads a duration that cannot be more than limit.
func (l *memberLog) upTo(limit time.Duration) time.Duration {
	return time.Duration(l.Below(uint64(limit) + 1))
}

func (r *regionLog) readNode(l *memberLog, kind NodeKind) Node {
	start := l.at + l.upTo(l.limit-l.at)
	l.at = start + l.upTo(l.limit-start)
	n := Node{Kind: kind, Worker: l.worker, Task: None, Site: None, Start: r.begin + start, End: r.begin + l.at,
		Work: l.at - start, Span: l.at - start}
	if kind != Strand {
		n.Work = l.upTo(n.Work)
		n.Span = min(l.upTo(maxAmount), n.Work)
		n.Tasks, n.Queued = int64(l.Below(maxAmount)), time.Duration(l.Below(maxTime))
	}
	return n
}

func (r *regionLog) readLogEntry(kind uint64, l *memberLog) {
	switch kind {
	case logBegin:
		task, creation, site := nameOf(l.member, l.Below(maxAmount)), l.name(), l.Number()
		if !l.Bad() && task >= maxMembers {
			r.task(task).site = r.site(id{r.process, site})
			r.children[creation] = append(r.children[creation], task)
		}
	case logDepend:
		creation := nameOf(l.member, l.Below(maxAmount))
		if a := (access{l.Below(accessKinds), l.Number()}); !l.Bad() {
			r.accesses[creation] = append(r.accesses[creation], a)
		}
	case logFolded:
		if n := r.readNode(l, Folded); !l.Bad() {
			r.folds = append(r.folds, r.add(n))
		}
	case logTotals:
		r.readTotals(l)
	case stopSwitch, stopCreate, stopCall, stopWait, stopAwait, stopGroup, stopGroupEnd, stopBarrier, logSubtree:
		r.readStep(l, kind)
	}
}

func (r *regionLog) readStep(l *memberLog, why uint64) {
	task, kind, s := l.name(), Strand, step{why: why}
	if why == logSubtree {
		kind, s.why = Subtree, stopSwitch
	}
	n := r.readNode(l, kind)
	if why == stopCreate || why == stopCall || why == stopAwait {
		s.creation = nameOf(l.member, l.Below(maxAmount))
	}
	if !l.Bad() {
		s.node = r.add(n)
		t := r.task(task)
		t.steps = append(t.steps, s)
	}
}

func (r *regionLog) readTotals(l *memberLog) {
	number, count, work := l.Number(), int64(l.Below(maxAmount)), l.upTo(l.limit)
	var sizes [2]Histogram
	for h := range sizes {
		for n := l.Below(maxAmount); n > 0; n = l.Below(maxAmount) {
			sizes[h][l.Below(uint64(len(sizes[h])))] += int64(n)
		}
	}
	if l.Bad() {
		return
	}
	index := r.site(id{r.process, number})
	s := &r.g.Sites[index]
	s.Tasks, s.Work = s.Tasks+count, s.Work+work
	s.Sizes.add(&sizes[0])
	s.Subtrees.add(&sizes[1])
}

func (h *Histogram) add(other *Histogram) {
	for i, n := range other {
		h[i] += n
	}
}
