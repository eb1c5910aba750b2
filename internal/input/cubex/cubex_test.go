package cubex

import (
	"compress/gzip"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// load opens a file as the profile.cubex of a folder.
func load(t *testing.T, data []byte) (profiles []*cct.Profile, codes []string, err error) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "profile.cubex"), data, 0o600))
	require.True(t, Format.IsFolder(folder))
	contents, err := open(readkit.Request{Paths: []string{folder}})
	if err != nil {
		return nil, nil, err
	}
	for _, source := range contents.Sources {
		p, err := source.Load()
		if err != nil {
			return nil, nil, err
		}
		profiles = append(profiles, p)
	}
	for _, w := range contents.Warnings {
		codes = append(codes, w.Code)
	}
	return profiles, codes, nil
}

// seconds lists the wall time by worker, frame and state.
func seconds(profiles []*cct.Profile) map[string]float64 {
	all := map[string]float64{}
	for _, p := range profiles {
		for _, t := range p.Threads {
			for i, node := range t.Nodes {
				key := fmt.Sprint(p.Rank, ".", t.Number, " ", p.Frames[p.Nodes[node].Address.Value].Name)
				if t.States[i] != readkit.ByRules {
					key += " " + t.States[i].String()
				}
				all[key] += float64(t.Costs[i*len(p.Metrics)]) / 1e9
			}
		}
	}
	return all
}

func TestEveryEncodingGivesTheSameValues(t *testing.T) {
	for variant := range 16 {
		s := twoRanks()
		s.packed, s.badSums = variant&1 != 0, variant&2 != 0
		if variant&4 != 0 {
			s.order = binary.BigEndian
		}
		data := s.bytes()
		assert.True(t, sniff(data[:block]))
		if variant&8 != 0 {
			data = compress(gzip.NewWriter, data)
		}
		profiles, codes, err := load(t, data)
		require.NoError(t, err, variant)
		assert.Equal(t, map[string]float64{
			"0.0 loop": 4, "0.0 step": 6, "0.1 loop": 3, "0.1 barrier waiting:team": 1,
			"0.1 [idle thread] waiting:team": 6,
			"1.0 loop":                       4, "1.0 step": 2, "1.0 MPI_Recv waiting:message": 4, "1.1 loop": 4,
			"1.1 [idle thread] waiting:team": 6,
		}, seconds(profiles), variant)
		assert.Equal(t, []string{"no_order", "no_wait_states"}, codes)
		p := profiles[1]
		assert.Equal(t, []cct.Metric{{Name: "bytes_received", Unit: cct.Bytes}}, p.Metrics[3:])
		assert.Equal(t, []int64{4e9, 0, 0, 512}, p.Threads[0].Costs[8:])
		assert.Equal(t, []any{"app", "n1", 2, cct.Exact}, []any{p.Program, p.Host, p.Ranks, p.Period})
	}
}

func TestWaitStatesTellWaitingFromCommunication(t *testing.T) {
	s := twoRanks()
	s.metrics = append(s.metrics,
		sampleMetric{"mpi_latesender", "EXCLUSIVE", "DOUBLE", "sec", []uint32{6}, []any{[]float64{0, 0, 3, 0}}})
	profiles, codes, err := load(t, s.bytes())
	require.NoError(t, err)
	assert.Subset(t, seconds(profiles),
		map[string]float64{"1.0 MPI_Recv waiting:message": 3, "1.0 MPI_Recv communication": 1})
	assert.Equal(t, []string{"no_order"}, codes)
}

func TestSampledProfilesHaveAPeriod(t *testing.T) {
	s := twoRanks()
	s.metrics = append(s.metrics,
		sampleMetric{hits, "EXCLUSIVE", "UINT64", "occ", []uint32{3}, []any{[]uint64{100, 0, 0, 0}}})
	profiles, _, err := load(t, s.bytes())
	require.NoError(t, err)
	assert.Equal(t, "100ms", profiles[1].Period.String())
	assert.EqualValues(t, 100, profiles[0].Threads[0].Costs[cct.Samples])
}

func TestValueTypes(t *testing.T) {
	type tuple struct {
		Count                  uint32
		Min, Max, Sum, Squares float64
	}
	for _, c := range []struct {
		name  string
		value any
		want  float64
	}{
		{"INT8", int8(-2), -2}, {"UINT8", uint8(200), 200}, {"INT16", int16(-300), -300},
		{"UINT32", uint32(1 << 31), 1 << 31},
		{"INTEGER", int64(-5), -5}, {"FLOAT", 1.5, 1.5}, {"TAU_ATOMIC", tuple{2, 1, 2, 3, 5}, 3},
	} {
		values, _ := typeOf(c.name)
		data := sample{order: binary.BigEndian}.encode(c.value)
		assert.Len(t, data, values.size, c.name)
		assert.Equal(t, c.want, values.decode(binary.BigEndian, data), c.name)
	}
}

