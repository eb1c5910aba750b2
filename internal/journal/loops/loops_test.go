package loops

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

const ms = 1_000_000

// team writes journals as the agent does.
type team struct {
	header
	journals [][]byte
	overhead int
	region   int
}

func newTeam(threads int, schedule Schedule, count uint64) *team {
	return &team{header: header{site: 1, schedule: schedule, team: threads, step: 1, count: count},
		journals: make([][]byte, threads)}
}

func (m *team) write(thread int, kind uint64, values ...any) {
	m.journals[thread] = journal.Append(m.journals[thread], kind, values...)
}

func (m *team) loop(thread int) codec.Raw {
	flags := m.flags
	if thread == 0 {
		flags |= flagLeader
	}
	return codec.Append(nil, m.number, m.site, flags, int(m.schedule.Kind), m.schedule.Chunk, m.team, m.first,
		m.step, m.count)
}

// run adds an instance whose chunks of `size` go to the thread that is free first.
func (m *team) run(size uint64, cost func(index uint64) int) *team {
	m.region++
	clocks := make([]int, m.team)
	for thread := range clocks {
		m.write(thread, entryVisit, 1, m.loop(thread), m.region, m.region*1000*ms)
	}
	for index := uint64(0); index < m.count; index += size {
		thread, length := 0, 0
		for i, clock := range clocks {
			if clock < clocks[thread] {
				thread = i
			}
		}
		for i := index; i < min(index+size, m.count); i++ {
			length += cost(i)
		}
		m.write(thread, entryChunk, 1, index, min(size, m.count-index), thread+4, m.overhead, length)
		clocks[thread] += m.overhead + length
	}
	for thread := range clocks {
		m.write(thread, entryEnd, 1, 0)
	}
	return m
}

func (m *team) report(o Options) *Report {
	path := []cct.Frame{{Kind: cct.Function, Name: "main"}, {Kind: cct.Function, Name: "solve"},
		{Kind: cct.Function, Name: "GOMP_loop_start"}}
	journals := &cct.Journals{Sites: []cct.Site{{Number: 1, Path: path, Position: cct.Position{File: "a.c", Line: 7}}}}
	for thread, data := range m.journals {
		journals.List = append(journals.List, cct.Journal{Thread: thread, Data: data})
	}
	a := &analysis{Options: o}
	a.addRank(0, journals)
	return a.report("app")
}

func (m *team) only(t *testing.T) *Loop {
	t.Helper()
	r := m.report(Options{Chunks: true})
	require.Len(t, r.Loops, 1)
	return r.Loops[0]
}

func flat(uint64) int     { return ms }
func rising(i uint64) int { return int(i+1) * ms }

func kinds(l *Loop) (list []string) {
	for _, d := range l.Diagnoses {
		list = append(list, d.Kind)
	}
	return list
}

func whatIf(t *testing.T, l *Loop, schedule Schedule, threads int) Prediction {
	t.Helper()
	for _, p := range l.WhatIf {
		if p.Schedule == schedule && p.Threads == threads {
			return p
		}
	}
	require.Failf(t, "no prediction", "for %v on %d threads", schedule, threads)
	return Prediction{}
}

func TestBlocksOfARisingLoop(t *testing.T) {
	m := newTeam(2, Schedule{Static, 0}, 100)
	m.flags = flagAtRuntime
	l := m.run(50, rising).run(50, rising).only(t)
	assert.Equal(t, []string{"main", "solve"}, l.Path)
	assert.Equal(t, []Thread{{0, 2.55, 0, 2, 100}, {1, 7.55, 0, 2, 100}}, l.Threads)
	assert.Equal(t, int64(2), l.Instances)
	assert.InDelta(t, 7.55, l.Seconds, 1e-9)
	assert.InDelta(t, 2.5, l.WasteSeconds, 1e-9)
	assert.Contains(t, l.Slowest[:2], Chunk{50, 99, 50, 1, 5, 1, 4.775, 3.775})
	assert.Equal(t, []string{risingCost}, kinds(l))
	assert.False(t, whatIf(t, l, l.Schedule, 2).Interpolated)
	assert.Equal(t, "OMP_SCHEDULE=dynamic,1 for the loop at a.c:7 is predicted to save 2.50 s of its 7.55 s "+
		"(interpolated from coarse chunks).", l.Change().String())
	assert.Contains(t, l.Notes[0], "record with OMP_SCHEDULE=dynamic,1")
}

