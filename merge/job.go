package merge

import (
	"fmt"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/metrics"
)

// keptShare of one worker's time keeps a context whatever the threshold. A
// serial phase on one rank of thousands is a tiny share of the total, and may be
// the answer.
const keptShare = 0.01

// rank is what remains of a profile once its values are set aside.
type rank struct {
	cct.Profile // without its modules, nodes and threads
	workers     []stored
	helpers     *stored
	quality     cct.Quality
	cut         string // why its record may be incomplete, or ""
	origin      *numbering
}

type stored struct {
	cct.Worker
	row   extent
	trace []extent
}

// job works through ranks one at a time.
type job struct {
	*part
	options   Options
	scratch   *scratch
	namer     *namer
	inclusive *metrics.Inclusive
	buffer    []byte
}

func newJob(o Options, scratch *scratch) *job {
	part := newPart()
	return &job{part: part, options: o, scratch: scratch, namer: newNamer(part.tree, o)}
}

func (j *job) add(source Source) error {
	p, err := source.Load()
	if err != nil {
		return err
	}
	if err := p.Validate(); err != nil {
		return fmt.Errorf("the profile of rank %d is invalid: %w", p.Rank, err)
	}
	r := &rank{Profile: *p, origin: j.numberings[0]}
	r.Modules, r.Frames, r.Nodes, r.Threads = nil, nil, nil, nil
	j.ranks = append(j.ranks, r)
	if j.inclusive == nil {
		j.width, j.inclusive = len(p.Metrics), metrics.NewInclusive(j.tree, len(p.Metrics))
	}
	if len(p.Metrics) != j.width {
		return nil // newResult names the ranks that differ
	}

	threads := j.name(p, &r.quality)
	slots, helpers := assignSlots(threads, p)
	start, end := lifetime(slices.Concat(slots...))
	for number, members := range slots {
		worker := cct.Worker{Rank: p.Rank, Thread: number, Host: p.Host, Start: start, End: end}
		s, err := j.store(worker, members, p, fill(members, start, end, p.Traced))
		if err != nil {
			return err
		}
		r.workers = append(r.workers, s)
	}
	r.cut = cutReason(slices.Concat(slots...))
	if r.quality.ExcludedThreads = len(helpers); len(helpers) > 0 {
		worker := cct.Worker{Rank: p.Rank, Thread: len(slots), Host: p.Host}
		worker.Start, worker.End = lifetime(helpers)
		s, err := j.store(worker, helpers, p, nil)
		r.helpers = &s
		return err
	}
	return nil
}

// name moves the threads' costs and traces from nodes to contexts.
func (j *job) name(p *cct.Profile, quality *cct.Quality) []*thread {
	places := j.namer.locate(p)
	partial := make([]bool, len(p.Nodes))
	for i, node := range p.Nodes[1:] {
		partial[i+1] = partial[node.Parent] || node.Module == cct.Named && p.Frames[node.Address.Value].Name == cct.PartialStack
	}
	threads := make([]*thread, len(p.Threads))
	for i := range p.Threads {
		t := &thread{Thread: &p.Threads[i], order: i}
		t.row = metrics.Row{Width: j.width, Keys: make([]metrics.Key, len(t.Nodes)), Values: t.Costs}
		for k, node := range t.Nodes {
			t.row.Keys[k] = j.namer.key(places[node])
			samples := t.row.At(k)[cct.Samples]
			quality.Samples += samples
			if partial[node] {
				quality.Partial += samples
			}
		}
		spans := t.Trace[:0]
		for _, span := range t.Trace {
			key := j.namer.key(places[span.Context])
			spans = appendSpan(spans, span.End, key)
		}
		t.Trace = spans
		t.describe(j.tree)
		threads[i] = t
	}
	return threads
}

// appendSpan extends a trace to end, in one span if nothing changes.
func appendSpan(spans []cct.Span, end cct.Time, key metrics.Key) []cct.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].Context == key.Context && spans[last].State == key.State {
		spans[last].End = end
		return spans
	}
	return append(spans, cct.Span{End: end, Context: key.Context, State: key.State})
}

// cutReason overlooks processes that did next to nothing, such as wrapper scripts.
func cutReason(threads []*thread) string {
	busy := map[int]int64{}
	var total int64
	for _, t := range threads {
		busy[t.Process] += int64(t.busy) + 1
		total += int64(t.busy) + 1
	}
	for _, t := range threads {
		if t.Cut != "" && float64(busy[t.Process]) >= keptShare*float64(total) {
			return t.Cut
		}
	}
	return ""
}

// store sets one worker's values aside, and counts them towards the filter.
func (j *job) store(worker cct.Worker, members []*thread, p *cct.Profile, trace []cct.Span) (stored, error) {
	row := members[0].row
	row.Values = slices.Clip(row.Values) // what follows them may be another thread's
	busiest := members[0]
	for i, t := range members {
		if i > 0 {
			row.Keys, row.Values = append(row.Keys, t.row.Keys...), append(row.Values, t.row.Values...)
		}
		worker.Queued, worker.Waking = worker.Queued+t.Queued, worker.Waking+t.Waking
		if t.busy > busiest.busy {
			busiest = t
		}
	}
	worker.CPUs, worker.Queued = busiest.CPUs, max(worker.Queued, 0)

	j.inclusive.Reset()
	j.inclusive.AddRow(row)
	j.inclusive.Propagate()
	j.grow()
	for _, id := range j.inclusive.Touched() {
		values := j.inclusive.At(id)
		j.count(id, values, values[cct.Wall] > 0 && float64(values[cct.Wall]) >= keptShare*float64(j.inclusive.At(0)[cct.Wall]))
	}

	s := stored{Worker: worker}
	var err error
	j.buffer = codec.AppendRow(j.buffer[:0], row, p.Period)
	if s.row, err = j.scratch.put(j.buffer); err != nil || j.options.NoTraces {
		return s, err
	}
	for block := range slices.Chunk(trace, codec.TraceBlock) {
		j.buffer = codec.AppendTrace(j.buffer[:0], block, p.Period)
		e, err := j.scratch.put(j.buffer)
		if err != nil {
			return s, err
		}
		s.trace = append(s.trace, e)
	}
	return s, nil
}
