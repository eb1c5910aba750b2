package cct

import "time"

// Graph says who waited for whom in one window of a run. A thread's life is a chain: work, event, work, event.
// An event exits at the latest entry among itself and what it needs, plus its own cost. Nothing in a graph needs
// itself, and nothing needs what lies outside the window.
type Graph struct {
	// From and To bound the window, by the clock of the first lane's host.
	From, To Time
	// OpenStart says that the lanes had begun before the window, and OpenEnd that they went on after it.
	// They are then cut at different points of the program.
	OpenStart, OpenEnd bool
	Lanes              []Lane
	// Events has those of each lane in order, lane after lane.
	Events []Event
	// Joins stand for the latest of several points, so that a collective of n members has n needs and not n².
	Joins []Join
	// Needs is the memory of the events' and joins' lists.
	Needs []Point
}

// Lane is one thread's part of a graph. It has at least one event, and ends with it.
type Lane struct {
	Worker int // an index into the run's workers, or -1 for a helper
	Rank   int
	// Start is when its first piece of work began, by its host's clock.
	Start Time
	// Ahead is by how much that clock was then ahead of the graph's.
	Ahead time.Duration
	// Its events are those from First up to End.
	First, End int32
}

// Event is a call in which a thread may wait for others, together with the piece of work before it.
type Event struct {
	// Entry and Exit are by the clock of the lane's host, as its trace is.
	Entry, Exit Time
	// Work is the thread's own time since the exit before: on a CPU, or asleep or in I/O by its own choice.
	// For the rest of that time it had no core.
	Work time.Duration
	// Cost is what it takes from when all that it needs has been entered, if every thread has a core.
	Cost  time.Duration
	Needs List
	// Context is where the call was made, or its nearest caller that the merge kept.
	Context ContextID
	// Site is equal for calls with the same stack, in all lanes and windows. It is 0 for the end of a lane.
	Site int32
	// State says what its cost is: [Communicating], or [Starting] for the start and end of a runtime.
	State State
	// Unmatched says that something which it needed was not recorded. Its Cost then includes its waiting.
	Unmatched bool
}

// Point is something that can be waited for: the entry of Events[p] or, if it is negative, Joins[^p].
type Point int32

// List is the points Needs[First:End] of a graph.
type List struct{ First, End int32 }

// Join is reached when all its points are. It needs only joins that precede it.
type Join struct {
	Needs List
	// Meeting says that the points are the entries of all members of one collective operation, whether or not each
	// of them waits for the others.
	Meeting bool
}

// Points returns those of a list.
func (g *Graph) Points(l List) []Point { return g.Needs[l.First:l.End] }

// AddList stores some points as a list.
func (g *Graph) AddList(points ...Point) List {
	first := len(g.Needs)
	g.Needs = append(g.Needs, points...)
	return List{int32(first), int32(len(g.Needs))}
}
