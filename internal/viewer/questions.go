package viewer

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"strconv"

	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
)

// A question is something that the page asks. The shapes of the answers are in
// assets/types.js.
type question struct {
	name   string
	answer func(*query) (any, error)
	about  subject // says which answers an offline file records
}

type subject int

const (
	aboutOther     subject = iota // recorded in a way of its own, or not at all
	aboutRun                      // has one answer
	aboutMetric                   // has one for each metric
	aboutSelection                // has one for each metric and piece of code
)

// questions is the server's half of the table of panes in assets/panes.js.
func questions() []question {
	return []question{
		{"run", answerRun, aboutOther},
		{"analyse", answerAnalyse, aboutOther},
		{"cancel", answerCancel, aboutOther},
		{"verdict", answerVerdict, aboutRun},
		{"rows", answerRows, aboutOther},
		{"search", answerSearch, aboutOther},
		{"locate", answerLocate, aboutOther},
		{"hot", answerHotPath, aboutOther},
		{"flame", answerFlame, aboutMetric},
		{"timeline", answerTimeline, aboutOther},
		{"loops", answerLoops, aboutRun},
		{"tasks", answerTasks, aboutRun},
		{"steps", answerSteps, aboutRun},
		{"counters", answerCounters, aboutRun},
		{"diagram", answerDiagram, aboutOther},
		{"selection", answerSelection, aboutOther},
		{"series", answerSeries, aboutSelection},
		{"source", answerSource, aboutSelection},
	}
}

// badQuestion is an error in what was asked, rather than in the result.
type badQuestion struct{ error }

func badf(format string, args ...any) error { return badQuestion{fmt.Errorf(format, args...)} }

// nothing answers a sound question about what does not exist. The page shows it as an empty state.
type nothing struct {
	Title  string `json:"nothing"`
	Remedy string `json:"remedy"`
}

func (n nothing) Error() string { return n.Title }

// query is a question with the parameters that all share worked out.
type query struct {
	*Viewer
	*scope
	ctx    context.Context
	values url.Values
	metric *derive.Metric
}

// ask answers a question, with a value for encoding/json.
func (v *Viewer) ask(ctx context.Context, name string, values url.Values) (any, error) {
	for _, question := range questions() {
		if question.name != name {
			continue
		}
		q, err := v.newQuery(ctx, name, values)
		if err != nil {
			return nil, err
		}
		return question.answer(q)
	}
	return nil, badf("there is no question %q", name)
}

func (v *Viewer) newQuery(ctx context.Context, name string, values url.Values) (q *query, err error) {
	q = &query{Viewer: v, scope: v.whole, ctx: ctx, values: values}
	stretch := values.Get("range")
	if stretch != "" && name != "analyse" && name != "cancel" {
		q.scope, err = v.stretches.analysed(stretch)
		if err != nil {
			return nil, err
		}
	}
	metric := values.Get("metric")
	if metric == "" {
		metric = v.usualMetric(stretch != "")
	}
	q.metric, err = v.options.Metrics.Named(metric)
	if err != nil {
		return nil, badQuestion{err}
	}
	if stretch != "" && !inTraces(q.metric) {
		return nil, badf("traces hold no %s; choose another metric, or the whole run", metric)
	}
	return q, nil
}

// usualMetric is the last derived one, as in plots, or else the wall time.
func (v *Viewer) usualMetric(stretch bool) string {
	all := v.options.Metrics.All()
	if last := all[len(all)-1]; last.Formula != "" && (!stretch || inTraces(last)) {
		return last.Name
	}
	return derive.Wall
}

// row returns the row that a key names, with its wall time.
func (q *query) row(key views.Key) (views.Row, error) {
	if known, ok := q.rows.Load(key); ok {
		return known.(views.Row), nil
	}
	row, err := q.model.Row(key, derive.Wall)
	if err == nil {
		q.rows.Store(key, row)
		return row, nil
	}
	if _, err := q.whole.model.Row(key, derive.Wall); err == nil {
		return row, nothing{"Not in this stretch", "The selected code ran only at other times."}
	}
	return row, badQuestion{err}
}

// selected returns the row of the parameter "sel".
func (q *query) selected() (views.Row, error) {
	return q.row(q.orTopFinding(views.Key(q.values.Get("sel"))))
}

// integer returns a parameter within bounds, or the usual value without one.
func (q *query) integer(name string, usual, low, high int) (int, error) {
	if !q.values.Has(name) {
		return usual, nil
	}
	n, err := strconv.Atoi(q.values.Get(name))
	if err != nil || n < low || n > high {
		return 0, badf("%s is %q; give a whole number from %d to %d", name, q.values.Get(name), low, high)
	}
	return n, nil
}

// number is a value that is sent with six digits, which is all that a page shows,
// and as null if it is absent.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	value := float64(n)
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return []byte("null"), nil
	case math.Abs(value) >= 1e5 && math.Abs(value) < 1e15:
		return strconv.AppendFloat(nil, value, 'f', 0, 64), nil
	}
	return strconv.AppendFloat(nil, value, 'g', 6, 64), nil
}

// object is an answer, or a part of one, that only the page reads.
type object = map[string]any
