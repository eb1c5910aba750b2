package survey

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame/internal/replay"
	"github.com/hpcimb/hpcimb/cct"
)

// Estimate compares the work that sets a pace with the mean work. Pace and Mean have an exclusive value for each node.
type Estimate struct {
	Waste      float64
	Pace, Mean []float64
	Variance   []float64 // of the inclusive excess, pace minus mean; at the root, of the waste
	// Recorded says that clocks chose the work that sets the pace, so that chance had no part in the choice.
	Recorded bool
	// Rotation is nil if the estimate rests on totals, and otherwise says how the late worker changes.
	Rotation *replay.Rotation
}

// NewEstimate takes the pace from one of the given number of members, whose samples have the survey's noise.
func (s *Survey) NewEstimate(waste float64, pace, mean []float64, members float64) *Estimate {
	e := &Estimate{Waste: waste, Pace: pace, Mean: mean, Variance: s.Scopes.Vector()}
	pace, mean = s.Scopes.Inclusive(pace), s.Scopes.Inclusive(mean)
	for id := 0; id < len(pace) && members > 1; id++ {
		// The others of a host are sampled at the same instants, so their errors may not cancel.
		others, scale := (members*mean[id]-pace[id])/(members-1), 1-1/members
		e.Variance[id] = (s.Noise(pace[id]) + s.Noise(others)) * scale * scale
	}
	return e
}

// Spread returns an estimate that divides waste in proportion to some weights.
func (s *Survey) Spread(waste float64, weights []float64) *Estimate {
	e := &Estimate{Waste: waste, Pace: slices.Clone(weights), Mean: s.Scopes.Vector(), Variance: s.Scopes.Vector()}
	if sum := floats.Sum(weights); sum > 0 {
		floats.Scale(waste/sum, e.Pace)
	}
	for id, seconds := range s.Scopes.Inclusive(e.Pace) {
		e.Variance[id] = s.Noise(seconds)
	}
	return e
}

// AddTo adds a multiple of the cells whose state counts to a value for each node.
func AddTo(values []float64, cells []Cell, factor float64, counts func(cct.State) bool) {
	for _, c := range cells {
		if counts(c.State) {
			values[c.Node] += factor * c.Seconds
		}
	}
}

// Level is what was lost at one of the two levels at which like is compared with like: among the threads of each rank,
// or among the ranks. Its times are seconds of the run.
type Level struct {
	*Estimate
	// Unresolved is imbalance in steps too short for samples to place, but for being below one node.
	Unresolved struct {
		Seconds, Variance float64
		Node              Node
	}
	// Unaligned is brief waits whose nature cannot be told across hosts.
	Unaligned float64
	// Lock is lost waiting for locks, and Awaited, for each node, waiting for equal work that is done in turn.
	Lock    float64
	Awaited []float64
	// NoCore is lost because members lack cores, as far as samples tell.
	NoCore float64
	// Waits has, by node and by the run's workers, the recorded waiting that balance would end.
	Waits map[Node]map[int]float64
	// Inferred is the part of a recorded waste that only samples show.
	Inferred float64
	// Clocks has, for each worker, how many times as long its work took as its samples say; nil if that is not known.
	Clocks []float64
	// Other is the rest of the lost time, where it was spent.
	Other []Cell
	// ByStep divides the imbalance among the ranges of steps, and LockByStep the waits for locks, up to a factor.
	ByStep, LockByStep Bins
	// Teams has the ranks, or the threads of each rank.
	Teams []Team
}

// NewLevel returns one at which nothing was lost.
func (s *Survey) NewLevel() *Level {
	return &Level{Estimate: s.Spread(0, s.Scopes.Vector()), Awaited: s.Scopes.Vector()}
}

// Team is some members that are compared with each other, and the graphs of their run.
type Team struct {
	Members [][]int // the workers of each lane
	Weight  float64 // its share of all workers
	// Legs say who was late when, in order. Their members are ranks, or threads of the team's rank.
	Legs []Leg
	// Windows visits its graphs, and Pools says what their work was made of. Either may read all its data again.
	Windows func(visit func(*replay.Window, Scales)) error
	Pools   func() ([]Pool, error)
}

// Scales say how many times a window counts, since it may stand for time around it too: for its length, and for
// its waits.
type Scales struct{ Time, Waits float64 }

// Once is the scales of a window that stands for itself alone.
var Once = Scales{1, 1}
