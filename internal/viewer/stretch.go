package viewer

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// keptStretches lets Back return to a recent one at once.
	keptStretches = 3
	// patience is how long a question about progress waits for the end.
	patience = 250 * time.Millisecond
	// neglect ends an analysis that no page asks about any more, as when its tab was closed.
	neglect = 20 * time.Second
	// keptRowBytes bounds the rows that a stretch keeps, to spare reading its traces again.
	keptRowBytes = 256 << 20
)

// stretches analyses parts of the run, one at a time.
type stretches struct {
	mu   sync.Mutex
	list []*analysis // the oldest first; only the last may be running
}

// analysis is the work on one stretch. Its scope and err are set when finished is closed.
type analysis struct {
	name     string
	done     atomic.Uint64 // the bits of a share
	finished chan struct{}
	cancel   context.CancelFunc
	watchdog *time.Timer // cancels it, unless it is put back
	scope    *scope
	err      error
}

func (a *analysis) ended() bool {
	select {
	case <-a.finished:
		return true
	default:
		return false
	}
}

func (s *stretches) find(name string) *analysis {
	if i := slices.IndexFunc(s.list, func(a *analysis) bool { return a.name == name }); i >= 0 {
		return s.list[i]
	}
	return nil
}

// analysed returns the scope of a stretch whose analysis has ended.
func (s *stretches) analysed(name string) (*scope, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.find(name); a != nil && a.ended() {
		return a.scope, a.err
	}
	return nil, badf("the stretch %q is not analysed; reload the page", name)
}

// start returns the analysis of a stretch, which it begins if need be, or the
// other one that is in its way.
func (s *stretches) start(name string, work func(context.Context, *analysis) (*scope, error)) *analysis {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.find(name); a != nil {
		a.watchdog.Reset(neglect)
		return a
	}
	if n := len(s.list); n > 0 && !s.list[n-1].ended() {
		return s.list[n-1]
	}
	ctx, cancel := context.WithCancel(context.Background())
	a := &analysis{name: name, finished: make(chan struct{}), cancel: cancel, watchdog: time.AfterFunc(neglect, cancel)}
	s.list = append(slices.Delete(s.list, 0, max(len(s.list)+1-keptStretches, 0)), a)
	go func() {
		a.scope, a.err = work(ctx, a)
		s.mu.Lock()
		defer s.mu.Unlock()
		if errors.Is(a.err, context.Canceled) { // whoever still wants it starts it again
			s.list = slices.DeleteFunc(s.list, func(other *analysis) bool { return other == a })
		}
		close(a.finished)
	}()
	return a
}

// answerCancel ends the analysis of "range", if that is running.
func answerCancel(q *query) (any, error) {
	q.stretches.mu.Lock()
	defer q.stretches.mu.Unlock()
	if a := q.stretches.find(q.values.Get("range")); a != nil {
		a.cancel()
	}
	return object{}, nil
}

// answerAnalyse sees to it that "range" gets analysed, and says how far that has come.
func answerAnalyse(q *query) (any, error) {
	name := q.values.Get("range")
	first, second, _ := strings.Cut(name, "-")
	from, to, err := q.interval(first, second)
	if err != nil {
		return nil, err
	}
	data, err := metrics.Narrow(q.whole.data, nil, from, to)
	if err != nil {
		return nil, badQuestion{err}
	}
	a := q.stretches.start(name, func(ctx context.Context, a *analysis) (*scope, error) {
		return q.analyse(ctx, a, data, from, to)
	})
	select {
	case <-a.finished:
	case <-time.After(patience):
	}
	ready := a.name == name && a.ended() && !errors.Is(a.err, context.Canceled)
	if ready && a.err != nil {
		return nil, a.err
	}
	return object{"ready": ready, "queued": a.name != name, "done": number(math.Float64frombits(a.done.Load()))}, nil
}

func (v *Viewer) analyse(ctx context.Context, a *analysis, data metrics.Data, from, to time.Duration) (*scope, error) {
	const verdictsShare = 0.7 // of the progress; the trees get the rest
	tell := func(share float64) { a.done.Store(math.Float64bits(min(share, 1))) }
	report, err := v.result.Analyse(ctx,
		blame.Options{From: from, To: to, Progress: func(done float64) { tell(verdictsShare * done) }})
	if err != nil {
		return nil, err
	}
	var read atomic.Int64
	rows := &keptRows{Data: data, onRead: func() {
		tell(verdictsShare + (1-verdictsShare)*float64(read.Add(1))/float64(len(v.workers)))
	}}
	// Only this first pass heeds ctx: the scope outlives it.
	summary, err := metrics.Summarise(metrics.Until(ctx, rows))
	if err != nil {
		return nil, err
	}
	return v.newScope(rows, summary, report)
}

// interval reads two times, in seconds from the start of the run.
func (v *Viewer) interval(first, second string) (from, to time.Duration, err error) {
	start, startErr := strconv.ParseFloat(first, 64)
	end, endErr := strconv.ParseFloat(second, 64)
	end = min(end, v.length())
	if sound := startErr == nil && endErr == nil && start >= 0 && end-start >= 1e-6; !sound {
		return 0, 0, badf("%q to %q is no stretch of a run of %.3f s", first, second, v.length())
	}
	return time.Duration(start * 1e9), time.Duration(end * 1e9), nil
}

// keptRows remembers rows that were worked out from traces.
type keptRows struct {
	metrics.Data
	onRead func()
	rows   sync.Map
	bytes  atomic.Int64
}

func (k *keptRows) Row(worker int) (metrics.Row, error) {
	if row, ok := k.rows.Load(worker); ok {
		return row.(metrics.Row), nil
	}
	row, err := k.Data.Row(worker)
	k.onRead()
	if err == nil && k.bytes.Add(8*int64(cap(row.Keys)+cap(row.Values))) <= keptRowBytes {
		k.rows.Store(worker, row)
	}
	return row, err
}
