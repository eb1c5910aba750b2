package mpi

// A summary's calls and bytes come from the threads' totals, and its times from the windows. If those have only some
// of a site's calls, each stands for so many more.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// tally gathers a summary. Its times are sums over the ranks.
type tally struct {
	survey  *survey
	workers []int // or nil for all
	quality Quality
	places  []place // by site, less 1

	rows          []*row
	rowsByKey     map[rowKey]*row
	rowsByCall    map[rowCall]*row
	communicators map[uint64]*communicatorTally
	ranks         map[int]*Usage
	pairs         map[[2]int32]Waits // by the rank that waits, and the awaited one
}

type rowKey struct {
	function Function
	caller   cct.Frame
	position cct.Position
	// The name and size of its communicators.
	name string
	size int
}

// rowCall is what the record of a call says about its row.
type rowCall struct {
	site         int32
	communicator uint64
}

// row becomes a [Site].
type row struct {
	rowKey
	Usage
	communicators map[uint64]bool
	timed         int64   // its calls in the windows
	scale         float64 // how many calls each of those stands for
	// The seconds by stack, and by rank.
	stacks map[int32]float64
	ranks  map[int]float64
}

type communicatorTally struct {
	name    string
	size    int
	members []int
	Usage
}

// newTally takes in the totals. The windows must have been loaded, as they may add sites.
func newTally(s *survey, ruleSet *rules.Rules, workers []int) *tally {
	t := &tally{survey: s, workers: workers, rowsByKey: map[rowKey]*row{}, rowsByCall: map[rowCall]*row{},
		communicators: map[uint64]*communicatorTally{}, ranks: map[int]*Usage{}, pairs: map[[2]int32]Waits{}}
	for _, site := range s.sites.sites {
		t.places = append(t.places, site.place(ruleSet))
	}
	for _, thread := range s.totals {
		for _, described := range thread.Communicators {
			c := t.communicator(described.ID)
			c.name, c.size = cmp.Or(c.name, described.Name), described.Size
			if !slices.Contains(c.members[max(len(c.members)-1, 0):], thread.rank) {
				c.members = append(c.members, thread.rank)
			}
		}
	}
	damaged := map[int]bool{}
	for _, thread := range s.totals {
		if t.chosen(thread.worker) {
			t.addTotals(thread)
		}
		if thread.damaged {
			damaged[thread.rank] = true
		}
	}
	for _, r := range s.ranks {
		if !r.ended && !damaged[r.number] {
			t.quality.UnfinishedRanks++
		}
	}
	t.quality.DamagedRanks, t.quality.MissingRanks = len(damaged), max(s.data.Run().Ranks-len(s.ranks), 0)
	return t
}

func (t *tally) chosen(worker int) bool {
	_, found := slices.BinarySearch(t.workers, worker)
	return found || t.workers == nil
}

func (t *tally) communicator(id uint64) *communicatorTally {
	if t.communicators[id] == nil {
		t.communicators[id] = &communicatorTally{}
	}
	return t.communicators[id]
}

func (t *tally) rank(number int) *Usage {
	if t.ranks[number] == nil {
		t.ranks[number] = &Usage{}
	}
	return t.ranks[number]
}

func (t *tally) addTotals(thread threadTotals) {
	t.quality.Threads++
	t.quality.UnknownCalls += thread.NotUnderstood.Calls
	t.quality.UnknownCommunicators += thread.NotUnderstood.Communicators
	t.quality.UnknownRequests += thread.NotUnderstood.Requests
	for _, total := range thread.Totals {
		r := t.addRow(t.keyOf(int32(total.Site), total.Communicator), int32(total.Site))
		sums := []*Usage{&r.Usage, t.rank(thread.rank)}
		if total.Communicator != 0 {
			r.communicators[total.Communicator] = true
			sums = append(sums, &t.communicator(total.Communicator).Usage)
		}
		for _, sum := range sums {
			sum.Calls += total.Calls
			sum.Bytes += total.Bytes
		}
		r.ranks[thread.rank] = 0
	}
}

func (t *tally) keyOf(site int32, communicator uint64) rowKey {
	p := t.places[site-1]
	key := rowKey{function: t.survey.sites.sites[site-1].function, position: p.position}
	if len(p.callers) > 0 {
		key.caller = p.callers[len(p.callers)-1]
		key.caller.Call = cct.Position{}
	}
	if c := t.communicators[communicator]; c != nil && communicator != 0 {
		key.name, key.size = c.name, c.size
	}
	return key
}

// place is where the program made a call: the functions that led to it, and its line.
type place struct {
	callers  cct.Path
	position cct.Position
}

// place leaves out MPI's own frames, which are several if the program is not in C.
func (s site) place(ruleSet *rules.Rules) place {
	libraries, end, position := ruleSet.Libraries(s.path), len(s.path), s.position
	for end > 0 && libraries[end-1].Is(rules.MPILibrary) {
		end--
		position = s.path[end].Call
	}
	return place{s.path[:end].WithoutLoops(), position}
}