func TestBatchesOfOneRankGiveTheSameProfiles(t *testing.T) {
	c, err := newCube(inMemory(twoRanks().bytes()))
	require.NoError(t, err)
	small, large := newBatches(c, 1), newBatches(c, batchValues)
	for _, rank := range []int{1, 0, 1} {
		want, _ := large.profile(rank)
		got, err := small.profile(rank)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestRepeatedTasksAreMarked(t *testing.T) {
	task := &region{Role: "task"}
	calls := []call{{parent: -1, region: &region{}}, {region: task},
		{parent: -1, region: &region{Name: "TASKS", Role: "artificial"}}, {parent: 2, region: task}}
	assert.True(t, markTasks(calls))
	assert.Equal(t, []bool{false, true}, []bool{calls[1].repeated, calls[3].repeated})
	calls[1].region = &region{}
	assert.False(t, markTasks(calls))
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	for want, damage := range map[string]func(*sample){
		"does not fit the call tree and": func(s *sample) { s.ranks = 3 },
		"index does not fit":             func(s *sample) { s.metrics[1].index[0] = 7 },
		"rank 0 thread 0":                func(s *sample) { s.metrics[0].rows[6] = []float64{7, 0, 0, 0} },
		"rank 1 thread 1":                func(s *sample) { s.metrics[0].rows[6] = []float64{0, 0, 0, math.NaN()} },
		"metric time are damaged":        func(s *sample) { s.packed, s.ranks = true, 1 },
		"no values of the metric time":   func(s *sample) { s.metrics = s.metrics[1:] },
	} {
		s := twoRanks()
		damage(&s)
		_, _, err := load(t, s.bytes())
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "profile.cubex")
	}
	whole := twoRanks().bytes()
	for size := 0; size < len(whole)-3*block; size += 64 {
		_, err := newCube(inMemory(whole[:size]))
		assert.ErrorIs(t, err, errCut, size)
	}
}

// The CSV files are cube_dump's, with six digits of each time.
func TestBlastMatchesItsCSVFiles(t *testing.T) {
	folder := testenv.Data(t, "cubex-blast-64")
	data, err := os.ReadFile(filepath.Join(folder, "profile.cubex"))
	require.NoError(t, err)
	c, err := newCube(inMemory(data))
	require.NoError(t, err)
	for _, name := range []string{"excl.csv", "incl.csv"} {
		text, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		require.NoError(t, err)
		require.Len(t, rows, 1+32*64)
		for column := 2; column < len(rows[0]); column++ {
			values := c.dump(t, rows[0][column], name == "incl.csv")
			for _, row := range rows[1:] {
				id, _ := strconv.Atoi(row[0])
				thread, _ := strconv.Atoi(row[1])
				want, _ := strconv.ParseFloat(row[column], 64)
				tolerance := 0.0
				if strings.HasSuffix(rows[0][column], "time") {
					tolerance = 1e-5 * want
				}
				require.InDelta(t, want, values[thread][id], tolerance, "%s %s %v", name, rows[0][column], row[:2])
			}
		}
	}
}

// dump gives a metric's values by location and call.
func (c *cube) dump(t *testing.T, name string, whole bool) (values [][]float64) {
	at := slices.IndexFunc(c.all, func(m *table) bool { return m.Name == name })
	for column := range c.width {
		own := make([]float64, len(c.calls))
		if at >= 0 {
			m := c.all[at]
			require.NoError(t, c.stored(func(archive io.ReaderAt, _ int64) (err error) {
				own, err = m.read(archive, []int{column}, len(c.calls))
				return err
			}))
			own, _ = m.exclusive(c.calls, own)
			for i := len(own) - 1; i > 0 && whole; i-- {
				switch above := &own[c.calls[i].parent]; m.Type {
				case "MINDOUBLE":
					*above = min(*above, own[i])
				case "MAXDOUBLE":
					*above = max(*above, own[i])
				default:
					*above += own[i]
				}
			}
		}
		values = append(values, own)
	}
	return values
}

func FuzzRead(f *testing.F) {
	s := twoRanks()
	f.Add(s.bytes())
	s.packed, s.order = true, binary.BigEndian
	f.Add(s.bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		sniff(data)
		c, err := newCube(inMemory(data))
		if err != nil {
			return
		}
		b := newBatches(c, batchValues)
		for i := range c.processes {
			if p, err := b.profile(i); err == nil {
				require.NoError(t, p.Validate())
			}
		}
	})
}
