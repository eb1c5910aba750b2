package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/report/caption"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// ValueRequest says what the view of values shows.
type ValueRequest struct {
	Run       *cct.Run
	Values    []*values.Value
	Warnings  []cct.Warning
	Statistic string // of each worker's records, by which workers are compared
	ByWorker  bool   // list the workers of the one value
	Top       int    // rows; 0 for all
}

// comparedJSON compares a statistic of one value across the workers that have it.
type comparedJSON struct {
	Name      string       `json:"name"`
	Workers   int          `json:"workers"`
	Records   uint64       `json:"records"`
	NotFinite uint64       `json:"not_finite"`
	Min       views.Number `json:"min"`
	Mean      views.Number `json:"mean"`
	Max       views.Number `json:"max"`
	Deviation views.Number `json:"deviation"`
	Heaviest  *workerJSON  `json:"heaviest"`
	ByWorker  []recordJSON `json:"by_worker"`
}

type recordJSON struct {
	workerJSON
	Helper    bool         `json:"helper,omitempty"`
	Records   uint64       `json:"records"`
	NotFinite uint64       `json:"not_finite"`
	Min       views.Number `json:"min"`
	Mean      views.Number `json:"mean"`
	Max       views.Number `json:"max"`
	Last      views.Number `json:"last"`
	Sum       views.Number `json:"sum"`
}

func summariseValue(v *values.Value, statistic string) comparedJSON {
	none := views.Number(math.NaN())
	s := comparedJSON{Name: v.Name, Workers: len(v.Workers), Min: none, Mean: none, Max: none, Deviation: none}
	for i, t := range v.Totals {
		w, of := v.Workers[i], func(name string) views.Number { return views.Number(t.Statistic(name)) }
		s.Records, s.NotFinite = s.Records+t.Records, s.NotFinite+t.NotFinite
		s.ByWorker = append(s.ByWorker, recordJSON{newWorkerJSON(w), v.Index[i] == values.Helper,
			t.Records, t.NotFinite, of("min"), of("mean"), of("max"), of("last"), of("sum")})
	}
	numbers, places := v.Known(statistic)
	if len(numbers) == 0 {
		return s
	}
	s.Heaviest = &s.ByWorker[places[floats.MaxIdx(numbers)]].workerJSON
	s.Min, s.Max = views.Number(floats.Min(numbers)), views.Number(floats.Max(numbers))
	_, exponent := math.Frexp(float64(max(s.Max, -s.Min))) // squares of huge values would overflow
	var scaled metrics.Accumulator
	for _, number := range numbers {
		scaled.Add(math.Ldexp(number, -exponent), 1)
	}
	s.Mean = views.Number(math.Ldexp(scaled.Mean, exponent))
	s.Deviation = views.Number(math.Ldexp(scaled.StdDev(), exponent))
	return s
}

// Values writes the program's named values, compared across workers.
func Values(w io.Writer, r ValueRequest, verdict *blame.Report, format Format, o Options) error {
	var all []comparedJSON
	for _, v := range r.Values {
		all = append(all, summariseValue(v, r.Statistic))
	}
	shown := all
	if r.Top > 0 && !r.ByWorker {
		shown = all[:min(r.Top, len(all))]
	}
	if format == AsJSON {
		return writeJSON(w, struct {
			head
			Statistic string         `json:"statistic"`
			Values    []comparedJSON `json:"values"`
		}{newHead("values", verdict.Program, verdict.Warnings, r.Warnings), r.Statistic, shown})
	}
	t := r.comparison(shown)
	if r.ByWorker {
		t = r.byWorker(all[0], format)
	} else if len(shown) < len(all) {
		t.After = append(t.After, "Left out: "+textfmt.Count(len(all)-len(shown), "value")+" (--top 0 shows all).")
	}
	for i, f := range verdict.Findings {
		if f.Follows != nil && slices.ContainsFunc(shown, func(v comparedJSON) bool {
			return v.Name == f.Follows.Value
		}) {
			t.After = append(t.After, fmt.Sprintf("Finding %d, %s: %s.", i+1, textfmt.ShortName(caption.Title(f), 60),
				caption.Following(f.Follows)))
		}
	}
	t.Before = slices.Insert(t.Before, 0, subject(verdict, o))
	t.After = append(t.After, warningLines(r.Warnings)...)
	return t.write(w, format, o)
}

