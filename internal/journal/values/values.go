// Package values reads what a program says of itself through hpcimb_value and
// hpcimb_step, and tests whether a time follows a value. docs/annotations.md describes both.
package values

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Totals sums up the records of one value. NaN and infinities count as NotFinite, and in nothing else.
type Totals struct {
	Records, NotFinite  uint64
	Min, Max, Sum, Last float64
}

// Statistics names what [Totals.Statistic] knows, the usual first.
func Statistics() []string { return []string{"mean", "sum", "last", "min", "max", "records"} }

// Statistic returns one of the [Statistics], or NaN if no record was finite or it overflowed.
func (t Totals) Statistic(name string) float64 {
	v := t.Sum / float64(t.Records)
	switch name {
	case "records":
		return float64(t.Records)
	case "sum":
		v = t.Sum
	case "last":
		v = t.Last
	case "min":
		v = t.Min
	case "max":
		v = t.Max
	default:
		if t.Min == t.Max { // without the rounding of a long sum
			v = t.Min
		}
	}
	if t.Records == 0 || math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

// add takes in later records.
func (t *Totals) add(o Totals) {
	t.NotFinite += o.NotFinite
	if o.Records == 0 {
		return
	}
	if t.Records == 0 {
		t.Min, t.Max = o.Min, o.Max
	}
	t.Records += o.Records
	t.Min = min(t.Min, o.Min)
	t.Max = max(t.Max, o.Max)
	t.Sum += o.Sum
	t.Last = o.Last
}

// Helper stands in place of a worker's index for the threads of a rank that are no workers.
const Helper = -1

// Value is one name, on the workers that recorded it.
type Value struct {
	Name    string
	Workers []cct.Worker // in order; a rank's helpers follow its workers, as one
	Index   []int        // of each in the run's workers, or Helper
	Totals  []Totals
}

// Set is all that some workers recorded.
type Set struct {
	Values   []*Value // by name
	Warnings []cct.Warning
	Early    bool // some were recorded before measuring began
	ranks    map[int]*rank
	pacers   []int // the ranks that agree on the number of steps
	steps    uint64
}

// ErrNone says that a run has no values.
var ErrNone = errors.New(
	"no values were recorded; call hpcimb_value(name, number) in the program (see `hpcimb header`)")

// ErrNoSteps says that it has no steps.
var ErrNoSteps = errors.New(
	"no steps were marked; call hpcimb_step() once in each step of the program (see `hpcimb header`)")

// maxNames bounds the memory of a job whose ranks each have names of their own.
const maxNames = 4096

// Read returns the values of some workers, given as ascending indices or as nil for
// all, and of their ranks' helpers. Steps are those of the whole ranks. The set may be empty.
func Read(data metrics.Data, workers []int) (*Set, error) {
	s, run := &Set{ranks: map[int]*rank{}}, data.Run()
	if !journal.Has(data, cct.ValueStream) {
		return s, nil
	}
	g := gatherer{Set: s, run: run, chosen: workers, byName: map[string]*Value{}}
	err := journal.Each(data, cct.ValueStream, workers, func(r journal.Rank) error {
		g.addRank(r.Journals, r.First, r.End)
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.Values = slices.SortedFunc(maps.Values(g.byName), func(x, y *Value) int { return cmp.Compare(x.Name, y.Name) })
	g.warn()
	s.agreeOnSteps()
	return s, nil
}

type gatherer struct {
	*Set
	run     *cct.Run
	chosen  []int
	byName  map[string]*Value
	lost    uint64
	damaged []int
}

// addRank takes in the journals of the workers from first to end.
func (g *gatherer) addRank(journals *cct.Journals, first, end int) {
	team := g.run.Workers[first:end]
	r := &rank{}
	g.ranks[team[0].Rank] = r
	for _, j := range journals.List {
		if j.Stream == cct.ValueStream {
			j.Data = slices.Clone(j.Data) // the other journals can go
			r.journals = append(r.journals, j)
		}
	}
	logs := r.decode(false)
	for _, l := range logs {
		worker, index := team[0], Helper
		worker.Thread = team[len(team)-1].Thread + 1
		i, ok := slices.BinarySearchFunc(team, l.thread, func(w cct.Worker, thread int) int {
			return w.Thread - thread
		})
		if ok {
			worker, index = team[i], first+i
		}
		if _, chosen := slices.BinarySearch(g.chosen, index); chosen || g.chosen == nil || index == Helper {
			g.addLog(l, worker, index)
		}
	}
	marks := stepsOf(logs).Marks
	r.steps, r.marks = marks.count(), marks.pack()
}

func (g *gatherer) addLog(l *log, worker cct.Worker, index int) {
	g.lost, g.Early = g.lost+l.lost, g.Early || l.early
	if l.damaged {
		g.damaged = append(g.damaged, worker.Rank)
	}
	for _, t := range l.values {
		v := g.byName[t.name]
		if v == nil && len(g.byName) == maxNames {
			g.lost += t.Records + t.NotFinite
			continue
		} else if v == nil {
			v = &Value{Name: t.name}
			g.byName[t.name] = v
		}
		if last := len(v.Workers) - 1; last < 0 || v.Workers[last].Compare(worker) != 0 {
			v.Workers, v.Index, v.Totals = append(v.Workers, worker), append(v.Index, index), append(v.Totals, Totals{})
		}
		v.Totals[len(v.Totals)-1].add(t.Totals)
	}
}

func (g *gatherer) warn() {
	if g.lost > 0 {
		g.Warnings = append(g.Warnings, cct.Warning{Code: "too_many_values", Message: fmt.Sprintf(
			"the program uses too many names, and %s of values found no room; "+
				"keep numbers such as the step or the rank out of names",
			textfmt.Count(int(min(g.lost, math.MaxInt64)), "record"))})
	}
	if len(g.damaged) > 0 {
		g.Warnings = append(g.Warnings, cct.Warning{Code: cct.Truncated, Message: fmt.Sprintf(
			"the values and steps of %s are damaged, and were read up to the damage",
			textfmt.Numbers("rank", slices.Compact(g.damaged), 0))})
	}
}

// Named returns a value, or an error that lists those there are.
func (s *Set) Named(name string) (*Value, error) {
	const listed = 12
	var names []string
	for _, v := range s.Values {
		if v.Name == name {
			return v, nil
		}
		names = append(names, textfmt.Shorten(textfmt.Text(v.Name), 40))
	}
	if len(names) == 0 {
		return nil, ErrNone
	}
	if len(names) > listed {
		names = append(names[:listed], "...")
	}
	return nil, fmt.Errorf("no value %q was recorded; choose one of %s", name, strings.Join(names, ", "))
}

// Known returns one of the [Statistics] for each worker that has it, and their places in the value's lists.
func (v *Value) Known(statistic string) (numbers []float64, places []int) {
	for i, t := range v.Totals {
		if number := t.Statistic(statistic); !math.IsNaN(number) {
			numbers, places = append(numbers, number), append(places, i)
		}
	}
	return numbers, places
}
