package blame

import (
	"math"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
)

// A sample is what one worker is doing at one instant: a node and a state.
type sample uint32

// stateBits is the number of bits that the last state needs: each term is 1 if it has that bit or a higher one.
const (
	lastState = uint(cct.NumStates - 1)
	stateBits = 1 + min(lastState>>1, 1) + min(lastState>>2, 1) + min(lastState>>3, 1) + min(lastState>>4, 1) +
		min(lastState>>5, 1) + min(lastState>>6, 1) + min(lastState>>7, 1)
)

func newSample(node nodeID, state cct.State) sample {
	return sample(node)<<stateBits | sample(state)
}

func (s sample) node() nodeID     { return nodeID(s >> stateBits) }
func (s sample) state() cct.State { return cct.State(s & (1<<stateBits - 1)) }

const (
	// maxInstants lets an instant be kept in 32 bits. It is 99 days at the default rate.
	maxInstants = math.MaxInt32
	// maxBands is the number of jobs that a sweep can keep busy. It must not depend on Options.Jobs.
	maxBands = 16
)

// grid puts all workers' traces on the same instants, one period apart.
type grid struct {
	*analysis
	first      cct.Time
	instants   int
	offsets    []time.Duration // by how much each worker's clock is ahead
	tickGroups []int           // equal for workers that were sampled on the same tick
	// Whether the samples of each rank's threads, and of all ranks, were taken together.
	threadsAligned, ranksAligned bool
}

// band is some neighbouring ranks, which one job reads at a time.
type band struct{ from, to int }

func (g *grid) bands() []band {
	bands := make([]band, min(maxBands, len(g.ranks)))
	for i := range bands {
		bands[i] = band{i * len(g.ranks) / len(bands), (i + 1) * len(g.ranks) / len(bands)}
	}
	return bands
}

// matrix holds a value for each of some members at each instant of a tile.
type matrix[T any] struct {
	values          []T
	members, stride int
}

// newMatrix pads long rows to an odd number of cache lines, or a column would fall into one set of the cache.
func newMatrix[T any](instants, members int) matrix[T] {
	const longRow, perLine = 128, 16 // in values of four bytes
	stride := members
	if members >= longRow {
		stride = (members+perLine-1)&^(perLine-1) | perLine
	}
	return matrix[T]{make([]T, instants*stride), members, stride}
}

func (s *matrix[T]) row(i int) []T { return s.values[i*s.stride:][:s.members] }

// tile is a stretch of the grid. Two are in use at a time, told apart by their side.
type tile struct {
	first, count, side int
	seen               matrix[sample] // for each worker
}

// tileLength makes tiles long enough to read each trace in strides, and to be worth a job's while.
func (g *grid) tileLength() int {
	const leastInstants, leastSamples = 128, 1 << 16
	return min(max(leastInstants, leastSamples/len(g.workers)), g.instants)
}

// sweep reads the tiles in order, and gives each band of one to inBand, several at a time.
// Meanwhile each of the whole functions has the tile before. It counts as progress at the given cost.
func (g *grid) sweep(cost float64, inBand func(t *tile, band int), whole ...func(*tile)) error {
	bands, length, cursors := g.bands(), g.tileLength(), make([]cursor, len(g.workers))
	now := &tile{seen: newMatrix[sample](length, len(g.workers))}
	before := &tile{seen: newMatrix[sample](length, len(g.workers)), side: 1}
	for ; now.first < g.instants || before.count > 0; now, before = before, now {
		now.count = min(length, g.instants-now.first)
		err := inAnyOrder(g.jobs, len(whole)+len(bands), func(task int) error {
			if task < len(whole) {
				whole[task](before)
				return nil
			}
			b := bands[task-len(whole)]
			for w := g.ranks[b.from][0]; w <= slices.Max(g.ranks[b.to-1]); w++ {
				if err := g.read(w, &cursors[w], now); err != nil {
					return err
				}
			}
			inBand(now, task-len(whole))
			return nil
		})
		if err != nil {
			return err
		}
		g.progress.advance(cost * float64(now.count*len(g.workers)))
		before.first = now.first + now.count
	}
	return nil
}

// An interval is a sample that lasts from the end of the one before it, for at least one instant.
type interval struct {
	until int32
	seen  sample
}

// cursor reads one trace forwards. It keeps a block as intervals, which are half the size of spans.
type cursor struct {
	intervals []interval
	at        int
	block     int
}

// read fills in a worker's column of a tile.
func (g *grid) read(w int, c *cursor, t *tile) error {
	values, stride, place := t.seen.values, t.seen.stride, w
	for instant, end := int32(t.first), int32(t.first+t.count); instant < end; {
		for c.at == len(c.intervals) {
			if err := g.refill(w, c, instant); err != nil {
				return err
			}
		}
		intervals, at := c.intervals, c.at
		for stop := min(end, intervals[len(intervals)-1].until); instant < stop; at++ {
			s := intervals[at]
			for until := min(s.until, stop); instant < until; instant++ {
				values[place], place = s.seen, place+stride
			}
			if s.until > stop {
				break
			}
		}
		c.at = at
	}
	return nil
}

// refill reads the next block, from an instant on. It may hold none.
func (g *grid) refill(w int, c *cursor, instant int32) error {
	spans, err := g.data.Trace(g.index[w], c.block)
	if err != nil {
		return err
	}
	period, origin := uint64(g.run.Period), g.first.Add(g.offsets[w]-g.run.Period)
	// after counts the instants up to and including a time.
	after := func(t cct.Time) int32 { return int32(min(uint64(max(t-origin, 0))/period, maxInstants)) }
	intervals := slices.Grow(c.intervals[:0], len(spans)+1)
	of := g.scopes.of
	gone := newSample(noProcessNode, cct.WaitCollective)
	if len(spans) == 0 {
		intervals = append(intervals, interval{maxInstants, gone})
	} else if start := after(g.workers[w].Start); start > instant {
		intervals, instant = append(intervals, interval{start, gone}), start
	}
	next := origin + (cct.Time(instant)+1)*cct.Time(period) // the time of the instant
	for _, span := range spans {
		if span.End < next {
			continue
		}
		if uint64(span.End-next) < period && instant < maxInstants { // most spans are one sample, and need no division
			instant++
		} else {
			instant = after(span.End)
		}
		node := of[span.Context]
		if span.State == cct.Absent {
			node = noThreadNode
		}
		intervals = append(intervals, interval{instant, newSample(node, span.State)})
		next = origin + (cct.Time(instant)+1)*cct.Time(period)
	}
	c.intervals, c.at, c.block = intervals, 0, c.block+1
	return nil
}
