package metrics_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

// rows is data of two metrics, over a tree in any order.
type rows struct {
	metrics.Data
	tree *cct.Tree
	rows []metrics.Row
}

func (d rows) Tree() *cct.Tree                { return d.tree }
func (d rows) Row(w int) (metrics.Row, error) { return d.rows[w], nil }
func (d rows) Run() *cct.Run {
	return &cct.Run{Workers: make([]cct.Worker, len(d.rows)), Metrics: make([]cct.Metric, 2)}
}

func anyRows(t *rapid.T) rows {
	d := rows{tree: cct.NewTree()}
	grow(t, d.tree)
	for range 5 {
		row := anyRow(t, d.tree)
		for i := range row.Keys {
			row.Keys[i].State = cct.State(rapid.IntRange(0, int(cct.NumStates)-1).Draw(t, "state"))
		}
		row.Sort()
		d.rows = append(d.rows, row)
	}
	return d
}

func TestSummaryHoldsTheMomentsOfEachContext(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		d := anyRows(t)
		want := metrics.NewSummary(d.tree.Len(), 2)
		want.Totals = metrics.NewTable(len(d.rows), 2)
		for w, row := range d.rows {
			for state := range cct.NumStates {
				copy(want.Totals.At(w, state), sumWhere(row, func(k metrics.Key) bool { return k.State == state }))
			}
			for id := range cct.ContextID(d.tree.Len()) {
				add := func(all, useful, waiting []metrics.Moments, in func(cct.ContextID) bool) {
					for m, sum := range sumWhere(row, func(k metrics.Key) bool { return in(k.Context) }) {
						all[2*int(id)+m].Add(w, sum)
					}
					useful[id].Add(w, sumWhere(row, func(k metrics.Key) bool {
						return in(k.Context) && k.State.Useful()
					})[cct.Wall])
					waiting[id].Add(w, sumWhere(row, func(k metrics.Key) bool {
						return in(k.Context) && k.State.Activity() == cct.Waiting
					})[cct.Wall])
				}
				add(want.Inclusive, want.Useful.Inclusive, want.Waiting.Inclusive, func(c cct.ContextID) bool {
					return d.tree.Contains(id, c)
				})
				add(want.Exclusive, want.Useful.Exclusive, want.Waiting.Exclusive, func(c cct.ContextID) bool {
					return c == id
				})
			}
		}
		got, err := metrics.Summarise(d)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestAcrossCountsEachCostOnce(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		d, inclusive := anyRows(t), rapid.Bool().Draw(t, "inclusive")
		var contexts []cct.ContextID
		for _, id := range rapid.SliceOf(rapid.IntRange(0, d.tree.Len()-1)).Draw(t, "contexts") {
			contexts = append(contexts, cct.ContextID(id))
		}
		table, err := metrics.Across(d, contexts, inclusive)
		require.NoError(t, err)
		for w, row := range d.rows {
			for state := range cct.NumStates {
				require.Equal(t, sumWhere(row, func(k metrics.Key) bool {
					return k.State == state && slices.ContainsFunc(contexts, func(id cct.ContextID) bool {
						return id == k.Context || inclusive && d.tree.Contains(id, k.Context)
					})
				}), table.At(w, state))
			}
		}
		_, err = metrics.Across(d, []cct.ContextID{cct.ContextID(d.tree.Len())}, inclusive)
		require.ErrorContains(t, err, "there is no context")
	})
}
