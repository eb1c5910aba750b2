package gotrace

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"slices"
	"sync"
	"testing"
	"time"

	tracing "runtime/trace"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/trace"

	"github.com/hpcimb/hpcimb/cct"
)

// script writes the events of a made-up run, in which main starts goroutines and waits for them. Times are in ms.
type script struct {
	t      *testing.T
	events []trace.Event
	states map[trace.GoID]trace.GoState
	stacks map[string]trace.Stack
}

func newScript(t *testing.T, procs uint64) *script {
	s := &script{t: t, states: map[trace.GoID]trace.GoState{1: trace.GoUndetermined}, stacks: map[string]trace.Stack{}}
	e, err := trace.MakeEvent(trace.EventConfig[trace.Metric]{Kind: trace.EventMetric, Goroutine: trace.NoGoroutine,
		Details: trace.Metric{Name: "/sched/gomaxprocs:threads", Value: trace.Uint64Value(procs)}})
	require.NoError(t, err)
	s.events = append(s.events, e)
	s.change(0, 1, trace.GoRunning, "")
	return s
}

func (s *script) stack(names ...string) trace.Stack {
	if len(names) == 0 {
		return trace.NoStack
	}
	var key string
	var frames []trace.StackFrame
	for i, name := range slices.Backward(names) {
		key += name
		frames = append(frames, trace.StackFrame{PC: uint64(crc32.ChecksumIEEE([]byte(name))), Func: name,
			File: "main.go", Line: uint64(10 + i)})
	}
	s.stacks[key] = cmp.Or(s.stacks[key], trace.MakeStack(frames))
	return s.stacks[key]
}

func (s *script) change(ms float64, id trace.GoID, to trace.GoState, reason string, stack ...string) {
	from, known := s.states[id]
	config := trace.EventConfig[trace.StateTransition]{Kind: trace.EventStateTransition, Time: trace.Time(ms * 1e6),
		Goroutine: trace.NoGoroutine}
	if !known {
		from, config.Goroutine, config.Stack = trace.GoNotExist, 1, s.stack("main.main")
	} else if from == trace.GoRunning {
		config.Goroutine, config.Stack = id, s.stack(stack...)
	}
	config.Details = trace.MakeGoStateTransition(id, from, to)
	config.Details.Reason, config.Details.Stack = reason, s.stack(stack...)
	e, err := trace.MakeEvent(config)
	require.NoError(s.t, err)
	s.events, s.states[id] = append(s.events, e), to
}

// fanOut runs one goroutine for each stretch of time, from 2 on.
func (s *script) fanOut(stretches ...[2]float64) {
	for i := range stretches {
		s.change(0, trace.GoID(2+i), trace.GoRunnable, "", "main.task")
	}
	s.change(0, 1, trace.GoWaiting, "sync", "main.main", "sync.(*WaitGroup).Wait")
	for i, stretch := range stretches {
		s.change(stretch[0], trace.GoID(2+i), trace.GoRunning, "")
		s.change(stretch[1], trace.GoID(2+i), trace.GoNotExist, "")
	}
}

// totals returns each worker's ms in each state, and those of each function.
func (s *script) totals() (workers []map[cct.State]float64, functions map[string]float64) {
	slices.SortStableFunc(s.events, func(a, b trace.Event) int { return cmp.Compare(a.Time(), b.Time()) })
	p, err := read(func(visit func(*trace.Event)) error {
		for i := range s.events {
			visit(&s.events[i])
		}
		return nil
	})
	require.NoError(s.t, err)
	functions = map[string]float64{}
	for _, t := range p.Threads[1:] {
		states := map[cct.State]float64{}
		for i, node := range t.Nodes {
			ms := float64(t.Costs[i*len(p.Metrics)]) / float64(time.Millisecond)
			states[t.States[i]] += ms
			functions[p.Frames[p.Nodes[node].Address.Value].Name] += ms
		}
		workers = append(workers, states)
	}
	return workers, functions
}