// Under dynamic,64 the first thread would still get all of the heavy iterations.
func TestAnInterpolatedTieGoesToTheSmallestChunks(t *testing.T) {
	l := newTeam(2, Schedule{Static, 0}, 256).run(128, func(i uint64) int {
		return map[bool]int{true: 33 * ms, false: ms}[i < 16]
	}).only(t)
	assert.True(t, l.Best.Interpolated)
	assert.Equal(t, Schedule{Dynamic, 1}, l.Best.Schedule)
}

func TestPredictionsFromSingleIterations(t *testing.T) {
	l := newTeam(2, Schedule{Dynamic, 1}, 100).run(1, rising).only(t)
	for schedule, want := range map[Schedule]float64{{Static, 0}: 3.775, {Static, 1}: 2.55, {Dynamic, 1}: 2.55,
		{Static, 16}: 2.712} {
		p := whatIf(t, l, schedule, 2)
		assert.InDelta(t, want, p.Seconds, 1e-9, schedule)
		assert.False(t, p.Interpolated)
	}
	assert.InDelta(t, 2.2, whatIf(t, l, Schedule{Static, 0}, 4).Seconds, 1e-9)
	assert.Nil(t, l.Best)
	assert.Len(t, l.Chunks, 100)
	assert.Equal(t, Cost{9, 9, 0.01, 0.01}, l.Costs[9])
}

func TestValuesOfTheSource(t *testing.T) {
	m := newTeam(2, Schedule{Dynamic, 2}, 10)
	m.first, m.step = 9, math.MaxUint64-2
	l := m.run(2, rising).only(t)
	assert.Equal(t, &Space{9, -18, -3, 10}, l.Space)
	assert.Equal(t, [2]int64{-15, -18}, [2]int64{l.Slowest[0].First, l.Slowest[0].Last})

	m = newTeam(2, Schedule{Dynamic, 2}, 10)
	m.first, m.flags = math.MaxUint64-20, flagUnsigned
	l = m.run(2, rising).only(t)
	assert.Equal(t, NormalisedBounds, l.Bounds)
	assert.Equal(t, [2]int64{8, 9}, [2]int64{l.Slowest[0].First, l.Slowest[0].Last})
}

func TestCostsFollowTheVariableWhenBoundsChange(t *testing.T) {
	m := newTeam(2, Schedule{Dynamic, 1}, 3).run(1, flat)
	m.first, m.count = 2, 2
	assert.Equal(t, []Cost{{0, 0, 0.001, 0.001}, {1, 1, 0.001, 0.001}, {2, 2, 0.002, 0.001}, {3, 3, 0.001, 0.001}},
		m.run(1, flat).only(t).Costs)
}

func TestDiagnoses(t *testing.T) {
	tiny := newTeam(2, Schedule{Dynamic, 1}, 1000)
	tiny.overhead = 100
	tiny.run(1, func(uint64) int { return 50 })
	spike := newTeam(2, Schedule{Dynamic, 1}, 5000).run(1, func(i uint64) int {
		return map[bool]int{true: 5000 * ms, false: ms}[i == 4321]
	})
	for want, m := range map[string]*team{
		heavyIterations: spike,
		fallingCost:     newTeam(2, Schedule{Dynamic, 1}, 100).run(1, func(i uint64) int { return rising(99 - i) }),
		fewIterations:   newTeam(4, Schedule{Dynamic, 1}, 5).run(1, flat),
		largeChunks:     newTeam(4, Schedule{Dynamic, 50}, 100).run(50, flat),
		smallChunks:     tiny,
	} {
		assert.Equal(t, []string{want}, kinds(m.only(t)))
	}
	assert.Contains(t, spike.only(t).Diagnoses[0].Text, "iteration 4321, at 5.00 s")
	assert.Greater(t, tiny.only(t).Best.Schedule.Chunk, uint64(1))
	assert.Empty(t, kinds(newTeam(4, Schedule{Dynamic, 1}, 100).run(1, flat).only(t)))
}

func TestNothingIsPredictedForOrderedLoops(t *testing.T) {
	m := newTeam(2, Schedule{Static, 0}, 100)
	m.flags = flagOrdered
	l := m.run(50, rising).only(t)
	assert.Empty(t, l.WhatIf)
	assert.Contains(t, l.Notes[0], "ordered")
}

