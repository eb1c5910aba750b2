package loops

import (
	"cmp"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
)

// record gathers what the threads of a rank wrote about one loop.
type record struct {
	site      *cct.Site
	header    // of the longest instance, with the flags of all and the largest team
	instances []*instance
	byKey     map[instanceKey]*instance
	threads   map[int]*Thread
	led       int64   // instances, journalled or not
	space     float64 // their iterations
	slowest   []rawChunk
	folded    bool
	bins      [totalBins]float64 // of the totals
}

type instanceKey struct {
	process int
	region  uint64
	round   int
}

// instance is one execution of a loop by a team.
type instance struct{ visits []*visit }

// rawChunk is a chunk with its bounds still in the runtime's arithmetic.
type rawChunk struct {
	piece
	first, step uint64
	thread      int
}

func newRecord(site *cct.Site, h header) *record {
	return &record{site: site, header: h, byKey: map[instanceKey]*instance{}, threads: map[int]*Thread{}}
}

func (r *record) note(h header, thread int) *Thread {
	flags, team := r.flags|h.flags, max(r.team, h.team)
	if h.count > r.count {
		r.header = h
	}
	r.flags, r.team = flags, team
	if r.threads[thread] == nil {
		r.threads[thread] = &Thread{Thread: thread}
	}
	return r.threads[thread]
}

// addVisit counts a visit only if `count`; otherwise totals cover it.
func (r *record) addVisit(v *visit, key instanceKey, count bool) {
	t, in := r.note(v.header, v.thread), r.byKey[key]
	if in == nil || v.team == 1 {
		in = &instance{}
		r.byKey[key], r.instances = in, append(r.instances, in)
	}
	in.visits = append(in.visits, v)
	if !count {
		return
	}
	if v.has(flagLeader) {
		r.led, r.space = r.led+1, r.space+float64(v.count)
	}
	for _, p := range v.pieces {
		t.Seconds, t.OverheadSeconds = t.Seconds+seconds(p.length), t.OverheadSeconds+seconds(p.overhead)
		t.Chunks, t.Iterations = t.Chunks+1, t.Iterations+p.size
		r.keepSlow(v.raw(p))
	}
}

func (v *visit) raw(p piece) rawChunk {
	p.start += v.origin
	return rawChunk{p, v.first + p.index*v.step, v.step, v.thread}
}

func (r *record) addTotals(sum *totals, thread int, origin int64) {
	t := r.note(sum.header, thread)
	t.Seconds, t.OverheadSeconds = t.Seconds+seconds(sum.busy), t.OverheadSeconds+seconds(sum.overhead)
	t.Chunks, t.Iterations = t.Chunks+int64(sum.chunks), t.Iterations+sum.iterations
	r.led, r.space, r.folded = r.led+int64(sum.led), r.space+float64(sum.space), true
	for i, s := range sum.bins {
		r.bins[i] += s
	}
	for _, p := range sum.slowest {
		p.start += origin
		r.keepSlow(rawChunk{p, p.index, sum.step, thread})
	}
}

func (r *record) keepSlow(c rawChunk) {
	if c.size == 0 || len(r.slowest) == slowestKept && c.length <= r.slowest[slowestKept-1].length {
		return
	}
	at, _ := slices.BinarySearchFunc(r.slowest, c, func(a, b rawChunk) int { return cmp.Compare(b.length, a.length) })
	r.slowest = slices.Insert(r.slowest, at, c)
	r.slowest = r.slowest[:min(len(r.slowest), slowestKept)]
}

// whole reports whether every member journalled all its part.
func (in *instance) whole() bool {
	return len(in.visits) == in.visits[0].team && !slices.ContainsFunc(in.visits, func(v *visit) bool {
		return !v.whole
	})
}

// time returns a member's mean time and the waste. A member that comes late
// and so finishes late, or that others make up for, is not this loop's fault.
func (in *instance) time() (mean, waste float64) {
	var longest, last int64
	for _, v := range in.visits {
		longest, last = max(longest, v.end-v.start), max(last, v.end)
	}
	var shorter, earlier float64
	for _, v := range in.visits {
		mean += seconds(v.end - v.start)
		shorter += seconds(longest - (v.end - v.start))
		earlier += seconds(last - v.end)
	}
	team := float64(len(in.visits))
	return mean / team, min(shorter, earlier) / team
}

// tooLarge reports whether the loop's values do not fit an int64, and so must be normalised.
func (h *header) tooLarge() bool {
	return h.has(flagUnsigned) && h.count > 0 && max(h.first, h.first+(h.count-1)*h.step) > math.MaxInt64
}

// values gives the bounds of so many iterations as they are reported.
func (r *record) values(first, step, size uint64) (int64, int64) {
	if size == 0 {
		return 0, 0
	}
	if r.tooLarge() {
		first, step = uint64(int64(first-r.first)/int64(r.step)), 1
	}
	return int64(first), int64(first + (size-1)*step)
}

func (r *record) chunk(c rawChunk) Chunk {
	first, last := r.values(c.first, c.step, c.size)
	return Chunk{First: first, Last: last, Iterations: c.size, Thread: c.thread, CPU: c.cpu,
		StartSeconds: seconds(c.start), EndSeconds: seconds(c.start + c.length), Seconds: seconds(c.length)}
}