func (r ValueRequest) comparison(all []comparedJSON) *table {
	who := workerTitle(r.Run)
	t := &table{Before: []string{"The " + values.Words(r.Statistic) +
		" on each worker, compared across the workers that recorded it."},
		Columns: []tableColumn{{Title: "value", Field: "name", Left: true, Wide: true},
			{Title: "workers", Field: "workers"}, {Title: "records", Field: "records", Spare: 2},
			{Title: "not finite", Field: "not_finite", Extra: true}, {Title: "min", Field: "min"}, {Title: "mean",
				Field: "mean"}, {Title: "max", Field: "max"}, {Title: "deviation", Field: "deviation", Spare: 1},
			{Title: "max on " + who}, {Field: "heaviest_rank"}, {Field: "heaviest_thread"}},
		After: []string{"--value NAME lists each worker; " +
			"`hpcimb plot --value NAME` draws them. --statistic chooses what is compared."}}
	for _, v := range all {
		row := []tableCell{textCell(v.Name), countCell(v.Workers), countCell(v.Records), oddCell(v.NotFinite),
			amount(v.Min), amount(v.Mean), amount(v.Max), amount(v.Deviation), {}, {}, {}}
		if w := v.Heaviest; w != nil {
			row[9], row[10] = whole(w.Rank), whole(w.Thread)
			if v.Min < v.Max || v.Workers == 1 {
				row[8] = textCell(workerNumber(who, cct.Worker{Rank: w.Rank, Thread: w.Thread}))
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (r ValueRequest) byWorker(v comparedJSON, format Format) *table {
	who := workerTitle(r.Run)
	t := &table{Before: []string{fmt.Sprintf("The records of `%s` on %s.", textfmt.Shorten(v.Name, 80),
		textfmt.Count(v.Workers, "worker"))},
		Columns: []tableColumn{{Title: who}, {Field: "rank"}, {Field: "thread"}, {Field: "host"},
			{Title: "records", Field: "records"}, {Title: "not finite", Field: "not_finite", Extra: true},
			{Title: "min", Field: "min"}, {Title: "mean", Field: "mean"}, {Title: "max", Field: "max"},
			{Title: "last", Field: "last"}, {Title: "sum", Field: "sum"}}}
	shown := r.Values[0].Ends(r.Statistic, r.Top)
	for place, i := range shown {
		if len(shown) < v.Workers && place == r.Top-r.Top/2 && format != AsCSV {
			t.Rows = append(t.Rows, append([]tableCell{textCell("...")}, make([]tableCell, len(t.Columns)-1)...))
		}
		w := v.ByWorker[i]
		name := textCell(workerNumber(who, r.Values[0].Workers[i]))
		if w.Helper {
			name.Note = " (helper)"
		}
		t.Rows = append(t.Rows,
			[]tableCell{name, whole(w.Rank), whole(w.Thread), textCell(w.Host), countCell(w.Records),
				oddCell(w.NotFinite), amount(w.Min), amount(w.Mean), amount(w.Max), amount(w.Last), amount(w.Sum)})
	}
	if len(shown) < v.Workers {
		t.After = []string{fmt.Sprintf("Left out: %s in the middle, in the order of the %s (--top 0 shows all).",
			textfmt.Count(v.Workers-len(shown), "worker"), values.Words(r.Statistic))}
	}
	return t
}

// oddCell is blank for people unless there is something to count.
func oddCell(n uint64) tableCell {
	if n == 0 {
		return figureCell("", 0)
	}
	return countCell(n)
}

// amount is a cell for a number of any size and no unit.
func amount(n views.Number) tableCell {
	c := figureCell(values.Format(float64(n)), float64(n))
	if v := math.Abs(float64(n)); v > 1e21 || v > 0 && v < 1e-21 {
		*c.exact = strconv.FormatFloat(float64(n), 'g', -1, 64)
	}
	return c
}
