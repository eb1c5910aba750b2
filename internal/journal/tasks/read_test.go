package tasks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// testLog writes a member's log as the agent does.
type testLog struct {
	bytes []byte
	at    int
}

// A who is a task's member and count.
type who [2]int

func (l *testLog) put(kind uint64, values ...any) *testLog {
	l.bytes = journal.Append(l.bytes, kind, values...)
	return l
}

func (l *testLog) strand(task who, start, end, why int, rest ...any) *testLog {
	l.put(uint64(why), append([]any{task[0], task[1], start - l.at, end - start}, rest...)...)
	l.at = end
	return l
}

// leaf logs a task of site 1 that member 0 created, and that is one strand.
func (l *testLog) leaf(member, creation, start, end int) *testLog {
	return l.put(logBegin, 100+creation, 0, creation, 1).strand(who{member, 100 + creation}, start, end, stopSwitch)
}

func region(length int, logs ...*testLog) []byte {
	var data []byte
	for i, l := range logs {
		data = journal.Append(data, entryLogPart, 1, i, 0, l.bytes)
		data = journal.Append(data, entryMember, 1, i, 50+i, len(l.bytes))
	}
	return journal.Append(data, entryRegion, 1, 7000, length, len(logs), 0)
}

func journals(data []byte) *cct.Journals {
	return &cct.Journals{
		List: []cct.Journal{
			{Stream: cct.TaskStream, Data: append(journal.Append(nil, entryThread, 50), data...)},
			{Stream: cct.TaskStream, Thread: 1, Data: journal.Append(nil, entryThread, 51)},
		},
		Sites: []cct.Site{{Number: 1, Path: []cct.Frame{{Name: "task in solve at a.c:3"}},
			Position: cct.Position{File: "/src/a.c", Line: 4}}},
	}
}

func decoded(t *testing.T, data []byte) *Graph {
	t.Helper()
	g, err := decode(journals(data), 0)
	require.NoError(t, err)
	require.NoError(t, g.Check())
	return g
}

var root = who{0, 0}

// forkJoin has two tasks, of which the second waits 10 ns for an idle thief.
func forkJoin() []byte {
	first := new(testLog).strand(root, 0, 10, stopCreate, 1).strand(root, 10, 10, stopCreate, 2).strand(root,
		10, 10, stopWait).
		leaf(0, 1, 10, 40).strand(root, 70, 100, stopSwitch)
	return region(100, first, new(testLog).strand(who{1, 0}, 0, 0, stopSwitch).leaf(1, 2, 20, 70))
}

func TestTimeIsSplitExactly(t *testing.T) {
	g := decoded(t, forkJoin())
	got := g.Totals()
	assert.InDeltaSlice(t, []float64{120e-9, 90e-9, 10e-9, 70e-9},
		[]float64{got.Work, got.Span, got.Delay, got.NoWork}, 1e-15)
	assert.Equal(t, Program, got.Verdict)
	assert.EqualValues(t, 2, got.Tasks)
	assert.Empty(t, g.Warnings)
	assert.Equal(t, []StealRecord{{Thief: 1, Site: "solve a.c:4", Time: 20e-9, Work: 50e-9, Tasks: 1, Parent: None}},
		g.stealRecords(g.Steals()))
	assert.Equal(t, "solve a.c:4", g.pathShares()[0].Site)
	assert.Equal(t, []Link{{"(outside tasks)", "solve a.c:4", "create", 2},
		{"solve a.c:4", "(outside tasks)", "wait", 2}}, g.links())
}

func spanOf(t *testing.T, logs ...*testLog) time.Duration {
	t.Helper()
	g := decoded(t, region(1000, logs...))
	assert.Empty(t, g.Warnings)
	_, span := g.CriticalPath()
	return span
}

func TestDependencesOrderSiblings(t *testing.T) {
	const mutex = 2
	for name, c := range map[string]struct {
		accesses [][2]int
		chain    time.Duration
	}{
		"writers in turn":       {[][2]int{{accessOut, 8}, {accessOut, 8}, {accessOut, 8}}, 3},
		"readers together":      {[][2]int{{accessOut, 8}, {accessIn, 8}, {accessIn, 8}, {accessOut, 8}}, 3},
		"other addresses":       {[][2]int{{accessOut, 8}, {accessOut, 16}}, 1},
		"one set after another": {[][2]int{{accessIn, 8}, {accessIn, 8}, {mutex, 8}, {mutex, 8}}, 2},
		"all memory":            {[][2]int{{accessIn, 8}, {accessOut, allMemory}, {accessIn, 16}}, 3},
	} {
		l := new(testLog)
		for i, a := range c.accesses {
			l.strand(root, 0, 0, stopCreate, i+1).put(logDepend, i+1, a[0], a[1])
		}
		for i := range c.accesses {
			l.leaf(0, i+1, 10*i, 10*i+10)
		}
		assert.Equal(t, 10*c.chain, spanOf(t, l), name)
	}
}

