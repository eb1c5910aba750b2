package mpi

import (
	"math"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// sameEpoch is by how much two processes may differ in their readings of one host's clock. Each takes its epoch
	// from two clocks in turn, which lasts under a microsecond unless it is interrupted.
	sameEpoch = 5 * time.Microsecond
	// openingCalls of each thread give a first estimate of the clocks. They include MPI_Init and the first messages.
	openingCalls = 256
)

// The bounds of a stretch that has none. Differences of them do not overflow.
const (
	beforeAll cct.Time = math.MinInt64 / 4
	afterAll  cct.Time = math.MaxInt64 / 4 * 3
)

// survey is what is known of a run's records before their calls are read.
type survey struct {
	data   metrics.Data
	limits limits
	ranks  []rankRecord // in order, those that have windows
	places map[int]int  // by a rank's number, its index in ranks
	clocks []clock
	// offsets has a first estimate for each clock, from the opening calls.
	offsets []offset
	sites   siteTable
	totals  []threadTotals
}

// clock is that of the processes which agree on the time: those of one host, as a rule.
type clock struct {
	host  string
	epoch cct.Time
}

// rankRecord sums up the journals of a rank. Its times are by its own clock.
type rankRecord struct {
	number         int
	worker         int // its first
	clock          int
	threads, calls int
	// gaps are the times in which one of its threads made calls without recording them.
	gaps []interval
	// until is when its record ends, with its last thread or at some damage.
	until cct.Time
	ended bool // the end of one of its threads was recorded
}

// threadTotals is what a thread counted, within its windows or not.
type threadTotals struct {
	Thread       // without windows, and with the numbers of the site table
	rank, worker int
	damaged      bool
}

// threadRecord is one journal, with what the run knows about its thread.
type threadRecord struct {
	Outline
	process int
	epoch   cct.Time
	whole   bool
	worker  int // or -1
	// start and end are those of the thread, or 0 where they are not known.
	start, end cct.Time
}

// newSurvey makes one pass over the journals.
func newSurvey(data metrics.Data, l limits) (*survey, error) {
	s := &survey{data: data, limits: l, places: map[int]int{}}
	clocksOfHost := map[string][]int{}
	opening := newWindow(s, stretch{interval: interval{beforeAll, afterAll}})
	err := journal.Each(data, cct.MPIStream, nil, func(r journal.Rank) error {
		sites, threads := s.sites.of(r.Journals), s.threadsOf(r)
		for _, t := range threads {
			s.addTotals(r.Number, t, sites)
		}
		threads = slices.DeleteFunc(threads, func(t threadRecord) bool { return len(t.Windows) == 0 })
		if len(threads) == 0 {
			return nil
		}
		rank := rankRecord{number: r.Number, worker: r.First, until: beforeAll,
			clock: s.clockOf(clocksOfHost, clock{r.Host, threads[0].epoch})}
		for _, t := range threads {
			rank.add(t, data.Run().Workers[r.First:r.End])
			opening.addLane(&rank, t, t.openingCalls(), sites)
		}
		opening.endRank()
		s.places[rank.number] = len(s.ranks)
		s.ranks = append(s.ranks, rank)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(s.clocks) > 1 {
		opening.match()
	}
	s.offsets = estimateOffsets([]*window{opening}, len(s.clocks), nil)
	return s, nil
}

// threadsOf reads the outlines of a rank's journals.
func (s *survey) threadsOf(r journal.Rank) (threads []threadRecord) {
	workers := s.data.Run().Workers[r.First:r.End]
	for _, j := range r.Journals.List {
		if j.Stream != cct.MPIStream {
			continue
		}
		t := threadRecord{process: j.Process, epoch: j.Epoch, worker: -1}
		t.Outline, t.whole = ReadOutline(j)
		at, found := slices.BinarySearchFunc(workers, j.Thread, func(w cct.Worker, n int) int { return w.Thread - n })
		if found {
			t.worker, t.start, t.end = r.First+at, workers[at].Start, workers[at].End
		}
		threads = append(threads, t)
	}
	// The threads that fill one worker's slot follow each other, at times that the run does not keep.
	for i := 1; i < len(threads); i++ {
		if threads[i].worker == threads[i-1].worker {
			threads[i-1].end, threads[i].start = 0, 0
		}
	}
	return threads
}

func (s *survey) addTotals(rank int, t threadRecord, sites *rankSites) {
	totals := threadTotals{Thread: t.Thread, rank: rank, worker: t.worker, damaged: !t.whole}
	totals.Windows = nil
	for i, total := range totals.Totals {
		totals.Totals[i].Site = uint64(sites.find(t.process, total.Site, total.Function).number)
	}
	s.totals = append(s.totals, totals)
}

// clockOf returns the number of a clock, which it adds if it is new.
func (s *survey) clockOf(clocksOfHost map[string][]int, c clock) int {
	for _, known := range clocksOfHost[c.host] {
		if s.clocks[known].epoch.Sub(c.epoch).Abs() <= sameEpoch {
			return known
		}
	}
	clocksOfHost[c.host] = append(clocksOfHost[c.host], len(s.clocks))
	s.clocks = append(s.clocks, c)
	return len(s.clocks) - 1
}

// add takes in a thread that has windows. What follows a record that breaks off is no gap: it would take all later
// windows from the other ranks.
func (r *rankRecord) add(t threadRecord, workers []cct.Worker) {
	life := interval{workers[0].Start, workers[0].End}
	for _, w := range workers {
		life = interval{min(life.from, w.Start), max(life.to, w.End)}
	}
	if t.start != 0 {
		life.from = t.start
	}
	if t.end != 0 {
		life.to = t.end
	}
	r.threads++
	recorded := life.from
	for i, w := range t.Windows {
		r.calls += t.CallCounts[i]
		if w.From > recorded {
			r.gaps = append(r.gaps, interval{recorded, w.From})
		}
		recorded = w.To
	}
	if t.Ended {
		r.ended = true
		if recorded != 0 && recorded < life.to {
			r.gaps = append(r.gaps, interval{recorded, life.to})
		}
		recorded = life.to
	}
	r.until = max(r.until, recorded)
}

// openingCalls returns the first calls of the first window.
func (t *threadRecord) openingCalls() []Call {
	first := Outline{CallCounts: []int{0}, stored: slices.Clone(t.stored[:1])}
	first.stored[0].blocks = nil
	for _, b := range t.stored[0].blocks {
		b.calls = min(b.calls, openingCalls-first.CallCounts[0])
		first.CallCounts[0] += b.calls
		first.stored[0].blocks = append(first.stored[0].blocks, b)
	}
	calls, _ := first.Calls(0, 0, 0)
	return calls
}

// rank returns the record of a rank, or nil if it has none.
func (s *survey) rank(number int) *rankRecord {
	if place, ok := s.places[number]; ok {
		return &s.ranks[place]
	}
	return nil
}