func (t *tally) addRow(key rowKey, site int32) *row {
	if t.rowsByKey[key] == nil {
		t.rowsByKey[key] = &row{rowKey: key, communicators: map[uint64]bool{}, stacks: map[int32]float64{site: 0},
			ranks: map[int]float64{}}
		t.rows = append(t.rows, t.rowsByKey[key])
	}
	return t.rowsByKey[key]
}

// rowOf finds the total that has counted a call: that of its operation's communicator, or else of none.
func (t *tally) rowOf(call rowCall) *row {
	r := t.rowsByCall[call]
	if r == nil {
		key := t.keyOf(call.site, call.communicator)
		r = cmp.Or(t.rowsByKey[key], t.rowsByKey[t.keyOf(call.site, 0)])
		if r == nil { // the thread was killed before it had stored its totals
			r = t.addRow(key, call.site)
		}
		t.rowsByCall[call] = r
	}
	return r
}

// eachCall visits the events of the chosen workers that are calls.
func (t *tally) eachCall(w *window, visit func(event int32, r *row)) {
	for _, lane := range w.Lanes {
		for event := lane.First; event < lane.End && t.chosen(lane.Worker); event++ {
			if site := w.Events[event].Site; site != 0 {
				visit(event, t.rowOf(rowCall{site, w.details[event].communicator}))
			}
		}
	}
}

// eachAccess visits the chosen workers' accesses to files, in a fixed order.
func (t *tally) eachAccess(w *window, visit func(accessKey, access, *row)) {
	for _, key := range slices.SortedFunc(maps.Keys(w.accesses), func(a, b accessKey) int {
		return cmp.Or(a.rank-b.rank, a.worker-b.worker, cmp.Compare(a.site, b.site), cmp.Compare(a.file, b.file))
	}) {
		if t.chosen(key.worker) {
			visit(key, w.accesses[key], t.rowOf(rowCall{key.site, key.file}))
		}
	}
}

// count takes in the number of a window's calls.
func (t *tally) count(w *window) {
	t.eachCall(w, func(_ int32, r *row) { r.timed++ })
	t.eachAccess(w, func(_ accessKey, a access, r *row) { r.timed += a.calls })
}

// findScales follows the counting. How many series of polls there were is not known, so they are scaled as all other
// calls are together.
func (t *tally) findScales() {
	var all, timed int64
	for _, r := range t.rows {
		r.Calls = max(r.Calls, r.timed)
		t.quality.TimedCalls += r.timed
		if !r.function.polls() {
			all += r.Calls
			timed += r.timed
		}
	}
	t.quality.TimedShare = 1
	if all > 0 {
		t.quality.TimedShare = float64(timed) / float64(all)
	}
	for _, r := range t.rows {
		r.scale = float64(r.Calls) / float64(max(r.timed, 1))
		if r.function.polls() {
			r.scale = min(r.scale, float64(max(all, 1))/float64(max(timed, 1)))
		}
	}
}

// time takes in the times of a complete window.
func (t *tally) time(w *window) {
	t.eachCall(w, func(event int32, r *row) {
		d, times := w.details[event], w.timesOf(event)
		if w.Events[event].Unmatched {
			t.quality.UnmatchedCalls++
		}
		if times.Sum() > 0 {
			d.communicator = w.channels[w.operations[d.cause].channel].communicator
		}
		t.addTimes(r, w.Events[event].Site, w.rankOf(event), d.communicator, times)
		if times.Sum() > 0 {
			pair := [2]int32{int32(w.rankOf(event)), int32(w.rankOf(d.awaited))}
			waits := t.pairs[pair]
			waits.add(times.Waits, r.scale)
			t.pairs[pair] = waits
		}
	})
	t.eachAccess(w, func(key accessKey, a access, r *row) {
		t.addTimes(r, key.site, key.rank, key.file, Times{Seconds: a.time.Seconds(), File: a.time.Seconds()})
	})
}

func (t *tally) addTimes(r *row, site int32, rank int, communicator uint64, times Times) {
	r.Times.add(times, r.scale)
	r.stacks[site] += r.scale * times.Seconds
	r.ranks[rank] += r.scale * times.Seconds
	t.rank(rank).Times.add(times, r.scale)
	if communicator != 0 {
		t.communicator(communicator).Times.add(times, r.scale)
	}
}

// timesOf splits the time in a call.
func (w *window) timesOf(event int32) Times {
	e, d, wait := w.Events[event], w.details[event], w.wait(event)
	times, rest := Times{Seconds: w.duration(event).Seconds()}, w.duration(event)-wait
	if wait > 0 {
		*times.part(w.operations[d.cause].kind) = wait.Seconds()
	}
	switch {
	case e.Unmatched:
		times.Unmatched = rest.Seconds()
	case e.State == cct.Starting:
		times.Startup = rest.Seconds()
	case d.cut:
		times.Transfer, times.Unmatched = e.Cost.Seconds(), (rest - e.Cost).Seconds()
	default:
		times.Transfer, times.NoCore = e.Cost.Seconds(), (rest - e.Cost).Seconds()
	}
	return times
}

// part returns the waiting of an operation of a kind.
func (w *Waits) part(k Kind) *float64 {
	switch {
	case k.sends():
		return &w.LateReceiver
	case k.class() == messages:
		return &w.LateSender
	case k.class() == collectives:
		return &w.Collective
	}
	return &w.OneSided
}
