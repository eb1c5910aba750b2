package loops

import (
	"math"

	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// docs/formats.md fixes these numbers.
const (
	entryVisit = iota + 1
	entryChunk
	entryEnd
	entryTotals
	entryLost
)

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
	tally, site, flags uint64
	schedule           Schedule
	team               int
	first, step, count uint64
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
	totals  map[uint64]*totals // by tally
	lost    uint64
	damaged bool
}

// decode returns the entries up to the first that is cut or makes no sense.
func decode(data []byte) *threadLoops {
	j, f := &threadLoops{totals: map[uint64]*totals{}}, codec.NewFields(data)
	var open [maxLevels]*visit
	for f.More() && !j.damaged {
		j.damaged = !j.read(&f, &open)
	}
	return j
}

func (j *threadLoops) read(f *codec.Fields, open *[maxLevels]*visit) bool {
	switch f.Number() {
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
		j.totals[t.tally] = t
	case entryLost:
		j.lost = max(j.lost, f.Number())
	default:
		return false
	}
	return !f.Bad()
}

func nanos(f *codec.Fields) int64 { return int64(f.Below(maxNanos)) }

func readHeader(f *codec.Fields) header {
	return header{tally: f.Number(), site: f.Number(), flags: f.Number(),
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
		p := (piece{start: nanos(f), length: nanos(f), index: f.Number(), size: f.Number(),
			cpu: int(f.Below(math.MaxInt32))})
		if p.size > 0 {
			t.slowest = append(t.slowest, p)
		}
	}
	return t
}

func seconds(nanos int64) float64 { return float64(nanos) / 1e9 }
