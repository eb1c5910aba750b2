package tasks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// ErrNoTasks says that a run has no task events. Errors that wrap it say why, and what to do.
var ErrNoTasks = errors.New("no OpenMP tasks were recorded")

var errNotTraced = fmt.Errorf(
	"%w; measure with `hpcimb run --trace tasks`, on a program that links its OpenMP runtime dynamically", ErrNoTasks)

const (
	clockSlack    = time.Millisecond // by which a member's clock may be ahead of its opener's
	enoughHidden  = 100              // tasks in subtrees, for a mean of their overhead
	untracedPlace = "outside a parallel region, in a nested one, with unknown flags, or after the records were full"
)

// Read returns the graph of a rank, or an error that wraps ErrNoTasks if it has none.
func Read(data metrics.Journalled, rank int) (*Graph, error) {
	journals, err := data.Journals(rank)
	if err != nil {
		return nil, err
	}
	if journals == nil {
		return nil, errNotTraced
	}
	return decode(journals, rank)
}

// reader builds a graph, region by region.
type reader struct {
	*recording
	g         *Graph
	stacks    map[id]cct.Site
	sites     map[id]int
	workers   map[id]int // by the system's number of a thread
	origin    cct.Time
	lastEnd   int
	unclosed  int
	hasFolded bool
}

func decode(journals *cct.Journals, rank int) (*Graph, error) {
	r := &reader{recording: readJournals(journals), g: &Graph{Rank: rank}, stacks: map[id]cct.Site{},
		sites: map[id]int{}, lastEnd: None}
	for _, s := range journals.Sites {
		r.stacks[id{s.Process, s.Number}] = s
	}
	r.numberWorkers()
	for _, region := range r.inOrder() {
		r.readRegion(region)
	}
	if len(r.g.Regions) == 0 {
		return nil, r.whyEmpty()
	}
	r.damaged = !r.g.sort() || r.damaged
	r.g.keepBusyIterations()
	r.g.Untraced, r.g.Overhead, r.g.Warnings = r.untraced, r.g.overhead(), r.warnings()
	return r.g, nil
}

// numberWorkers gives one worker to all threads that took turns in a slot, and one to each helper.
func (r *reader) numberWorkers() {
	r.workers = map[id]int{}
	r.g.Threads = slices.Compact(slices.Sorted(maps.Values(r.threads)))
	r.g.Threads = slices.DeleteFunc(r.g.Threads, func(thread int) bool { return thread < 0 })
	for key, thread := range r.threads {
		if thread >= 0 {
			r.workers[key], _ = slices.BinarySearch(r.g.Threads, thread)
		}
	}
}

// worker numbers a thread that the merge took for a helper after all others.
func (r *reader) worker(thread id) int {
	if _, known := r.workers[thread]; !known {
		number := 0
		if n := len(r.g.Threads); n > 0 {
			number = r.g.Threads[n-1] + 1
		}
		r.workers[thread], r.g.Threads = len(r.g.Threads), append(r.g.Threads, number)
	}
	return r.workers[thread]
}

// site merges the stacks that end at the same line of the same function.
func (r *reader) site(key id) int {
	if index, known := r.sites[key]; known {
		return index
	}
	s := Site{Function: "(other sites)"}
	if stack := r.stacks[key]; len(stack.Path) > 0 {
		s = Site{Function: functionOf(stack.Path), File: stack.Position.File, Line: stack.Position.Line}
	}
	index := slices.IndexFunc(r.g.Sites, func(t Site) bool {
		return t.Function == s.Function && t.File == s.File && t.Line == s.Line
	})
	if index < 0 {
		index, r.g.Sites = len(r.g.Sites), append(r.g.Sites, s)
	}
	r.sites[key] = index
	return index
}

// outlined matches the name of a function that a compiler made of a construct.
var outlined = regexp.MustCompile(`^[a-z ]+ in (.+?)(?: at \S+:\d+)?$`)

func functionOf(path []cct.Frame) string {
	for _, frame := range slices.Backward(path) {
		if frame.Kind != cct.Loop && frame.Kind != cct.Statement && frame.Kind != cct.Region {
			return outlined.ReplaceAllString(frame.Name, "$1")
		}
	}
	return path[0].Name
}

