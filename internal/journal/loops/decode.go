package loops

import (
	"math"

	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// The entries of a journal of loops. All fields are numbers, times are in ns of the monotonic clock, and a loop's
// values are in two's complement. A visit is one thread's part in one instance of a loop; its level is the depth of
// its region.
//
// "Loop" stands for a header: its number within the journal, site, flags, [Kind] of schedule, chunk size, team size,
// first value, step and count.
const (
	// Level, loop, the region's number (0 outside any), start.
	entryVisit = iota + 1
	// Level, index of its first iteration, iterations, CPU, time from the last chunk's end or the visit's start,
	// length.
	entryChunk
	// Level, 1 if cancelled.
	entryEnd
	// Loop, instances led, their iterations, chunks, iterations, time in chunks, time asking; the time in each 64th of
	// the iteration space; ten slowest chunks (start, length, first value, iterations, CPU). Totals cover all visits
	// of their loop, journalled or not, and replace earlier ones.
	entryTotals
	// Visits so far that found no room.
	entryLost
)

// The flags of a loop.
const (
	flagLibomp = 1 << iota
	flagAtRuntime
	flagOrdered
	flagNormalised
	flagHidden
	flagUnsigned
	flagCancelled
	flagLeader
)

const (
	totalBins   = 64
	slowestKept = 10
)

// Limits beyond which a journal is taken to be damaged.
const (
	maxLevels = 16
	// MaxThreads is the largest team.
	MaxThreads = 1 << 16
	maxNanos   = 1 << 60
)

// header names a loop. Its iterations are first, first+step, ..., in arithmetic that wraps.
type header struct {
	number, site, flags uint64
	schedule            Schedule
	team                int
	first, step, count  uint64
}

func (h *header) has(flag uint64) bool { return h.flags&flag != 0 }

// piece is a chunk as it was recorded, with times in nanoseconds.
type piece struct {
	index, size             uint64
	cpu                     int
	start, length, overhead int64
}

// visit is one thread's part in one instance of a loop.
type visit struct {
	header
	region     uint64
	start, end int64
	pieces     []piece
	whole      bool
	thread     int
	origin     int64 // what to add to its times to count from the run's start
}

// totals is all that one thread did in a loop, some of which was not journalled.
type totals struct {
	header
	led, space, chunks, iterations uint64
	busy, overhead                 int64
	bins                           [totalBins]float64
	slowest                        []piece // whose index is a value of the loop
}

// threadLoops is what one thread recorded.
type threadLoops struct {
	visits  []*visit
	totals  map[uint64]*totals // by the number of their loop
	lost    uint64
	damaged bool
}

// decode returns the entries up to the first that is cut or makes no sense.
func decode(data []byte) *threadLoops {
	j := &threadLoops{totals: map[uint64]*totals{}}
	var open [maxLevels]*visit
	j.damaged = !journal.Read(data, func(kind uint64, f *codec.Fields) bool { return j.read(kind, f, &open) })
	return j
}

func (j *threadLoops) read(kind uint64, f *codec.Fields, open *[maxLevels]*visit) bool {
	switch kind {
	case entryVisit:
		level := f.Below(maxLevels)
		v := &visit{header: readHeader(f), region: f.Number(), start: nanos(f)}
		if f.Bad() || !v.valid() {
			return false
		}
		v.end, open[level], j.visits = v.start, v, append(j.visits, v)
	case entryChunk:
		v := open[f.Below(maxLevels)]
		return v != nil && v.readPiece(f)
	case entryEnd:
		level, cancelled := f.Below(maxLevels), f.Below(2)
		if f.Bad() || open[level] == nil {
			return false
		}
		open[level].flags |= cancelled * flagCancelled
		open[level].whole, open[level] = true, nil
	case entryTotals:
		t := readTotals(f)
		if f.Bad() || !t.valid() {
			return false
		}
		j.totals[t.number] = t
	case entryLost:
		j.lost = max(j.lost, f.Number())
	}
	return true
}

func nanos(f *codec.Fields) int64 { return int64(f.Below(maxNanos)) }

func readHeader(f *codec.Fields) header {
	return header{number: f.Number(), site: f.Number(), flags: f.Number(),
		schedule: Schedule{Kind(f.Below(uint64(Auto) + 1)), f.Number()}.usual(), team: int(f.Below(MaxThreads + 1)),
		first: f.Number(), step: f.Number(), count: f.Number()}
}

func (h *header) valid() bool { return h.team > 0 && h.step != 0 }

func (v *visit) readPiece(f *codec.Fields) bool {
	p := piece{index: f.Number(), size: f.Number(), cpu: int(f.Below(math.MaxInt32)), overhead: nanos(f),
		length: nanos(f)}
	p.start = v.end + p.overhead
	if f.Bad() || p.index > v.count || p.size > v.count-p.index || p.start+p.length >= maxNanos {
		return false
	}
	v.pieces, v.end = append(v.pieces, p), p.start+p.length
	return true
}

func readTotals(f *codec.Fields) *totals {
	t := &totals{header: readHeader(f), led: f.Below(maxNanos), space: f.Number(), chunks: f.Below(maxNanos),
		iterations: f.Number(), busy: nanos(f), overhead: nanos(f)}
	for i := range t.bins {
		t.bins[i] = seconds(nanos(f))
	}
	for range slowestKept {
		p := piece{start: nanos(f), length: nanos(f), index: f.Number(), size: f.Number(),
			cpu: int(f.Below(math.MaxInt32))}
		if p.size > 0 {
			t.slowest = append(t.slowest, p)
		}
	}
	return t
}

func seconds(nanos int64) float64 { return float64(nanos) / 1e9 }
