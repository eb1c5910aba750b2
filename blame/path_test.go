package blame_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
	"github.com/hpcimb/hpcimb/metrics"
)

func TestCriticalPathIsInOrderAndWithinTheAnalysis(t *testing.T) {
	forAnyData(t, func(t *rapid.T, data metrics.Data, o blame.Options) {
		r, err := blame.Analyse(context.Background(), data, o)
		require.NoError(t, err)
		require.Equal(t, data.Run().Traced, r.CriticalPath != nil)
		before := blame.Leg{Worker: -1, To: o.From}
		for _, l := range r.CriticalPath {
			require.Less(t, l.From, l.To)
			require.GreaterOrEqual(t, l.From, before.To)
			require.False(t, l.From == before.To && l.Worker == before.Worker, "%v carries on %v", l, before)
			require.Less(t, l.Worker, len(data.Run().Workers))
			before = l
			if o.Workers != nil {
				require.Contains(t, o.Workers, l.Worker)
			}
		}
		end := r.FromSeconds + r.ElapsedSeconds
		if start, last := data.Run().Interval(); len(data.Run().Streams) > 0 && o.To == 0 {
			// Legs go by the hosts' own clocks, as traces do, and the elapsed time by one.
			end = last.Sub(start).Seconds()
		}
		require.LessOrEqual(t, before.To.Seconds(), end+roundingSeconds)
		text, err := json.Marshal(r)
		require.NoError(t, err)
		require.NotRegexp(t, `(?i)critical_?path`, string(text))
	})
}

func TestCriticalPathLeavesAGapWhereNobodyIsLate(t *testing.T) {
	ranks, threads := job(2)
	for _, work := range [][2]int{{300, 100}, {300, 300}, {100, 300}} {
		for i, thread := range threads {
			thread.Do(work[i], "main;solve").Do(310-work[i], "main;MPI_Barrier"+forRanks)
		}
	}
	at := func(ticks int) time.Duration { return tp.At(ticks).Sub(tp.Epoch) }
	assert.Equal(t, []blame.Leg{{Worker: 0, To: at(310)}, {Worker: 1, From: at(620), To: at(930)}},
		verdictOn(t, merge.Options{}, ranks...).CriticalPath)
}

// shareOfPath returns the share of a run for which the path is with the chosen workers.
func (s simulated) shareOfPath(chosen func(worker int) bool) (share float64) {
	for _, l := range s.report.CriticalPath {
		if chosen(l.Worker) {
			share += (l.To - l.From).Seconds() / s.report.ElapsedSeconds
		}
	}
	return share
}

func TestSimulatedCriticalPathStaysWithTheCulprit(t *testing.T) {
	const workers, team = 64, 8
	for name, late := range map[string]func(worker, culprit int) bool{
		"fixed":          func(w, culprit int) bool { return w == culprit },
		"pthreads":       func(w, culprit int) bool { return w == culprit },
		"coupled":        func(w, _ int) bool { return w < workers/2 },
		"hybrid-between": func(w, culprit int) bool { return w/team == culprit/team },
		"hybrid-within":  func(w, culprit int) bool { return w%team == culprit%team },
	} {
		eachTrial(t, modelsNamed(name), workers, simulate.LongSteps, 2, func(s simulated) {
			assert.Greater(t, s.shareOfPath(func(w int) bool { return late(w, s.Truth.Culprit) }), 0.9, s.Summary)
		})
	}
}

func TestSimulatedCriticalPathRotates(t *testing.T) {
	const stride = 37 // of the model
	setup := simulate.Setup{Model: simulate.Named("rotating"), Workers: 64, Seed: 1, Steps: 100,
		StepSamples: 20, Hosts: 1}
	s := analyseSimulated(t, setup, simulate.Traces, blame.Options{})
	var want, got []int
	for step := range setup.Steps {
		want = append(want, (s.Truth.Culprit+stride*step)%setup.Workers)
	}
	for _, l := range s.report.CriticalPath {
		if l.To-l.From > 20*simulate.Period {
			got = append(got, l.Worker)
		}
	}
	assert.Equal(t, want, got)
}

func TestCriticalPathKeepsItsLongestLegs(t *testing.T) {
	const steps, most = 21000, 20000
	ranks, threads := job(2)
	for step := range steps {
		longest := 8
		if step >= steps-most {
			longest = 9
		}
		threads[step%2].Do(longest, "main;solve").Do(1, "main;MPI_Barrier"+forRanks)
		threads[1-step%2].Do(2, "main;solve").Do(longest-1, "main;MPI_Barrier"+forRanks)
	}
	path := verdictOn(t, merge.Options{}, ranks...).CriticalPath
	require.Equal(t, most, len(path))
	assert.Equal(t, tp.At(9*(steps-most)).Sub(tp.Epoch), path[0].From)
}
