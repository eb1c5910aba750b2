package waits

// A summary's calls and bytes come from the threads' totals, and its times from the windows. If those have only some
// of a site's calls, each stands for some more: for more, the longer the gaps around its window. The first window is
// the longest by far, and would else make the whole run look like its beginning.

import (
	"cmp"
	"maps"
	"slices"
	"time"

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
	rowsByPlace   map[rowKey][]*row // by their keys without the communicators
	rowsByOrigin  map[origin]*row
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

// row becomes a [Site].
type row struct {
	rowKey
	Usage
	communicators map[uint64]bool
	// Of its calls, timed are in the windows and the rest are not. Those that are timed share the rest among them in
	// proportion to their windows' weights, whose sum is weight.
	timed        int64
	rest, weight float64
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
func newTally(s *survey, totals []threadTotals, ruleSet *rules.Rules, workers []int) *tally {
	t := &tally{survey: s, workers: workers, rowsByKey: map[rowKey]*row{}, rowsByPlace: map[rowKey][]*row{},
		rowsByOrigin: map[origin]*row{}, communicators: map[uint64]*communicatorTally{}, ranks: map[int]*Usage{},
		pairs: map[[2]int32]Waits{}}
	for _, site := range s.sites.sites {
		t.places = append(t.places, site.place(ruleSet))
	}
	for _, thread := range totals {
		for _, described := range thread.Communicators {
			c := t.communicator(described.ID)
			c.name, c.size = cmp.Or(c.name, described.Name), described.Size
			if !slices.Contains(c.members[max(len(c.members)-1, 0):], thread.rank) {
				c.members = append(c.members, thread.rank)
			}
		}
	}
	damaged := map[int]bool{}
	for _, thread := range totals {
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
		r := t.addRow(origin{rank: thread.rank, site: int32(total.Site), communicator: total.Communicator})
		sums := []*Usage{&r.Usage, t.rank(thread.rank)}
		if total.Communicator != 0 {
			r.communicators[total.Communicator] = true
			sums = append(sums, &t.communicator(total.Communicator).Usage)
		}
		for _, sum := range sums {
			sum.Calls += total.Calls
			sum.Bytes += total.Bytes
		}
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

// addRow returns the row of a rank's calls, which it adds if it is new.
func (t *tally) addRow(of origin) *row {
	key := t.keyOf(of.site, of.communicator)
	r := t.rowsByKey[key]
	if r == nil {
		r = &row{rowKey: key, communicators: map[uint64]bool{}, stacks: map[int32]float64{of.site: 0},
			ranks: map[int]float64{}}
		t.rowsByKey[key] = r
		t.rows = append(t.rows, r)
		place := t.keyOf(of.site, 0)
		t.rowsByPlace[place] = append(t.rowsByPlace[place], r)
	}
	r.ranks[of.rank] = 0
	return r
}

// rowOf finds the total that has counted a call. That may name no communicator where the call's operations do, as for
// MPI_Wait, or name one where they do not, as for MPI_Comm_free.
func (t *tally) rowOf(of origin) *row {
	of.worker = 0
	if r := t.rowsByOrigin[of]; r != nil {
		return r
	}
	rows := append([]*row{t.rowsByKey[t.keyOf(of.site, of.communicator)]}, t.rowsByPlace[t.keyOf(of.site, 0)]...)
	at := slices.IndexFunc(rows, func(r *row) bool {
		if r == nil {
			return false
		}
		_, counted := r.ranks[of.rank]
		return counted
	})
	if at < 0 { // the thread was killed before it had stored its totals
		rows, at = []*row{t.addRow(of)}, 0
	}
	t.rowsByOrigin[of] = rows[at]
	return rows[at]
}

// eachCall visits the events of the chosen workers that are calls.
func (t *tally) eachCall(w *window, visit func(event int32, r *row)) {
	for _, lane := range w.Lanes {
		for event := lane.First; event < lane.End && t.chosen(lane.Worker); event++ {
			if site := w.Events[event].Site; site != 0 {
				visit(event, t.rowOf(origin{lane.Rank, lane.Worker, site, w.details[event].communicator}))
			}
		}
	}
}

// eachAccess visits the chosen workers' accesses to files, in a fixed order.
func (t *tally) eachAccess(w *window, visit func(origin, access, *row)) {
	for _, key := range slices.SortedFunc(maps.Keys(w.accesses), func(a, b origin) int {
		return cmp.Or(a.rank-b.rank, a.worker-b.worker, cmp.Compare(a.site, b.site),
			cmp.Compare(a.communicator, b.communicator))
	}) {
		if t.chosen(key.worker) {
			visit(key, w.accesses[key], t.rowOf(key))
		}
	}
}

// count takes in the number of a window's calls.
func (t *tally) count(w *window, weight float64) {
	add := func(r *row, calls int64) {
		r.timed += calls
		r.weight += weight * float64(calls)
	}
	t.eachCall(w, func(_ int32, r *row) { add(r, 1) })
	t.eachAccess(w, func(_ origin, a access, r *row) { add(r, a.calls) })
}

// weigh returns for each window the unrecorded time that is nearest to it, as a multiple of its length.
func weigh(windows []*window) (weights []float64) {
	const least = 1e-9 // so that windows without gaps count alike
	for i, w := range windows {
		var gaps time.Duration
		if i > 0 {
			gaps += max(w.From.Sub(windows[i-1].To), 0)
		}
		if i+1 < len(windows) {
			gaps += max(windows[i+1].From.Sub(w.To), 0)
		}
		weights = append(weights, least+float64(gaps)/2/float64(max(w.To.Sub(w.From), 1)))
	}
	return weights
}

// scale returns how many calls one stands for, in a window of some weight.
func (r *row) scale(weight float64) float64 {
	if r.weight == 0 {
		return 1
	}
	return 1 + r.rest*weight/r.weight
}

// findRest follows the counting. How many series of polls there were is not known, so they are scaled as all other
// calls are together.
func (t *tally) findRest() {
	var all, timed int64
	for _, r := range t.rows {
		if t.quality.UnfinishedRanks > 0 || t.quality.DamagedRanks > 0 { // the totals may be older than the windows
			r.Calls = max(r.Calls, r.timed)
		}
		t.quality.TimedCalls += r.timed
		if !r.function.polls() {
			all += r.Calls
			timed += r.timed
		}
	}
	t.quality.TimedShare = 1
	if all > 0 {
		t.quality.TimedShare = min(float64(timed)/float64(all), 1)
	}
	for _, r := range t.rows {
		r.rest = float64(max(r.Calls-r.timed, 0))
		if r.function.polls() {
			r.rest = min(r.rest, float64(r.timed)*float64(max(all-timed, 0))/float64(max(timed, 1)))
		}
	}
}

// time takes in the times of a complete window.
func (t *tally) time(w *window, weight float64) {
	t.eachCall(w, func(event int32, r *row) {
		d, times := w.details[event], w.timesOf(event)
		if w.Events[event].Unmatched {
			t.quality.UnmatchedCalls++
		}
		if times.Sum() > 0 {
			d.communicator = w.channels[w.operations[d.cause].channel].communicator
		}
		t.addTimes(r, origin{rank: w.rankOf(event), site: w.Events[event].Site, communicator: d.communicator},
			times, r.scale(weight))
		if times.Sum() > 0 {
			pair := [2]int32{int32(w.rankOf(event)), int32(w.rankOf(d.awaited))}
			waits := t.pairs[pair]
			waits.add(times.Waits, r.scale(weight))
			t.pairs[pair] = waits
		}
	})
	t.eachAccess(w, func(key origin, a access, r *row) {
		t.addTimes(r, key, Times{Seconds: a.time.Seconds(), File: a.time.Seconds()}, r.scale(weight))
	})
}

func (t *tally) addTimes(r *row, of origin, times Times, scale float64) {
	r.add(times, scale)
	r.stacks[of.site] += scale * times.Seconds
	r.ranks[of.rank] += scale * times.Seconds
	t.rank(of.rank).add(times, scale)
	if of.communicator != 0 {
		t.communicator(of.communicator).add(times, scale)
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
	case e.State == cct.Starting:
		times.Startup = rest.Seconds()
	case e.Unmatched:
		times.Unmatched = rest.Seconds()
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
