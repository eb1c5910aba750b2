package replay

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/testkit/taskgraph"
)

const ms = time.Millisecond

// flat is a run on one worker, whose region creates tasks of these sizes at once and waits for them.
// The runtime takes gap before each task.
func flat(gap time.Duration, sizes ...time.Duration) *tasks.Graph {
	var b taskgraph.Builder
	site, region := b.Site("f", "f.c", 1), b.Task(tasks.None, tasks.None)
	creator := b.Strand(region, 0, 0, 0)
	var now time.Duration
	var waits []tasks.Edge
	for _, size := range sizes {
		strand := b.Strand(b.Task(region, site), 0, now+gap, now+gap+size, taskgraph.After(creator, tasks.Create))
		waits, now = append(waits, taskgraph.After(strand, tasks.Wait)), now+gap+size
	}
	b.Strand(region, 0, now, now, waits...)
	return b.Graph(1)
}

// contracted is a run on one worker that left a single node.
func contracted(work, span time.Duration, count int64) *tasks.Graph {
	var b taskgraph.Builder
	site := b.Site("f", "f.c", 1)
	b.Add(tasks.Node{Kind: tasks.Subtree, Task: b.Task(tasks.None, site), End: work, Work: work,
		Span: span, Tasks: count})
	return b.Graph(1)
}

func on(t *testing.T, g *tasks.Graph, workers int) Prediction {
	t.Helper()
	require.NoError(t, g.Check())
	return Predict(g, []int{workers}, 1).Predictions[0]
}

func TestEqualTasksRunInRounds(t *testing.T) {
	g := flat(0, slices.Repeat([]time.Duration{10 * ms}, 10)...)
	for workers, want := range map[int]time.Duration{1: 100 * ms, 2: 50 * ms, 3: 40 * ms, 9: 20 * ms,
		MaxWorkers: 10 * ms} {
		p := on(t, g, workers)
		assert.Equal(t, want, p.Greedy, workers)
		assert.Equal(t, want, p.Stealing, workers)
		assert.Equal(t, 100*ms, p.Strict, "the recorded schedule has one worker")
		assert.Equal(t, 100*ms, p.Relaxed)
		assert.False(t, p.Hopeful)
	}
}

func TestTheOrderOfTheQueueMatters(t *testing.T) {
	p := on(t, flat(0, 10*ms, 10*ms, 20*ms), 2)
	assert.Equal(t, 30*ms, p.Greedy, "the long task starts last")
	assert.Equal(t, 20*ms, p.Stealing, "its creator takes it first")
	assert.Equal(t, []time.Duration{20 * ms, 30 * ms}, []time.Duration{p.Least, p.Most})
}

func TestTheCostOfATaskIsMeasuredAndItsCreatorPaysHalf(t *testing.T) {
	g := flat(2*ms, slices.Repeat([]time.Duration{8 * ms}, 100)...)
	w := Predict(g, []int{100, 1}, 1)
	assert.InEpsilon(t, float64(2*ms), float64(w.TaskCost), 0.011)
	assert.True(t, w.Rough)
	assert.False(t, Predict(flat(time.Microsecond, ms, ms), nil, 1).Rough)
	assert.True(t, Predict(contracted(ms, ms, 1000), nil, 1).Rough, "though no cost was seen between strands")
	assert.Equal(t, 800*ms+100*w.TaskCost, w.Predictions[0].Greedy)
	assert.Equal(t, 8*ms+101*w.TaskCost/2, w.Predictions[1].Greedy)

	g = contracted(80*ms, ms, 1000)
	g.Overhead = 20 * time.Microsecond
	assert.Equal(t, 100*ms, on(t, g, 1).Greedy)
}

func TestAContractedSubtreeIsSplitAsWellAsItCouldBe(t *testing.T) {
	g := contracted(120*ms, 20*ms, 11)
	assert.Equal(t, Prediction{Workers: 1, Greedy: 120 * ms, Stealing: 120 * ms, Strict: 120 * ms, Relaxed: 120 * ms,
		Least: 120 * ms, Most: 120 * ms}, on(t, g, 1))
	assert.Equal(t, Prediction{Workers: 4, Greedy: 30 * ms, Stealing: 30 * ms, Strict: 120 * ms, Relaxed: 120 * ms,
		Least: 30 * ms, Most: 45 * ms, Hopeful: true}, on(t, g, 4))
	assert.Equal(t, 20*ms, on(t, g, 64).Greedy, "never under the span")

	wide := on(t, contracted(time.Second, time.Microsecond, 1e9), 8)
	assert.InEpsilon(t, float64(125*ms), float64(wide.Greedy), 1e-5)
	assert.False(t, wide.Hopeful, "the bounds are too close for the shape to matter")
}

// Worker 0 waited for a short task that depends on worker 1, although it had a long one ready.
func TestRelaxedReplayRunsWhatIsReady(t *testing.T) {
	var b taskgraph.Builder
	site := b.Site("f", "f.c", 1)
	strand := func(worker int, start, end time.Duration, after ...tasks.Edge) int {
		return b.Strand(b.Task(tasks.None, site), worker, start*ms, end*ms, after...)
	}
	a := strand(1, 0, 10)
	strand(0, 10, 11, taskgraph.After(a, tasks.Dependence))
	strand(0, 11, 21)
	p := on(t, b.Graph(2), 2)
	assert.Equal(t, 21*ms, p.Strict)
	assert.Equal(t, 11*ms, p.Relaxed)
}

func TestRegionsFollowEachOtherAndTheTimeBetweenThemIsLeftOut(t *testing.T) {
	var b taskgraph.Builder
	b.Strand(b.Task(tasks.None, tasks.None), 0, 0, 10*ms)
	b.Strand(b.Task(tasks.None, tasks.None), 1, 50*ms, 70*ms)
	g := b.Graph(2)
	g.Regions = []tasks.Region{{End: 11 * ms, Workers: 2}, {Start: 50 * ms, End: 70 * ms, Workers: 2}}
	w := Predict(g, []int{2}, 1)
	assert.Equal(t, 31*ms, w.Recorded)
	assert.InDelta(t, 1, w.OutsideShare, 0)
	assert.Equal(t, Prediction{Workers: 2, Greedy: 30 * ms, Stealing: 30 * ms, Strict: 31 * ms, Relaxed: 31 * ms,
		Least: 30 * ms, Most: 30 * ms}, w.Predictions[0])
}

func TestUsualWorkers(t *testing.T) {
	for recorded, want := range map[int][]int{1: {1, 2, 4, 8, 16}, 6: {1, 2, 4, 6, 8, 16},
		64: {1, 16, 32, 64, 128, 256}} {
		var empty taskgraph.Builder
		var got []int
		for _, p := range Predict(empty.Graph(recorded), nil, 1).Predictions {
			got = append(got, p.Workers)
		}
		assert.Equal(t, want, got)
	}
}
