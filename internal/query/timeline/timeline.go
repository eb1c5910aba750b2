// Package timeline bins traces into a raster of workers by time.
//
// A row is always one real worker, never a blend of several: where there are
// more workers than rows, [Choose] picks some, and [Notable] names those that
// must be among them. The cost is that of the rows' spans within the range of
// time, whatever the size of the run.
package timeline

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/metrics"
)

// Activities is the order of a cell's shares: the usual one, but with waiting last, on top of a stack.
var Activities = func() [len(derive.Activities)]cct.Activity {
	list := derive.Activities
	at := slices.Index(list[:], cct.Waiting)
	copy(list[at:], list[at+1:])
	list[len(list)-1] = cct.Waiting
	return list
}()

// Options say what to bin.
type Options struct {
	// From and To count from the start of the run. A To of zero means its end.
	From, To time.Duration
	Columns  int
	// Workers has an index into the run's workers for each row; nil means all.
	Workers []int
	// Contexts, unless nil, marks the contexts of [Cell.Chosen], as [cct.Tree.Below] does.
	Contexts []bool
	// KeepBytes is how much memory a raster may take so that [Raster.Rechosen] works.
	KeepBytes int64
	// Progress, unless nil, is told the share that is done, by one goroutine at a time.
	Progress func(done float64)
}

// Cell describes one worker during one column. Shares are of the column's
// length, and add up to less than 1 where the worker did not exist.
type Cell struct {
	Shares [len(Activities)]float32
	Chosen float32 // in Options.Contexts, whatever the activity
	// Context took the most time in State, which is the longest state of the
	// longest activity. State is cct.Absent if the cell is empty.
	Context cct.ContextID
	State   cct.State
}

// Raster is some workers' time, in columns of equal length.
type Raster struct {
	From, To time.Duration // from the start of the run
	Columns  int
	Workers  []int    // of each row
	Cells    []Cell   // row by row
	parts    [][]part // of each cell; nil if they were not kept
}

// part is a context's share of a cell.
type part struct {
	context cct.ContextID
	share   float32
}

const partBytes = 8

// Rechosen returns the raster as if it had been made with other [Options.Contexts],
// without reading traces. It returns nil if [Options.KeepBytes] was too little.
func (r *Raster) Rechosen(contexts []bool) *Raster {
	if r.parts == nil {
		return nil
	}
	other := *r
	other.Cells = slices.Clone(r.Cells)
	for i, parts := range r.parts {
		var sum float32
		for j := 0; contexts != nil && j < len(parts); j++ {
			if contexts[parts[j].context] {
				sum += parts[j].share
			}
		}
		other.Cells[i].Chosen = sum
	}
	return &other
}

// Row returns the cells of one row.
func (r *Raster) Row(row int) []Cell { return r.Cells[row*r.Columns : (row+1)*r.Columns] }

// Bin makes a raster, with one goroutine for each CPU. Without traces it returns [cct.ErrNoTraces].
func Bin(ctx context.Context, data metrics.Data, o Options) (*Raster, error) {
	g, err := NewGrid(data, o)
	if err != nil {
		return nil, err
	}
	r := &Raster{From: g.From, To: g.To, Columns: g.Columns, Workers: g.Workers,
		Cells: make([]Cell, len(g.Workers)*g.Columns)}
	for i := range r.Cells {
		r.Cells[i].State = cct.Absent
	}
	var kept atomic.Int64
	r.parts = make([][]part, len(r.Cells))
	err = Scan(ctx, Reading{g, func() Visitor {
		s := &summariser{chosen: o.Contexts, times: make([]time.Duration, data.Tree().Len())}
		return func(row, column int, pieces []Piece) {
			at, length := row*r.Columns+column, g.Length(column)
			r.Cells[at] = s.cell(pieces, length)
			if kept.Load() < o.KeepBytes {
				r.parts[at] = partsOf(pieces, length)
				kept.Add(partBytes * int64(cap(r.parts[at])))
			}
		}
	}})
	if err != nil {
		return nil, err
	}
	if kept.Load() >= o.KeepBytes {
		r.parts = nil
	}
	return r, nil
}

// places gives each state's index in Activities.
var places = func() (places [cct.NumStates]int) {
	for state := range cct.NumStates {
		for i, a := range Activities {
			if a == state.Activity() {
				places[state] = i
			}
		}
	}
	return places
}()

type summariser struct {
	chosen []bool
	times  []time.Duration // of each context; all zero between cells
}

func (s *summariser) cell(pieces []Piece, length time.Duration) Cell {
	var (
		states     [cct.NumStates]time.Duration
		activities [len(Activities)]time.Duration
		chosen     time.Duration
	)
	for _, p := range pieces {
		states[p.State] += p.Length
		if s.chosen != nil && s.chosen[p.Context] {
			chosen += p.Length
		}
	}
	for state, t := range states {
		activities[places[state]] += t
	}
	c := Cell{Chosen: float32(float64(chosen) / float64(length)), State: pieces[0].State}
	for state, t := range states {
		mine, best := activities[places[state]], activities[places[c.State]]
		if mine > best || mine == best && t > states[c.State] {
			c.State = cct.State(state)
		}
	}
	for i, t := range activities {
		c.Shares[i] = float32(float64(t) / float64(length))
	}
	c.Context = s.longest(pieces, c.State)
	return c
}

// partsOf joins only neighbours of one context: finding the others would take longer than it saves.
func partsOf(pieces []Piece, length time.Duration) []part {
	parts, scale := make([]part, 0, len(pieces)), 1/float32(length)
	for i, p := range pieces {
		if i == 0 || p.Context != pieces[i-1].Context {
			parts = append(parts, part{context: p.Context})
		}
		parts[len(parts)-1].share += float32(p.Length) * scale
	}
	return parts
}

func (s *summariser) longest(pieces []Piece, state cct.State) (id cct.ContextID) {
	var most time.Duration
	for _, p := range pieces {
		if p.State == state {
			s.times[p.Context] += p.Length
			if s.times[p.Context] > most {
				id, most = p.Context, s.times[p.Context]
			}
		}
	}
	for _, p := range pieces {
		s.times[p.Context] = 0
	}
	return id
}