func TestLateComersAreNoWaste(t *testing.T) {
	m := newTeam(2, Schedule{Static, 0}, 2)
	for thread := range 2 {
		m.write(thread, entryVisit, 1, m.loop(thread), 1, thread*ms)
		m.write(thread, entryChunk, 1, thread, 1, 0, 0, ms)
		m.write(thread, entryEnd, 1, 0)
	}
	assert.Zero(t, m.only(t).WasteSeconds)
}

// folded has ten instances, of which one is journalled.
func folded() *team {
	m := newTeam(2, Schedule{Dynamic, 1}, 64).run(1, flat)
	for thread := range 2 {
		bins := codec.Raw(bytes.Repeat(codec.Append(nil, 5*ms), totalBins))
		m.write(thread, entryTotals, m.loop(thread), 10*(1-thread), 640*(1-thread), 320, 320, (320+90*thread)*ms, 0,
			bins, ms, (1+90*thread)*ms, 17, 1, 3, codec.Raw(make([]byte, 5*(slowestKept-1))))
	}
	return m
}

func TestTotalsKeepCountsExact(t *testing.T) {
	r := folded().report(Options{})
	l := r.Loops[0]
	assert.Equal(t, []int64{10, 640, 640}, []int64{l.Instances, l.ChunkCount, int64(l.Iterations)})
	assert.InDelta(t, 0.41, l.Seconds, 1e-9)
	assert.InDelta(t, 0.045, l.WasteSeconds, 1e-9)
	assert.InDelta(t, 0.365, whatIf(t, l, Schedule{Static, 0}, 2).Seconds, 1e-9)
	assert.Equal(t, Chunk{17, 17, 1, 1, 3, 0.001, 0.092, 0.091}, l.Slowest[0])
	assert.Equal(t, "loops_folded", r.Warnings[0].Code)
}

func TestACutJournalGivesWhatIsWhole(t *testing.T) {
	m := newTeam(1, Schedule{Dynamic, 1}, 10).run(1, flat)
	m.journals[0] = m.journals[0][:len(m.journals[0])-4]
	r := m.report(Options{})
	assert.Equal(t, int64(9), r.Loops[0].ChunkCount)
	assert.Equal(t, "loops_damaged", r.Warnings[0].Code)
}

func TestAroundPicksTheNearestLoop(t *testing.T) {
	tree := cct.NewTree()
	main := tree.Child(0, cct.Frame{Kind: cct.Function, Name: "main"})
	body := tree.Child(main, cct.Frame{Kind: cct.Function, Name: "body"})
	work := tree.Child(body, cct.Frame{Kind: cct.Function, Name: "work", Call: cct.Position{Line: 22}})
	r := &Report{Loops: []*Loop{{Context: body, Line: 10}, {Context: body, Line: 20}}}
	assert.Same(t, r.Loops[1], r.Around(tree, work))
	assert.Same(t, r.Loops[0], r.Around(tree, main))
	assert.Nil(t, r.Around(tree, tree.Child(main, cct.Frame{Kind: cct.Function, Name: "other"})))
}

func FuzzJournals(f *testing.F) {
	for _, m := range []*team{folded(), newTeam(2, Schedule{Guided, 1}, 9).run(2, rising)} {
		f.Add(m.journals[0], m.journals[1])
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		_, err := json.Marshal((&team{journals: [][]byte{first, second}}).report(Options{Chunks: true, Brief: true}))
		require.NoError(t, err)
	})
}

func TestAStretchIsNotNamedByWhatItInlined(t *testing.T) {
	inlined := cct.Frame{Kind: cct.Inlined, Name: "square", Call: cct.Position{File: "a.c", Line: 8}}
	site := &cct.Site{Path: []cct.Frame{{Kind: cct.Function, Name: "body"}, inlined},
		Position: cct.Position{File: "b.h", Line: 3}}
	for flags, want := range map[uint64]string{flagHidden: "body a.c:8", 0: "square b.h:3"} {
		var l Loop
		newRecord(site, header{flags: flags}).locate(&l, nil)
		assert.Equal(t, want, l.Name+" "+l.Place())
	}
}

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	m := newTeam(2, Schedule{Dynamic, 1}, 10).run(1, rising)
	want := m.report(Options{Chunks: true})
	m.journals[0] = testprofile.Extended(m.journals[0])
	assert.Equal(t, want, m.report(Options{Chunks: true}))
}
