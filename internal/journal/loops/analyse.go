package loops

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// ErrNoLoops is the error of Analyse for data without loop events.
var ErrNoLoops = errors.New("it holds no OpenMP loops; record them with `hpcimb run --trace loops -- PROGRAM` " +
	"(a statically linked OpenMP runtime cannot be traced)")

// Analyse describes the loops of every rank. Damaged journals give warnings.
func Analyse(data metrics.Data, o Options) (*Report, error) {
	run := data.Run()
	if !journal.Has(data, cct.LoopStream) {
		return nil, ErrNoLoops
	}
	a := &analysis{Options: o, tree: data.Tree()}
	a.start, _ = run.Interval()
	err := journal.Each(data, cct.LoopStream, nil, func(r journal.Rank) error {
		a.addRank(r.Number, r.Journals)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a.report(run.Program), nil
}

type analysis struct {
	Options
	tree    *cct.Tree
	start   cct.Time
	loops   []*Loop
	damaged int
	lost    uint64
}

// rank gathers the records of one rank by loop.
type rank struct {
	sites  map[[2]uint64]*cct.Site // by process and number
	names  map[*cct.Site]string
	byKey  map[loopKey]*record
	sorted []*record
}

type loopKey struct {
	place    string
	flags    uint64
	schedule Schedule
}

func (a *analysis) addRank(number int, journals *cct.Journals) {
	r := &rank{sites: map[[2]uint64]*cct.Site{}, names: map[*cct.Site]string{}, byKey: map[loopKey]*record{}}
	for i, s := range journals.Sites {
		r.sites[[2]uint64{uint64(s.Process), s.Number}] = &journals.Sites[i]
	}
	for _, source := range journals.List {
		if source.Stream != cct.LoopStream {
			continue
		}
		j := decode(source.Data)
		a.lost += j.lost
		if !r.add(j, source, int64(source.Epoch-a.start)) || j.damaged {
			a.damaged++
		}
	}
	for _, record := range r.sorted {
		if l := record.describe(a.tree, a.Options); l != nil {
			l.Rank, a.loops = number, append(a.loops, l)
		}
	}
}

// add returns false if the journal names a site that is missing.
func (r *rank) add(j *threadLoops, source cct.Journal, origin int64) (sound bool) {
	type round struct {
		record *record
		region uint64
	}
	sound = true
	rounds, journalled := map[round]int{}, map[uint64]uint64{}
	for _, v := range j.visits {
		journalled[v.number] += uint64(len(v.pieces))
	}
	// Totals are stale if the process was killed before it could bring them up to date.
	maps.DeleteFunc(j.totals, func(number uint64, t *totals) bool { return t.chunks < journalled[number] })
	for _, v := range j.visits {
		v.thread, v.origin = source.Thread, origin
		record := r.record(source.Process, &v.header)
		sound = sound && record != nil
		if record != nil {
			// All members meet the loops of a region in the same order.
			rounds[round{record, v.region}]++
			record.addVisit(v, instanceKey{source.Process, v.region, rounds[round{record, v.region}]},
				j.totals[v.number] == nil)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(j.totals)) {
		record := r.record(source.Process, &j.totals[number].header)
		sound = sound && record != nil
		if record != nil {
			record.addTotals(j.totals[number], source.Thread, origin)
		}
	}
	return sound
}

func (r *rank) record(process int, h *header) *record {
	site := r.sites[[2]uint64{uint64(process), h.site}]
	if site == nil {
		return nil
	}
	if r.names[site] == "" {
		r.names[site] = fmt.Sprint(site.Path, site.Position)
	}
	key := loopKey{r.names[site], h.flags & (flagHidden | flagAtRuntime | flagOrdered), h.schedule}
	if !h.has(flagAtRuntime) {
		key.schedule.Chunk = 0 // the program may work it out anew each time
	}
	if r.byKey[key] == nil {
		r.byKey[key] = newRecord(site, *h)
		r.sorted = append(r.sorted, r.byKey[key])
	}
	return r.byKey[key]
}

func (a *analysis) report(program string) *Report {
	r := &Report{Program: program, Loops: append([]*Loop{}, a.loops...), Warnings: []cct.Warning{}}
	slices.SortStableFunc(r.Loops, func(a, b *Loop) int {
		return cmp.Or(cmp.Compare(b.Loss(), a.Loss()), cmp.Compare(b.Seconds, a.Seconds))
	})
	warn := func(code string, words ...string) {
		r.Warnings = append(r.Warnings, cct.Warning{Code: code, Message: strings.Join(words, " ")})
	}
	if i := slices.IndexFunc(r.Loops, func(l *Loop) bool { return l.Folded }); i >= 0 {
		warn("loops_folded", "some loops, such as that at", r.Loops[i].Place()+",",
			"had too many chunks to keep, and the later ones were folded into totals.",
			"Counts, times per thread and the slowest chunks are exact; "+
				"waste may be understated. Trace a shorter run to keep every chunk")
	}
	if a.lost > 0 {
		warn("loops_lost", "a thread met more loops and calling contexts than there is room for, so",
			textfmt.Count(int(min(a.lost, maxNanos)), "visit"),
			"to the later ones went unrecorded; trace a smaller part of the program")
	}
	if a.damaged > 0 {
		warn("loops_damaged", "the loop records of", textfmt.Count(a.damaged, "thread"),
			"are cut or corrupt, and only what is whole is shown; measure again for the rest")
	}
	return r
}

// Loss is the time that the loop loses to waste and scheduling.
func (l *Loop) Loss() float64 { return l.WasteSeconds + l.OverheadSeconds }

// Place gives the loop's file and line or, without those, its function.
func (l *Loop) Place() string {
	return cmp.Or(cct.Position{File: l.File, Line: l.Line}.String(), l.Name)
}
