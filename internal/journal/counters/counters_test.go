package counters

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

const (
	written  = 7
	resident = int(residentSource)
	peak     = int(peakSource)
	load     = 12
	energy   = int(packageSource)
	exact    = 1e-6
)

type values = map[int]int

// second returns a rank whose one thread works for a second.
func second(number int, host string) (*testprofile.Rank, *testprofile.Thread) {
	rank := testprofile.NewRank(number)
	rank.Host = host
	return rank, rank.Process(0).Do(1000, "main")
}

func analyse(t *testing.T, o Options, ranks ...*testprofile.Rank) *Summary {
	t.Helper()
	s, err := Analyse(t.Context(), testprofile.Merge(t, merge.Options{NoTraces: true}, ranks...), o)
	require.NoError(t, err)
	return s
}

func absence(s *Summary, name string) Absence {
	return s.Absent[slices.IndexFunc(s.Absent, func(a Absence) bool { return a.Name == name })]
}

func TestStatisticsAreWeightedByTime(t *testing.T) {
	a, first := second(0, "n")
	b, other := second(1, "n")
	first.Reading(0, values{written: 0}).Reading(250, values{written: 100}).Reading(1000, values{written: 100})
	other.Reading(0, values{written: 0}).Reading(500, values{written: 0}).Reading(1000, values{written: 300})
	c := analyse(t, Options{}, a, b).Counter("written")
	assert.InDeltaSlice(t, []float64{4, 0, 200, 600, math.Sqrt((0.25*400*400+0.5*600*600)/2 - 200*200), 400},
		[]float64{float64(c.Samples), c.Min, c.Mean, c.Max, c.Deviation, *c.Total}, exact)
	assert.Equal(t, "rank 1", c.Heaviest.String())

	c = analyse(t, Options{Workers: []int{0}, From: 125 * time.Millisecond, To: 625 * time.Millisecond, Columns: 4}, a,
		b).Counter("written")
	assert.InDelta(t, 50, *c.Total, exact)
	require.Len(t, c.Curves.Lines, 1)
	assert.InDeltaSlice(t, []float64{400, 0, 0, 0}, c.Curves.Lines[0].Values, exact)
}

func TestALastMomentIsNoExtreme(t *testing.T) {
	rank, thread := second(0, "n")
	thread.Reading(0, values{written: 0}).Reading(990, values{written: 0}).Reading(1000, values{written: 100})
	c := analyse(t, Options{}, rank).Counter("written")
	assert.InDeltaSlice(t, []float64{100, 100}, []float64{c.Max, *c.Total}, exact)
}

func TestProcessesOfARankAddUp(t *testing.T) {
	rank, parent := second(0, "n")
	parent.Reading(0, values{resident: 1, peak: 900, written: 0}).Reading(500,
		values{resident: 10, peak: 900, written: 5}).
		Reading(1000, values{resident: 10, peak: 900, written: 5})
	rank.Process(600).Do(200, "child").Reading(600, values{resident: 2, peak: 2, written: 0}).Reading(800,
		values{resident: 20, peak: 70, written: 7})
	s := analyse(t, Options{}, rank)
	assert.InDelta(t, 12, *s.Counter("written").Total, exact)
	assert.InDelta(t, 30*1024, s.Counter(residentMemory).Max, exact)
	assert.InDelta(t, 80*1024, s.Counter(PeakResident).Max, exact,
		"the child's peak between readings, and not the parent's from before them")
	assert.InDelta(t, 10*1024, analyse(t, Options{To: 500 * time.Millisecond}, rank).Counter(PeakResident).Max, exact)
}

func TestABriefChildIsNoSpike(t *testing.T) {
	rank, parent := second(0, "n")
	parent.Reading(0, values{written: 0}).Reading(500, values{written: 0}).Reading(1000, values{written: 0})
	rank.Process(600).Do(10, "child").Reading(600, values{written: 0}).Reading(610, values{written: 100})
	for _, from := range []time.Duration{0, 499 * time.Millisecond} {
		assert.Less(t, analyse(t, Options{From: from}, rank).Counter("written").Max, 1000.0)
	}
}

func TestANodeCountsOnce(t *testing.T) {
	var ranks []*testprofile.Rank
	for number, host := range []string{"a", "b", "a", "b"} {
		rank, thread := second(number, host)
		watts, start := map[string]int{"a": 100, "b": 300}[host], 100*(number/2)
		for tick := 0; tick <= 900; tick += 300 {
			thread.Reading(start+tick, values{energy: watts * tick * 1000, load: 250})
		}
		ranks = append(ranks, rank)
	}
	s := analyse(t, Options{}, ranks...)
	assert.InDelta(t, 400, *s.Counter("package_power").Total, exact)
	assert.Equal(t, "host b", s.Counter("package_power").Heaviest.String())
	assert.InDelta(t, 2.5, s.Counter("load").Max, exact)
	assert.InDelta(t, 100, *analyse(t, Options{Workers: []int{2}}, ranks...).Counter("package_power").Total, exact)
}

func TestWhatIsAbsentIsNotZero(t *testing.T) {
	a, first := second(0, "n")
	b, other := second(1, "n")
	first.CounterEntry(absentEntry, energy, accessDenied).Reading(0, values{written: 0}).Reading(1000,
		values{written: 8})
	other.CounterEntry(absentEntry, written, tooManyFiles).CounterEntry(absentEntry, int(migrationSource), noSuchFile).
		Ran(1000, 1000, 1, -1, 0)
	s := analyse(t, Options{Columns: 2}, a, b)
	assert.Nil(t, s.Counter("package_power"))
	assert.Contains(t, absence(s, "package_power").Reason, "may not be read")
	assert.InDelta(t, 8, s.Counter("written").Min, exact)
	assert.Equal(t, "rank 1", absence(s, "written").On)
	assert.Nil(t, s.Placements[1].Migrations)
	assert.Empty(t, s.Placements[1].Nodes)
	tracks, err := s.Tracks("package_power,written")
	require.NoError(t, err)
	assert.Regexp(t, "^absent: RAPL", tracks[0].Remark)
	assert.Contains(t, tracks[1].Remark, "absent on rank 1: the limit on open files")
	_, err = s.Tracks("wall")
	assert.ErrorContains(t, err, "resident_memory")
}