func (r *reader) readRegion(region *recordedRegion) {
	if region.size == 0 {
		r.unclosed++
		return
	}
	g, nodes := r.g, len(r.g.Nodes)
	if len(g.Regions) == 0 {
		r.origin = region.start
	}
	log := &regionLog{reader: r, recordedRegion: region, begin: time.Duration(region.start - r.origin),
		tasks: map[name]*loggedTask{}, children: map[name][]name{}, accesses: map[name][]access{}}
	log.readMembers()
	if len(log.children) == 0 && !slices.ContainsFunc(log.folds, func(fold int) bool {
		return g.Nodes[fold].Tasks > 0
	}) {
		g.Nodes = g.Nodes[:nodes]
		return
	}
	start, end := log.link()
	if r.lastEnd != None && g.Nodes[r.lastEnd].End <= log.begin { // or else another thread opened it
		r.edge(r.lastEnd, start, Wait)
	}
	r.lastEnd, r.hasFolded = end, r.hasFolded || len(log.folds) > 0
	g.Regions = append(g.Regions, Region{log.begin, log.begin + region.length, region.size})
	g.Iterations = append(g.Iterations, log.begin)
	g.Runtime = "libgomp"
	if region.libomp {
		g.Runtime = "libomp"
	}
}

func (r *regionLog) readMembers() {
	r.damaged = r.damaged || len(r.members) != r.size
	limit := r.length + clockSlack
	for _, index := range slices.Sorted(maps.Keys(r.members)) {
		m := r.members[index]
		log, complete := m.log()
		l := &memberLog{member: index, worker: r.worker(id{r.process, m.thread}), limit: limit}
		whole := journal.Read(log, func(kind uint64, f *codec.Fields) bool {
			l.Fields = f
			r.readLogEntry(kind, l)
			return true
		})
		r.damaged = r.damaged || !complete || !whole
		r.length = max(r.length, min(l.at, limit))
	}
}

// keepBusyIterations joins each iteration in which no task began to the one before.
func (g *Graph) keepBusyIterations() {
	slices.Sort(g.Iterations)
	busy := make([]bool, len(g.Iterations))
	for _, n := range g.Nodes {
		if n.Tasks > 0 {
			busy[g.iterationAt(n.Start)] = true
		}
	}
	kept := []time.Duration{}
	for i, start := range g.Iterations {
		if busy[i] {
			kept = append(kept, start)
		}
	}
	g.Iterations = append([]time.Duration{0}, kept[min(1, len(kept)):]...)
}

func (g *Graph) overhead() time.Duration {
	var between time.Duration
	var hidden int64
	for _, n := range g.Nodes {
		if n.Kind == Subtree && n.Tasks > 1 {
			between, hidden = between+n.End-n.Start-n.Work, hidden+n.Tasks-1
		}
	}
	if hidden < enoughHidden {
		return 0
	}
	return between / time.Duration(hidden)
}

func (r *reader) whyEmpty() error {
	switch {
	case r.noOMPT:
		return fmt.Errorf("%w, because libomp's tool interface was off or had another tool; "+
			"unset OMP_TOOL and OMP_TOOL_LIBRARIES", ErrNoTasks)
	case r.unclosed > 0 || r.damaged:
		return fmt.Errorf("%w whole: no parallel region's end is in the measurement; let the program run past one",
			ErrNoTasks)
	case r.untraced > 0:
		return fmt.Errorf("%w: %s ran %s", ErrNoTasks, textfmt.Count(int(r.untraced), "task"), untracedPlace)
	case len(r.threads) > 0:
		return fmt.Errorf("%w: the program's parallel regions created none", ErrNoTasks)
	}
	return errNotTraced
}

func (r *reader) warnings() (warnings []cct.Warning) {
	warn := func(applies bool, code, text string) {
		if applies {
			warnings = append(warnings, cct.Warning{Code: code, Message: text})
		}
	}
	warn(r.hasFolded, "tasks_folded",
		"The records were capped, and later tasks folded into totals. The count, the work and the sizes are complete; "+
			"the span is a lower bound, the delay an estimate, "+
			"and later steals are missing. A shorter run has them all.")
	warn(r.untraced > 0, "tasks_untraced", fmt.Sprintf("Not traced, and not in the count: %s that ran %s.",
		textfmt.Count(int(r.untraced), "task"), untracedPlace))
	warn(r.unclosed > 0, "tasks_unfinished",
		fmt.Sprintf("Left out: %s whose end was not recorded.", textfmt.Count(r.unclosed, "parallel region")))
	warn(r.noOMPT, "no_ompt", "Tasks on libomp are missing, because its tool interface was off or had another tool.")
	warn(r.damaged, "tasks_damaged", "Some records are lost or damaged, so all figures may be too low.")
	return warnings
}
