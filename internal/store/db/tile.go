package db

// The costs form a matrix of workers by contexts, which is read both ways: by
// row for an analysis, and by column for a plot. So it is cut into tiles. The
// tiles of a band of workers lie side by side in the file, and one read fetches
// their rows. Each tile also has its workers' totals in all the columns before
// it. A subtree is a range of ids, and so needs only the columns at its two ends.

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// bandRows makes a band a few MB, and a column of 8,192 workers 128 reads.
	bandRows = 64
	// minSpan keeps the totals a small part of a tile.
	minSpan = 512
	// maxColumns keeps the list of tiles short, however large the tree.
	maxColumns = 256
)

// grid says how the matrix is cut.
type grid struct {
	rows, contexts int // rows are the workers, then the helpers
	span           int // contexts in a column
	width          int // metrics
	period         time.Duration
}

func spanFor(tree *cct.Tree) int { return max(minSpan, (tree.Len()+maxColumns-1)/maxColumns) }

func newGrid(run *cct.Run, tree *cct.Tree, span int) grid {
	return grid{len(run.Workers) + len(run.Helpers), tree.Len(), span, len(run.Metrics), run.Period}
}

func (g grid) bands() int   { return (g.rows + bandRows - 1) / bandRows }
func (g grid) columns() int { return (g.contexts + g.span - 1) / g.span }

func (g grid) band(n int) (first, end int)   { return n * bandRows, min((n+1)*bandRows, g.rows) }
func (g grid) column(n int) (first, end int) { return n * g.span, min((n+1)*g.span, g.contexts) }

// tiler cuts the rows of a band into tiles.
type tiler struct {
	grid
	befores, pieces [][]byte // the two halves of each column's tile
	totals          *metrics.Table
	before          metrics.Row
	buffer          []byte
}

func newTiler(g grid) *tiler {
	return &tiler{grid: g, befores: make([][]byte, g.columns()), pieces: make([][]byte, g.columns()),
		totals: metrics.NewTable(1, g.width)}
}

// add takes the next row, which must be valid.
func (t *tiler) add(row metrics.Row) {
	clear(t.totals.Values)
	for c := range t.pieces {
		_, end := t.column(c)
		n, _ := slices.BinarySearchFunc(row.Keys, end, func(k metrics.Key, end int) int {
			return cmp.Compare(int(k.Context), end)
		})
		piece := metrics.Row{Width: t.width, Keys: row.Keys[:n], Values: row.Values[:n*t.width]}
		row.Keys, row.Values = row.Keys[n:], row.Values[n*t.width:]
		totalsAsRow(&t.before, t.totals, 0)
		t.befores[c], t.pieces[c] = t.appendRow(t.befores[c], t.before), t.appendRow(t.pieces[c], piece)
		t.totals.Add(0, piece, nil)
	}
}

func (t *tiler) appendRow(to []byte, row metrics.Row) []byte {
	t.buffer = codec.AppendRow(t.buffer[:0], row, t.period)
	return append(binary.AppendUvarint(to, uint64(len(t.buffer))), t.buffer...)
}

// flush returns the tiles, and starts the next band.
func (t *tiler) flush(pack func([]byte) packed) []packed {
	tiles := make([]packed, len(t.pieces))
	for c := range tiles {
		t.buffer = append(append(t.buffer[:0], t.befores[c]...), t.pieces[c]...)
		tiles[c], t.befores[c], t.pieces[c] = pack(t.buffer), t.befores[c][:0], t.pieces[c][:0]
	}
	return tiles
}

// totalsAsRow overwrites row with a worker's totals, as costs of the root.
func totalsAsRow(row *metrics.Row, totals *metrics.Table, worker int) {
	row.Width, row.Keys, row.Values = totals.Width, row.Keys[:0], row.Values[:0]
	for state := range cct.NumStates {
		if values := totals.At(worker, state); slices.Max(values) > 0 {
			row.Add(metrics.Key{State: state}, values...)
		}
	}
}

// tile holds two encoded rows for each worker of a band.
type tile struct {
	befores [][]byte // its totals in earlier columns
	pieces  [][]byte // its costs in this one
}

func (g grid) splitTile(data []byte, band int) (tile, error) {
	first, end := g.band(band)
	rows, f := make([][]byte, 2*(end-first)), codec.NewFields(data)
	for i := range rows {
		rows[i] = f.Bytes()
	}
	if f.Bad() || f.More() {
		return tile{}, errMalformed
	}
	return tile{rows[:end-first], rows[end-first:]}, nil
}

// entryBytes is the memory of a key with its values.
func entryBytes(width int) int { return 8 + 8*width }

// extend decodes costs onto the end of a row. They must be in order, and their
// contexts from first to before end.
func (g grid) extend(row *metrics.Row, data []byte, first, end int) error {
	had, count := len(row.Keys), codec.RowLen(data, g.width)
	if count > (end-first)*int(cct.NumStates) {
		return errMalformed
	}
	if had+count > cap(row.Keys) {
		if err := memlimit.Reserve(count, entryBytes(g.width)); err != nil {
			return err
		}
	}
	if err := codec.ExtendRow(row, data, g.period); err != nil {
		return err
	}
	least := uint64(first) << 8
	for _, key := range row.Keys[had:] {
		number := uint64(key.Context)<<8 | uint64(key.State)
		if number < least || key.State >= cct.NumStates {
			return errMalformed
		}
		least = number + 1
	}
	if least > uint64(end)<<8 {
		return errMalformed
	}
	return nil
}

// decode is like extend, but overwrites the row.
func (g grid) decode(row *metrics.Row, data []byte, first, end int) error {
	row.Width, row.Keys, row.Values = g.width, row.Keys[:0], row.Values[:0]
	return g.extend(row, data, first, end)
}
