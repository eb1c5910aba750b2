package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/metrics"
)

// Result is a merged measurement. It implements [metrics.Data].
type Result struct {
	run     cct.Run
	tree    *cct.Tree
	scratch *scratch
	rows    []placed // the workers, then the helpers
}

type placed struct {
	stored
	origin *numbering
}

func newResult(p *part, scratch *scratch, o Options) (*Result, error) {
	slices.SortFunc(p.ranks, func(a, b *rank) int { return cmp.Compare(a.Rank, b.Rank) })
	first := p.ranks[0]
	r := &Result{scratch: scratch, run: cct.Run{Program: first.Program, Job: first.Job, Metrics: first.Metrics,
		Period: first.Period, Traced: !o.NoTraces, Helpers: []cct.Worker{}, Warnings: []cct.Warning{}}}
	r.run.Quality.Lost = map[string]int64{}
	var helpers []placed
	for i, k := range p.ranks {
		switch {
		case i > 0 && k.Rank == p.ranks[i-1].Rank:
			return nil, fmt.Errorf("two inputs claim to be rank %d; merge each run by itself", k.Rank)
		case k.Period != first.Period || !slices.Equal(k.Metrics, first.Metrics):
			return nil, fmt.Errorf("ranks %d and %d differ in their metrics or their rate (a sample every %v and %v); "+
				"measure all ranks with the same flags, and a --rate that all hosts can give", first.Rank, k.Rank, first.Period, k.Period)
		}
		r.include(k)
		if k.helpers != nil {
			r.run.Helpers = append(r.run.Helpers, k.helpers.Worker)
			helpers = append(helpers, placed{*k.helpers, k.origin})
		}
	}
	if len(r.rows) == 0 {
		return nil, errors.New("the measurement holds no thread: the program was killed within its first moments; measure a longer run")
	}
	r.rows = append(r.rows, helpers...)
	r.run.Warnings = slices.Insert(r.run.Warnings, 0, append(missingRanks(p.ranks, r.run.Ranks), cutRanks(p.ranks, r.run.Ranks)...)...)
	r.tree, r.run.Quality.DroppedContexts = p.filter(o.Threshold)
	return r, nil
}

func (r *Result) include(k *rank) {
	run := &r.run
	run.Ranks, run.Traced = max(run.Ranks, k.Ranks, k.Rank+1), run.Traced && k.Traced
	run.Warnings = append(run.Warnings, k.Warnings...)
	run.Quality.Samples += k.quality.Samples
	run.Quality.Partial += k.quality.Partial
	run.Quality.ExcludedThreads += k.quality.ExcludedThreads
	for cause, count := range k.Lost {
		run.Quality.Lost[cause] += count
	}
	for _, s := range k.workers {
		run.Workers = append(run.Workers, s.Worker)
		r.rows = append(r.rows, placed{s, k.origin})
	}
}

func missingRanks(ranks []*rank, size int) []cct.Warning {
	present := make([]bool, size)
	for _, k := range ranks {
		present[k.Rank] = len(k.workers) > 0
	}
	var missing []int
	for number, there := range present {
		if !there {
			missing = append(missing, number)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return []cct.Warning{{Code: "missing_ranks", Message: fmt.Sprintf(
		"there is no data for %s of %d, so the figures describe the others alone; "+
			"check that all hosts can read and write the measurement folder", human.Numbers("rank", missing, size), size)}}
}

func cutRanks(ranks []*rank, size int) []cct.Warning {
	byReason := map[string][]int{}
	for _, k := range ranks {
		if k.cut != "" {
			byReason[k.cut] = append(byReason[k.cut], k.Rank)
		}
	}
	var warnings []cct.Warning
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		who := "the program"
		if size > 1 {
			who = human.Numbers("rank", byReason[reason], size)
		}
		warnings = append(warnings, cct.Warning{Code: "truncated", Message: fmt.Sprintf("the measurement of %s ends early: %s", who, reason)})
	}
	return warnings
}

// Run describes the measurement.
func (r *Result) Run() *cct.Run { return &r.run }

// Tree returns the filtered tree, numbered in preorder.
func (r *Result) Tree() *cct.Tree { return r.tree }

// Row returns a worker's exclusive costs.
func (r *Result) Row(worker int) (metrics.Row, error) {
	p := r.rows[worker]
	data, err := r.scratch.get(p.row)
	if err != nil {
		return metrics.Row{}, err
	}
	row, err := codec.Row(data, len(r.run.Metrics), r.run.Period)
	if err != nil {
		return row, err
	}
	for i := range row.Keys {
		row.Keys[i].Context = p.origin.table[row.Keys[i].Context]
	}
	row.Sort()
	return row, nil
}

// Trace returns one block of a worker's trace, or nothing after the last.
func (r *Result) Trace(worker, block int) ([]cct.Span, error) {
	p := r.rows[worker]
	if !r.run.Traced || block >= len(p.trace) {
		return nil, nil
	}
	data, err := r.scratch.get(p.trace[block])
	if err != nil {
		return nil, err
	}
	spans, err := codec.Trace(data, len(p.origin.table), r.run.Period)
	for i := range spans {
		spans[i].Context = p.origin.table[spans[i].Context]
	}
	return spans, err
}

// Close frees the scratch space. Row and Trace must not be called afterwards.
func (r *Result) Close() error { return r.scratch.close() }
