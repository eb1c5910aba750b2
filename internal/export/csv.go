package export

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// writeCSV writes one row of exclusive values for each worker, context and activity.
// A source line's costs count as its function's or loop's. A metric that is
// not known has empty cells.
func writeCSV(w *bufio.Writer, r Request) error {
	run, tree, known := r.Data.Run(), r.Data.Tree(), len(r.metrics())
	out := csv.NewWriter(w)
	record := []string{"rank", "thread", "path", "activity"}
	for _, m := range run.Metrics {
		name := m.Name
		if m.Unit == cct.Nanoseconds {
			name += "_seconds"
		} else if m.Unit == cct.Bytes && !strings.Contains(name, "bytes") {
			name += "_bytes"
		}
		record = append(record, textfmt.Cell(name))
	}
	if err := out.Write(record); err != nil {
		return err
	}
	paths := make([]string, tree.Len())
	err := r.eachRow(func(worker cct.Worker, row metrics.Row) error {
		row = byActivity(row, tree)
		for k, key := range row.Keys {
			if paths[key.Context] == "" {
				paths[key.Context] = textfmt.Cell(pathOf(tree, key.Context))
			}
			record = append(record[:0], strconv.Itoa(worker.Rank), strconv.Itoa(worker.Thread), paths[key.Context],
				string(key.State.Activity()))
			for m, value := range row.At(k)[:known] {
				record = append(record, number(value, run.Metrics[m].Unit))
			}
			if err := out.Write(append(record, make([]string, row.Width-known)...)); err != nil {
				return err
			}
		}
		return nil
	})
	out.Flush()
	return cmp.Or(err, out.Error())
}

// byActivity merges the keys that differ only in their line or in the detail of their state.
func byActivity(row metrics.Row, tree *cct.Tree) metrics.Row {
	for i := range row.Keys {
		key := &row.Keys[i]
		if tree.Frame(key.Context).Kind == cct.Statement {
			key.Context = tree.Parent(key.Context)
		}
		first := cct.State(0)
		for first.Activity() != key.State.Activity() {
			first++
		}
		key.State = first
	}
	row.Sort()
	return row
}

// pathOf joins names with ";", which is therefore escaped within one.
func pathOf(tree *cct.Tree, id cct.ContextID) string {
	if id == 0 {
		return tree.Frame(0).Name
	}
	var names []string
	for _, f := range tree.Path(id) {
		names = append(names, strings.ReplaceAll(textfmt.Text(f.Name), ";", `\x3b`))
	}
	return strings.Join(names, ";")
}

func number(value int64, unit string) string {
	if unit == cct.Nanoseconds {
		return strconv.FormatFloat(float64(value)/1e9, 'f', -1, 64)
	}
	return strconv.FormatInt(value, 10)
}
