package viewer

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/derive"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// usualRows is how many rows of one parent are sent, unless more are asked for.
const usualRows = 200

// roots gives the views by the names that the page has for them.
var roots = map[string]views.Key{
	"top-down": views.TopDown, "bottom-up": views.BottomUp, "flat": views.ByFunction, "file": views.ByFile,
	"module": views.ByModule,
}

// orders gives the order of each column.
var orders = map[string]views.Order{
	"inclusive": views.ByMean, "exclusive": views.BySelf, "max": views.ByMax, "waste": views.ByWaste,
	"name": views.ByName,
}

func choose[T any](what, name string, choices map[string]T) (T, error) {
	chosen, ok := choices[name]
	if !ok {
		return chosen, badf("there is no %s %q; choose one of %s", what, name,
			strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	return chosen, nil
}

func (q *query) view() (views.Key, error) { return choose("view", q.values.Get("view"), roots) }

// parent returns the row that "sel" names or, without that, the root of the view.
func (q *query) parent() (views.Row, error) {
	root, err := q.view()
	if err != nil {
		return views.Row{}, err
	}
	return q.row(cmp.Or(views.Key(q.values.Get("sel")), root))
}

func answerRows(q *query) (any, error) {
	parent, err := q.parent()
	if err != nil {
		return nil, err
	}
	rows, err := q.model.Children(parent.Key, q.metric.Name)
	if err != nil {
		return nil, err
	}
	return q.table(rows)
}

func answerSearch(q *query) (any, error) {
	root, err := q.view()
	if err != nil {
		return nil, err
	}
	rows, err := q.model.Search(root, q.values.Get("search"), q.metric.Name)
	if err != nil {
		return nil, err
	}
	return q.table(rows)
}

// table sorts rows, and describes the first and the one named by "keep". Maxima
// may take a pass over all workers, so they wait for the parameter "exact".
func (q *query) table(rows []views.Row) (any, error) {
	limit, err := q.integer("limit", usualRows, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if err := q.sort(rows); err != nil {
		return nil, err
	}
	shown := slices.Clone(rows[:min(limit, len(rows))])
	keep := views.Key(q.values.Get("keep"))
	if i := slices.IndexFunc(rows, func(r views.Row) bool { return r.Key == keep }); i >= limit {
		shown = append(shown, rows[i])
	}
	if len(rows) > 0 && q.values.Has("exact") { // as for an offline file, after which the result is closed
		q.keep(rows[0].Key.View())
	} else if len(rows) > 0 {
		go q.keep(rows[0].Key.View())
	}
	unmeasured := func(r views.Row) bool { return !r.Measured }
	if q.values.Has("exact") && slices.ContainsFunc(shown, unmeasured) {
		if err := q.measure(shown, q.metric); err != nil {
			return nil, err
		}
	}
	var total views.Row
	if q.metric.Linear() {
		if total, err = q.model.Row(views.TopDown, q.metric.Name); err != nil {
			return nil, err
		}
	}
	described := make([]object, len(shown))
	for i := range shown {
		described[i] = q.describe(&shown[i])
	}
	return object{
		"caption": label(q.metric) + ", the mean over workers", "columns": columns(q.metric),
		"total": number(total.Inclusive.Mean),
		"rows":  described, "more": len(rows) - len(shown), "measured": !slices.ContainsFunc(shown, unmeasured),
	}, nil
}

// sort takes a column from the parameter "sort", after "-" if it is to ascend.
func (q *query) sort(rows []views.Row) error {
	column, ascending := strings.CutPrefix(cmp.Or(q.values.Get("sort"), "inclusive"), "-")
	order, err := choose("column", column, orders)
	if err == nil && order.NeedsMax() {
		err = q.measure(rows, q.metric)
	}
	if order != views.ByMean { // as the model gives them
		views.Sort(rows, order)
	}
	if ascending != (order == views.ByName) {
		slices.Reverse(rows)
	}
	return err
}

func columns(m *derive.Metric) []object {
	return []object{
		{"id": "inclusive", "title": "Inclusive", "unit": m.Unit,
			"help": "The mean over workers, with all that this code calls"},
		{"id": "exclusive", "title": "Exclusive", "unit": m.Unit, "help": "The mean over workers, in this code itself"},
		{"id": "max", "title": "Max", "unit": m.Unit, "help": "The largest inclusive value of any worker"},
		{"id": "waste", "title": "Waste", "unit": derive.Seconds,
			"help": "What balancing would save, by the findings at or below this code"},
	}
}

func (q *query) describe(r *views.Row) object {
	who := ""
	if r.Measured && r.Inclusive.Heaviest >= 0 {
		who = q.workers[r.Inclusive.Heaviest]
	}
	return object{
		"sel": r.Key, "name": textfmt.Text(r.Name), "kind": r.Kind, "where": where(r),
		"leaf": !r.HasChildren, "who": who,
		"values": object{
			"inclusive": number(r.Inclusive.Mean), "exclusive": number(r.Exclusive.Mean),
			"max": number(r.Inclusive.Max), "waste": number(r.Waste),
		},
	}
}

// where gives a row's place, as far as its name does not.
func where(r *views.Row) string {
	switch {
	case r.Kind == cct.Loop.String() || r.Kind == "file" || r.Kind == "module":
		return ""
	case r.Line > 0:
		return textfmt.Text(cct.Position{File: r.File, Line: r.Line}.String())
	case r.Module != "":
		return textfmt.Text(path.Base(r.Module))
	}
	return ""
}

// chain returns the rows of a view that lead to a row of any view, without the root.
func (q *query) chain(view views.Key, to views.Row) ([]views.Key, error) {
	keys := []views.Key{}
	if to.Key == to.Key.View() {
		return keys, nil
	}
	if to.Key.View() != view || view == views.TopDown {
		chain, err := q.model.Chain(view, to.Context)
		if err != nil {
			return nil, err
		}
		return chain[1:], nil
	}
	for i, c := range to.Key {
		if c == '.' {
			keys = append(keys, to.Key[:i])
		}
	}
	return append(keys, to.Key), nil
}

func answerLocate(q *query) (any, error) {
	view, err := q.view()
	if err != nil {
		return nil, err
	}
	row, err := q.selected()
	if isNothing(err) {
		return object{"path": []views.Key{}}, nil
	} else if err != nil {
		return nil, err
	}
	keys, err := q.chain(view, row)
	return object{"path": keys}, err
}

func answerHotPath(q *query) (any, error) {
	from, err := q.parent()
	if err != nil {
		return nil, err
	}
	keys, err := q.chain(from.Key.View(), from)
	if err != nil {
		return nil, err
	}
	rows, err := q.model.HotPath(from.Key, q.metric.Name, orders[q.values.Get("sort")])
	for _, r := range rows {
		keys = append(keys, r.Key)
	}
	return object{"path": keys}, err
}