func work(workers []map[cct.State]float64) (ms []float64) {
	for _, w := range workers {
		ms = append(ms, w[cct.Working])
	}
	return ms
}

func TestEachGoroutineHasASlotWhileProcessorsLast(t *testing.T) {
	s := newScript(t, 8)
	s.fanOut([2]float64{0, 400}, [2]float64{0, 100}, [2]float64{0, 100})
	workers, functions := s.totals()
	assert.Equal(t, []float64{400, 100, 100}, work(workers))
	assert.Equal(t, map[string]float64{"main.task": 600, "sync.(*WaitGroup).Wait": 300}, functions)
}

func TestMoreGoroutinesThanProcessorsShareSlots(t *testing.T) {
	s := newScript(t, 2)
	s.fanOut([2]float64{0, 400}, [2]float64{0, 100}, [2]float64{100, 200}, [2]float64{200, 300})
	workers, _ := s.totals()
	assert.Equal(t, []float64{400, 300}, work(workers))
}

func TestTheLastOfEqualGoroutinesIsNoImbalance(t *testing.T) {
	s := newScript(t, 2)
	s.fanOut([2]float64{0, 100}, [2]float64{0, 100}, [2]float64{100, 200})
	workers, functions := s.totals()
	assert.Equal(t, []float64{150, 150}, work(workers))
	assert.InDelta(t, 100, functions[noProcessor], 1e-9)
}

func TestShortGoroutinesMakeFewWorkers(t *testing.T) {
	var stretches [][2]float64
	for i := range 2000 {
		stretches = append(stretches, [2]float64{float64(i / 4), float64(i/4+1) - 0.5/1024})
	}
	s := newScript(t, 4)
	s.fanOut(stretches...)
	workers, _ := s.totals()
	assert.InDeltaSlice(t, []float64{500, 500, 500, 500}, work(workers), 1)
}

func TestAMutexIsWaitedForUntilItsWaiterRuns(t *testing.T) {
	s := newScript(t, 2)
	s.change(0, 2, trace.GoRunnable, "", "main.task")
	s.change(0, 3, trace.GoRunnable, "", "runtime.gcBgMarkWorker")
	s.change(0, 3, trace.GoRunning, "")
	s.change(0, 2, trace.GoRunning, "")
	s.change(10, 2, trace.GoWaiting, "sync", "main.task", "sync.(*Mutex).Lock")
	s.change(50, 2, trace.GoRunnable, "")
	s.change(60, 2, trace.GoRunning, "")
	s.change(100, 2, trace.GoNotExist, "")
	workers, _ := s.totals()
	assert.ElementsMatch(t, []map[cct.State]float64{{cct.Working: 100}, {cct.Working: 50, cct.WaitLock: 50}}, workers)
}

func ownTrace(t testing.TB) []byte {
	var file bytes.Buffer
	if tracing.Start(&file) != nil {
		t.Skip("the tests are being traced")
	}
	var group sync.WaitGroup
	for range 3 {
		group.Go(func() { time.Sleep(time.Millisecond) })
	}
	group.Wait()
	tracing.Stop()
	return file.Bytes()
}

func readBytes(data []byte) (*cct.Profile, error) {
	return read(func(visit func(*trace.Event)) error { return decode(bytes.NewReader(data), visit) })
}

func TestACutTraceIsRefused(t *testing.T) {
	data := ownTrace(t)
	require.True(t, Format.IsFile(data))
	_, err := readBytes(data)
	require.NoError(t, err)
	for size := 0; size < len(data)-1; size += 7 {
		_, err := readBytes(data[:size])
		require.Error(t, err, "%d of %d bytes", size, len(data))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(ownTrace(f))
	f.Add([]byte("go 1.21 trace\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := readBytes(data); err == nil {
			require.NoError(t, p.Validate())
		}
	})
}
