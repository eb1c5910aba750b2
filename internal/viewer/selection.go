package viewer

import (
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/views"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// mostCallers is how many are named above a selection's details.
const mostCallers = 4

func answerSelection(q *query) (any, error) {
	row, err := q.selected()
	if err != nil {
		return nil, err
	}
	view := row.Key.View()
	keys, err := q.chain(view, row)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return object{"name": "The whole program", "where": "", "scope": textfmt.Text(q.report.Program)}, nil
	}
	if view != views.BottomUp { // where the first row is the code, and the others are its callers
		slices.Reverse(keys)
	}
	code, err := q.row(keys[0])
	if err != nil {
		return nil, err
	}
	scope := "on " + textfmt.Count(row.Paths, "call path")
	if len(keys) == 1 && (view == views.ByFile || view == views.ByModule) {
		scope = "all its functions"
	}
	if len(keys) > 1 && (view == views.TopDown || view == views.BottomUp) {
		scope, err = q.callers(keys[1:])
	}
	return object{"name": textfmt.Text(code.Name), "where": where(&code), "scope": scope}, err
}

// callers words the first functions among some rows.
func (q *query) callers(keys []views.Key) (string, error) {
	var names []string
	for _, key := range keys {
		if len(names) == mostCallers {
			names = append(names, "…")
			break
		}
		row, err := q.row(key)
		if err != nil {
			return "", err
		}
		if row.Kind != cct.Loop.String() {
			names = append(names, textfmt.Text(row.Name))
		}
	}
	return "in " + strings.Join(names, " ‹ "), nil
}
