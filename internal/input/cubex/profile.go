package cubex

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

const (
	// batchValues take 64 MiB. A smaller batch means more passes over a compressed file.
	batchValues = 8 << 20
	// keptBatches allows for a job that is still in the last batch when another starts the next.
	keptBatches = 2
	// slack is the share of a thread's total by which rounding may make callees exceed their callers.
	slack      = 1e-3
	idleMarker = "[idle thread]"
)

// batches reads the values of neighbouring ranks together. It may be used concurrently.
type batches struct {
	*cube
	tables []*table
	size   int // in processes
	lock   sync.Mutex
	kept   []*batch
}

type batch struct {
	number int
	places map[int]int // of each location's id
	values map[*table][]float64
}

func newBatches(c *cube, values int) *batches {
	b, threads := &batches{cube: c, tables: slices.Concat([]*table{c.time}, c.waits, c.extras)}, 1
	for _, p := range c.processes {
		threads = max(threads, len(p.threads))
	}
	b.size = max(values/(threads*len(c.calls)*len(b.tables)), 1)
	return b
}

func (b *batches) batch(number int) (*batch, error) {
	b.lock.Lock()
	defer b.lock.Unlock()
	if i := slices.IndexFunc(b.kept, func(k *batch) bool { return k.number == number }); i >= 0 {
		return b.kept[i], nil
	}
	if len(b.kept) == keptBatches {
		b.kept = slices.Delete(b.kept, 0, 1)
	}
	k := &batch{number: number, places: map[int]int{}, values: map[*table][]float64{}}
	var columns []int
	for _, p := range b.processes[number*b.size : min((number+1)*b.size, len(b.processes))] {
		for _, t := range p.threads {
			k.places[t.ID], columns = len(columns), append(columns, t.ID)
		}
	}
	if err := memlimit.Reserve(len(columns)*len(b.tables), 8*len(b.calls)); err != nil {
		return nil, err
	}
	return k, b.stored(func(archive io.ReaderAt, _ int64) (err error) {
		for _, t := range b.tables {
			k.values[t], err = t.read(archive, columns, len(b.calls))
			if err != nil {
				return err
			}
		}
		b.kept = append(b.kept, k)
		return nil
	})
}

// exclusive turns a location's stored values into each call's own. It reports
// whether they are sound; those that are not become zero.
func (t *table) exclusive(calls []call, stored []float64) (own []float64, sound bool) {
	own = slices.Clone(stored)
	if t.Kind == inclusive {
		below := make([]float64, len(calls))
		for i, c := range slices.Backward(calls) {
			whole := stored[i]
			if whole == 0 { // a thread may have no value for the callers of its parallel region
				whole = below[i]
			}
			own[i] = whole - below[i]
			if c.parent >= 0 {
				below[c.parent] += whole
			}
		}
	}
	var total, deficit float64
	for i, value := range own {
		total, deficit = total+value, deficit-min(value, 0)
		if !(value > 0) || math.IsInf(value, 0) {
			own[i] = 0
		}
	}
	return own, deficit <= slack*total && !math.IsInf(total, 0)
}

func (t *table) asMetric() (m cct.Metric, scale float64) {
	m = cct.Metric{Name: t.Name, Unit: cct.Count}
	if slices.ContainsFunc(cct.BaseMetrics(), func(base cct.Metric) bool { return base.Name == t.Name }) {
		m.Name = "cube_" + t.Name
	}
	switch strings.ToLower(t.Unit) {
	case "sec", "s", "seconds":
		m.Unit = cct.Nanoseconds
		return m, 1e9
	case "bytes":
		m.Unit = cct.Bytes
	}
	return m, 1
}

// rank builds one process's profile, with only the calls that it made.
type rank struct {
	*batches
	*readkit.Builder
	nodes  []cct.ContextID // of each call, or 0
	scales []float64       // of each extra metric
}

func (b *batches) profile(index int) (*cct.Profile, error) {
	values, err := b.batch(index / b.size)
	if err != nil {
		return nil, err
	}
	process, extras := b.processes[index], make([]cct.Metric, len(b.extras))
	r := &rank{batches: b, nodes: make([]cct.ContextID, len(b.calls)), scales: make([]float64, len(extras))}
	for i, t := range b.extras {
		extras[i], r.scales[i] = t.asMetric()
	}
	r.Builder = readkit.NewBuilder(process.rank, b.period, extras...)
	var warnings []cct.Warning
	var span int64 // of the first thread
	for i, l := range process.threads {
		own := make([][]float64, len(b.tables))
		for k, t := range b.tables {
			var sound bool
			own[k], sound = t.exclusive(b.calls, values.values[t][values.places[l.ID]*len(b.calls):][:len(b.calls)])
			if !sound && t == b.time {
				return nil, fmt.Errorf("the times of rank %d thread %d are negative or do not add up",
					process.rank, l.Number)
			}
			if !sound {
				warnings = append(warnings,
					cct.Warning{Code: "left_out", Message: "the negative values of " + t.Name + " are left out"})
			}
		}
		thread := r.Thread(l.Number)
		total, inTeam := r.add(thread, own)
		if i == 0 {
			span = total
		} else if (inTeam || strings.HasPrefix(l.Name, "OMP thread")) && total < span {
			thread.AddIn(cct.WaitTeam, r.Child(0, r.Frame(cct.Frame{Kind: cct.Marker, Name: idleMarker})), span-total)
		}
	}
	p, err := r.Finish()
	if err != nil {
		return nil, err
	}
	p.Ranks, p.Host, p.Program, p.Warnings = b.processes[len(b.processes)-1].rank+1, process.host, b.program(), warnings
	return p, nil
}

// program is the name of the executable, which Score-P gives the root from version 5 on.
func (c *cube) program() string {
	if root := c.calls[0].region; root.Paradigm == "measurement" && root.Role == "artificial" && root.Name != "" {
		return root.Name
	}
	return "Cube profile"
}

func (r *rank) node(call int) cct.ContextID {
	if call < 0 {
		return 0
	}
	if r.nodes[call] == 0 {
		r.nodes[call] = r.Append(r.node(r.calls[call].parent), r.AppendFrame(r.calls[call].frame))
	}
	return r.nodes[call]
}

// add gives a thread its own values in each table. It returns their time, and whether any was in OpenMP.
func (r *rank) add(thread *readkit.Thread, own [][]float64) (total int64, inTeam bool) {
	waits, extras := own[1:1+len(r.waits)], own[1+len(r.waits):]
	base := len(cct.BaseMetrics())
	costs := make([]int64, base+len(extras))
	for i := range r.calls {
		c := &r.calls[i]
		if c.repeated {
			continue
		}
		rest := readkit.Cost(own[0][i] * 1e9)
		total, inTeam = total+rest, inTeam || rest > 0 && c.region.Paradigm == "openmp"
		for k, t := range r.waits {
			if waited := min(readkit.Cost(waits[k][i]*1e9), rest); waited > 0 {
				thread.AddIn(waitStates[t.Name], r.node(i), waited)
				rest -= waited
			}
		}
		costs[cct.Wall] = rest
		for k := range extras {
			costs[base+k] = readkit.Cost(extras[k][i] * r.scales[k])
			if r.extras[k].Name == hits {
				costs[cct.Samples] = costs[base+k]
			}
		}
		if slices.Max(costs) > 0 {
			thread.AddIn(c.state, r.node(i), costs...)
		}
	}
	return total, inTeam
}