func TestOnlyGroupsAndBarriersWaitForGrandchildren(t *testing.T) {
	for why, span := range map[int]time.Duration{stopWait: 60, stopGroupEnd: 80, stopBarrier: 80} {
		l := new(testLog).strand(root, 0, 0, stopGroup).strand(root, 0, 0, stopCreate, 1).strand(root, 0, 0, why).
			put(logBegin, 9, 0, 1, 1).strand(who{0, 9}, 0, 10, stopCreate, 2).strand(who{0, 9}, 10, 10, stopSwitch).
			leaf(0, 2, 10, 60).strand(root, 60, 80, stopSwitch)
		assert.Equal(t, span, spanOf(t, l), why)
	}
}

func TestOnlyUndeferredTasksHoldUpTheirCreator(t *testing.T) {
	for why, span := range map[int]time.Duration{stopCreate: 30, stopCall: 50} {
		assert.Equal(t, span,
			spanOf(t, new(testLog).strand(root, 0, 0, why, 1).leaf(0, 1, 0, 30).strand(root, 30, 50, stopSwitch)), why)
	}
}

func TestAnUntiedTaskMovesAndASubtreeKeepsItsFigures(t *testing.T) {
	first := new(testLog).strand(root, 0, 0, stopCreate, 1).put(logBegin, 9, 0, 1, 1).strand(who{0, 9},
		0, 10, stopSwitch)
	second := new(testLog).strand(who{0, 9}, 20, 30, stopCreate, 1).put(logBegin, 2, 1, 1, 1).strand(who{1, 2}, 30, 530,
		logSubtree, 300, 7, 101, 0)
	g := decoded(t, region(530, first, second))
	assert.Equal(t, 27*time.Nanosecond, spanOf(t, first, second))
	assert.Equal(t, 2*time.Nanosecond, g.Overhead)
	require.Len(t, g.Steals(), 1)
	assert.Equal(t, 310*time.Nanosecond, g.Steals()[0].Work)
	assert.EqualValues(t, 102, g.taskTree()[0].Children[0].Tasks)
}

func TestTasksThatChangeThreadsAreCounted(t *testing.T) {
	logs := [2]*testLog{{}, {}}
	for round, thief := range []int{0, 0, 1} { // which of the two tasks the other thread takes
		at, creation := 10*round, 2*round+1
		logs[0].strand(root, at, at, stopCreate, creation).strand(root, at, at, stopCreate, creation+1).strand(root,
			at, at, stopWait)
		logs[0].leaf(0, creation+1-thief, at, at+10)
		logs[1].leaf(1, creation+thief, at, at+10)
	}
	g := decoded(t, region(30, logs[0], logs[1]))
	var moved []int
	for _, it := range g.iterations(g.Steals()) {
		assert.Equal(t, 1, it.Steals)
		moved = append(moved, it.Moved)
	}
	assert.Equal(t, []int{0, 0, 2}, moved)
}

func TestACutoffIsAdvisedForSmallSubtreesOnly(t *testing.T) {
	s := Site{Tasks: 1000, Work: 160 * time.Microsecond}
	s.Sizes[7], s.Subtrees[cutoffClass] = 1000, 1000
	totals := Totals{Tasks: 1000, Workers: 2, Delay: 1}
	assert.Nil(t, s.cutoff(totals))
	s.Subtrees = s.Sizes
	assert.Equal(t, &Cutoff{16384e-9, 990, 0.495}, s.cutoff(totals))
}

func TestACutJournalGivesWhatIsWhole(t *testing.T) {
	whole := forkJoin()
	g := decoded(t, journal.Append(whole, entryLogPart, 2, 0, 0, 9, 1))
	assert.EqualValues(t, 2, g.Totals().Tasks)
	assert.Len(t, g.Warnings, 2)
	_, err := decode(journals(whole[:len(whole)-1]), 0)
	assert.ErrorIs(t, err, ErrNoTasks)
}

func FuzzDecode(f *testing.F) {
	f.Add(forkJoin(), []byte{})
	f.Add([]byte{}, new(testLog).strand(root, 0, 1, stopCreate, 1).put(logDepend, 1, accessOut, 8).strand(root, 1, 2,
		stopBarrier).leaf(0, 1, 2, 9).
		put(logFolded, 0, 9, 5, 2, 3, 1).put(logTotals, 1, 4, 12, 4, 1, 0, 0).bytes)
	f.Fuzz(func(t *testing.T, entries, log []byte) {
		g, err := decode(journals(append(region(1000, &testLog{bytes: log}), entries...)), 0)
		if err != nil {
			require.ErrorIs(t, err, ErrNoTasks)
			return
		}
		require.NoError(t, g.Check())
		new(Analysis).describe(g, g.Totals())
	})
}

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	l := new(testLog).strand(root, 0, 10, stopCreate, 1).leaf(0, 1, 10, 40).strand(root, 40, 50, stopSwitch)
	extended := testprofile.Extended(region(50, &testLog{bytes: testprofile.Extended(l.bytes)}))
	assert.Equal(t, decoded(t, region(50, l)), decoded(t, extended))
}