func TestSharedCPUsAndCrossedNodes(t *testing.T) {
	var ranks []*testprofile.Rank
	add := func(host string) *testprofile.Thread {
		rank, thread := second(len(ranks), host)
		ranks = append(ranks, rank)
		return thread
	}
	add("a").Ran(1000, 500, 3, 0, 0)
	add("a").Ran(400, 200, 3, 0, 0).Ran(600, 600, 9, 1, 2)
	add("a").Ran(1000, 1, 3, 0, 0)    // asleep there
	add("b").Ran(1000, 1000, 3, 0, 0) // on another host
	s := analyse(t, Options{}, ranks...)
	require.Len(t, s.Shared, 1)
	assert.Equal(t, []int{0, 1}, s.Shared[0].indices)
	assert.InDelta(t, 0.4, s.Shared[0].Seconds, exact)
	moved := s.Placements[1]
	assert.Equal(t, []int{9, 3, 2}, []int{moved.CPUs[0].Number, moved.CPUs[1].Number, *moved.Migrations})
	assert.InDelta(t, 0.75, moved.Nodes[0].Share, exact)
	require.Len(t, s.Notes, 2)
	assert.Contains(t, s.Notes[0], "CPU 3 of a was shared for 400 ms by ranks 0 and 1")
	assert.Contains(t, s.Notes[1], "crossed by rank 1 thread 0.")

	assert.True(t, analyse(t, Options{Workers: []int{0}}, ranks...).Placements[0].SharedCPU,
		"with one that was not chosen")
	assert.Empty(t, analyse(t, Options{From: 500 * time.Millisecond}, ranks...).Notes)
}

func TestManyRanksMakeABand(t *testing.T) {
	var ranks []*testprofile.Rank
	for number := range 101 {
		rank, thread := second(number, "n")
		thread.Reading(0, values{written: 0}).Reading(500, values{written: number})
		ranks = append(ranks, rank)
	}
	c := analyse(t, Options{Columns: 2}, ranks...).Counter("written").Curves
	require.Len(t, c.Lines, 2)
	assert.InDeltaSlice(t, []float64{0, 100, 200, 200},
		[]float64{c.Low[0], c.Lines[0].Values[0], c.Lines[1].Values[0], c.High[0]}, exact)
	assert.Equal(t, "rank 100", c.Lines[1].Name)
	assert.True(t, math.IsNaN(c.High[1]) && math.IsNaN(c.Lines[0].Values[1]), "a gap is not zero")
}

func TestRefusals(t *testing.T) {
	rank, thread := second(0, "n")
	_, err := Analyse(t.Context(), testprofile.Merge(t, merge.Options{}, rank), Options{})
	require.ErrorIs(t, err, ErrNoCounters)
	thread.Reading(0, values{written: 0}).Reading(500, values{written: 9}).CounterEntry(absentEntry)
	_, err = Analyse(t.Context(), testprofile.Merge(t, merge.Options{}, rank), Options{From: time.Minute})
	require.ErrorContains(t, err, "leave nothing")
	s := analyse(t, Options{}, rank)
	assert.InDelta(t, 9, *s.Counter("written").Total, exact)
	assert.Contains(t, s.Notes[0], "damaged")
}

func TestSumsKeepTheirTotal(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		var all []series
		var want, got, end float64
		for range rapid.IntRange(0, 5).Draw(t, "parts") {
			points := []point{{rapid.Float64Range(0, 1).Draw(t, "start"), 0}}
			for _, n := range rapid.SliceOfN(rapid.IntRange(1, 200), 0, 8).Draw(t, "steps") {
				last := points[len(points)-1]
				points = append(points, point{last.time + float64(n)/1000, last.value + float64(n%7)})
				want += float64(n % 7)
			}
			all = append(all, rates(points, 1))
		}
		for _, s := range sumRates(all) {
			require.True(t, end <= s.from && s.from < s.to)
			got, end = got+s.value*(s.to-s.from), s.to
		}
		require.InDelta(t, want, got, exact)
	})
}

func FuzzAnalyse(f *testing.F) {
	_, seed := second(0, "n")
	seed.CounterEntry(firstPlaceEntry, 0, 1).CounterEntry(absentEntry, energy, 2).Ran(500, 400, 1, 0, 3)
	seed.Reading(0, values{resident: 1, peak: 1, load: 3}).Reading(700, values{resident: 5, peak: 9, load: 4})
	f.Add(seed.Journals[0].Data)
	f.Add([]byte{placeEntry, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 1, 1, 1, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		rank, thread := second(0, "n")
		thread.CounterEntry(absentEntry).Journals[0].Data = data
		for _, c := range analyse(t, Options{Columns: 7}, rank).Counters {
			assert.False(t, math.IsNaN(c.Mean+c.Deviation) || c.Min < 0, c.Name)
		}
	})
}

func TestWhatALaterReleaseAddsIsPassedOver(t *testing.T) {
	thread := testprofile.NewRank(0).Process(0).Reading(0, values{written: 5}).Ran(500, 400, 1, 0, 3)
	journals := &cct.Journals{List: thread.Journals}
	want := decode(journals, 0)
	journals.List[0].Data = testprofile.Extended(journals.List[0].Data)
	assert.Equal(t, want, decode(journals, 0))
}
