package db

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
	"github.com/hpcimb/hpcimb/metrics"
)

// readsInFlight hides the latency of a file server, even with few cores.
const readsInFlight = 16

// matrix reads the tiles.
type matrix struct {
	grid
	file  *File
	tiles []block // band by band

	mu     sync.Mutex
	recent []cachedBand // the latest last
}

type cachedBand struct {
	number int
	load   func() ([]tile, error)
}

func (d *Data) readMatrix() (*matrix, error) {
	data, err := d.file.section(tilesSection)
	if err != nil {
		return nil, err
	}
	span, tiles, err := d.file.numberedList(data)
	if err != nil {
		return nil, err
	}
	m := &matrix{grid: newGrid(&d.run, d.tree, span), file: d.file, tiles: tiles}
	if span == 0 || m.columns() > maxColumns || len(tiles) != m.bands()*m.columns() {
		return nil, d.file.damaged(errMalformed)
	}
	return m, nil
}

// Row reads a worker's exclusive costs. It is quickest for workers that come
// roughly in order, since neighbours are read together.
func (d *Data) Row(worker int) (metrics.Row, error) {
	m, err := d.matrix()
	if err != nil {
		return metrics.Row{}, err
	}
	if worker < 0 || worker >= m.rows {
		return metrics.Row{}, fmt.Errorf("%s has no worker %d", d.file.name, worker)
	}
	tiles, err := m.cached(worker / bandRows)()
	if err != nil {
		return metrics.Row{}, err
	}
	count := 0
	for _, t := range tiles {
		count += codec.RowLen(t.pieces[worker%bandRows], m.width)
	}
	if err := memlimit.Reserve(count, entryBytes(m.width)); err != nil {
		return metrics.Row{}, d.file.damaged(err)
	}
	row := metrics.Row{Width: m.width, Keys: make([]metrics.Key, 0, count), Values: make([]int64, 0, count*m.width)}
	for c, t := range tiles {
		first, end := m.column(c)
		if err := m.extend(&row, t.pieces[worker%bandRows], first, end); err != nil {
			return metrics.Row{}, d.file.damaged(err)
		}
	}
	return row, nil
}

// cached keeps a band for each reader that can run at once, and some more.
func (m *matrix) cached(band int) func() ([]tile, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var entry cachedBand
	if i := slices.IndexFunc(m.recent, func(b cachedBand) bool { return b.number == band }); i >= 0 {
		entry = m.recent[i]
		m.recent = slices.Delete(m.recent, i, i+1)
	} else {
		entry = cachedBand{band, sync.OnceValues(func() ([]tile, error) {
			tiles, err := m.read(band, 0, m.columns())
			if err != nil {
				m.forget(band) // a file server's failure may pass
			}
			return tiles, err
		})}
	}
	m.recent = append(m.recent, entry)
	if len(m.recent) > runtime.GOMAXPROCS(0)+8 {
		m.recent = slices.Delete(m.recent, 0, 1)
	}
	return entry.load
}

func (m *matrix) forget(band int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent = slices.DeleteFunc(m.recent, func(b cachedBand) bool { return b.number == band })
}

// read fetches a band's tiles in a range of columns, in one read.
func (m *matrix) read(band, first, end int) ([]tile, error) {
	blocks := m.tiles[band*m.columns():][first:end]
	start := blocks[0].offset
	size, length := int(blocks[len(blocks)-1].end()-start), 0
	for _, b := range blocks {
		length += int(b.length)
	}
	if err := memlimit.Reserve(size+length, 1); err != nil {
		return nil, m.file.damaged(err)
	}
	stored := make([]byte, size)
	if err := m.file.readAt(stored, start); err != nil {
		return nil, err
	}
	tiles := make([]tile, len(blocks))
	for i, b := range blocks {
		data, err := m.file.unpack(b, stored[b.offset-start:b.end()-start], nil)
		if err != nil {
			return nil, err
		}
		tiles[i], err = m.splitTile(data, band)
		if err != nil {
			return nil, m.file.damaged(err)
		}
	}
	return tiles, nil
}

// use says what a sum takes from one column.
type use struct {
	// A run of wholly chosen columns is the totals before its end, less those
	// before its start. sign is the factor of this column's.
	sign   int64
	pieces bool // the chosen contexts are picked one by one
}

func (g grid) plan(chosen []bool) []use {
	plan, inRun := make([]use, g.columns()), false
	for c := range plan {
		first, end := g.column(c)
		whole := end < g.contexts && !slices.Contains(chosen[first:end], false) // no column follows the last
		switch {
		case whole && !inRun && c > 0:
			plan[c].sign = -1
		case !whole && inRun:
			plan[c].sign = 1
		}
		plan[c].pieces, inRun = !whole && slices.Contains(chosen[first:end], true), whole
	}
	return plan
}

// Sum adds up each worker's exclusive costs in the chosen contexts, which has an
// element for each. It reads only the columns in which the choice changes.
func (d *Data) Sum(chosen []bool) (*metrics.Table, error) {
	m, err := d.matrix()
	if err != nil {
		return nil, err
	}
	workers := len(d.run.Workers)
	table, plan := metrics.NewTable(workers, m.width), m.plan(chosen)
	var group errgroup.Group
	group.SetLimit(readsInFlight)
	for band := 0; band*bandRows < workers; band++ {
		group.Go(func() error {
			s := bandSum{matrix: m, table: table, chosen: chosen, number: band,
				workers: min(bandRows, workers-band*bandRows)}
			return s.follow(plan)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if slices.Min(table.Values) < 0 {
		return nil, d.file.damaged(errMalformed)
	}
	return table, nil
}

// bandSum is one band's share of a sum.
type bandSum struct {
	*matrix
	table           *metrics.Table
	chosen          []bool
	number, workers int
	row             metrics.Row
}

func (s *bandSum) follow(plan []use) error {
	for first := 0; first < len(plan); first++ {
		end := first
		for end < len(plan) && plan[end] != (use{}) {
			end++
		}
		if end == first {
			continue
		}
		tiles, err := s.read(s.number, first, end)
		if err != nil {
			return err
		}
		for _, t := range tiles {
			if err := s.add(t, first, plan[first]); err != nil {
				return s.file.damaged(err)
			}
			first++
		}
	}
	return nil
}

func (s *bandSum) add(t tile, column int, u use) error {
	first, end := s.column(column)
	for i := range s.workers {
		if u.sign != 0 {
			if err := s.decode(&s.row, t.befores[i], 0, 1); err != nil {
				return err
			}
			for v := range s.row.Values {
				s.row.Values[v] *= u.sign
			}
			s.table.Add(s.number*bandRows+i, s.row, nil)
		}
		if u.pieces {
			if err := s.decode(&s.row, t.pieces[i], first, end); err != nil {
				return err
			}
			s.table.Add(s.number*bandRows+i, s.row, s.chosen)
		}
	}
	return nil
}
