package values

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestWorkersWithoutAValueAreAbsent(t *testing.T) {
	ranks := []*tp.Rank{tp.NewRank(0), tp.NewRank(1), tp.NewRank(2)}
	ranks[0].Process(0).Value("cells", 4).Do(10, "main").Value("cells", -1).Value("cells", 3)
	ranks[1].Process(0).Do(10, "main")
	ranks[2].Process(0).Do(10, "main").Value("cells", 9).Value("a", 1)
	data := tp.Merge(t, merge.Options{}, ranks...)
	set, err := Read(data, nil)
	require.NoError(t, err)
	cells, err := set.Named("cells")
	require.NoError(t, err)
	assert.Equal(t, []int{0, 2}, cells.Index)
	assert.Equal(t, []Totals{{3, 0, -1, 4, 6, 3}, {1, 0, 9, 9, 9, 9}}, cells.Totals)
	assert.InDelta(t, 2, cells.Totals[0].Statistic("mean"), 0)
	assert.Equal(t, []int{1}, cells.Ends("mean", 1))
	_, err = set.Named("cell")
	require.ErrorContains(t, err, "choose one of a, cells")

	set, err = Read(data, []int{1})
	require.NoError(t, err)
	_, err = set.Named("cells")
	require.ErrorIs(t, err, ErrNone)
}

func TestAHelpersValueStaysWithItsRank(t *testing.T) {
	rank := tp.NewRank(0)
	rank.Process(0).Do(100, "main")
	rank.Thread(0).Value("cells", 5).Do(100, "listen;waiting:thread").Step()
	set, err := Read(tp.Merge(t, merge.Options{}, rank), nil)
	require.NoError(t, err)
	assert.Equal(t, []int{Helper}, set.Values[0].Index)
	assert.EqualValues(t, 1, set.Steps())
}

func TestThreadsOfOneSlotContinueItsStepsUnlessTheyOverlap(t *testing.T) {
	early, late := Marks{{1, 10}, {2, 20}}, Marks{{1, 30}, {2, 40}}
	assert.Equal(t, Marks{{1, 10}, {2, 20}, {3, 30}, {4, 40}}, stepsOf([]*log{{marks: early}, {marks: late}}).Marks)
	assert.Equal(t, early,
		stepsOf([]*log{{marks: early}, {thread: Helper, marks: early}, {thread: Helper, marks: early}}).Marks)
}

func TestStepsWithoutMarksAreInterpolated(t *testing.T) {
	marks := Marks{{2, 100}, {6, 500}}
	assert.Equal(t, []cct.Time{100, 200, 500, 500}, []cct.Time{marks.End(2), marks.End(3), marks.End(6), marks.End(9)})
	assert.Equal(t, []uint64{0, 2, 4, 6}, []uint64{marks.done(99), marks.done(100), marks.done(350), marks.done(900)})
}

func TestFormat(t *testing.T) {
	for want, v := range map[string]float64{"0": 0, "12": 12, "1,234,567": 1234567, "0.250": 0.25, "1.00e-09": 1e-9,
		"-3.00e+20": -3e20, "-": math.NaN()} {
		assert.Equal(t, want, Format(v))
	}
}

func FuzzJournal(f *testing.F) {
	thread := tp.NewRank(0).Process(0).Value("cells", 4).Do(5, "main").Step().Value("cells", 2).Do(5, "main").Steps(3)
	sound := thread.Journals[0].Data
	f.Add(sound, sound)
	f.Add(sound[:len(sound)-3],
		journal.Append(journal.Append(journal.Append(nil, entryLatest, 9, 1), entryLost, 3), entryEarly))
	f.Add(journal.Append(journal.Append(nil, entryMark, 0, 0), entryBatch, 1, 1, 1, 1), []byte{99})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := &rank{journals: []cct.Journal{{Data: first, Epoch: tp.Epoch}, {Data: second, Thread: 1, Epoch: tp.Epoch}}}
		logs := r.decode(true)
		h := History{stepsOf(logs), logs}
		for i := 1; i < len(h.Marks); i++ {
			require.Less(t, h.Marks[i-1].Step, h.Marks[i].Step)
			require.LessOrEqual(t, h.Marks[i-1].At, h.Marks[i].At)
		}
		h.Sums([]Stretch{{2, 2}, {3, 9}}, func(name string, _ int, sums []float64) {
			require.NotEmpty(t, name)
			require.Len(t, sums, 2)
		})
	})
}

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	j := tp.NewRank(0).Process(0).Value("cells", 4).Do(5, "main").Step().Value("cells", 2).Journals[0]
	want := decode(j, true)
	j.Data = tp.Extended(j.Data)
	assert.Equal(t, want, decode(j, true))
}
