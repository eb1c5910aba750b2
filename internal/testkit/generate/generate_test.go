//go:build linux && amd64

package generate

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/sampler"
)

func newJob(t testing.TB, folder string, o Options) *Job {
	t.Helper()
	testenv.Need(t, "cc")
	job, err := New(t.Context(), folder, o)
	require.NoError(t, err)
	return job
}

func TestFilesAreSoundAndDependOnTheOptionsAlone(t *testing.T) {
	dir, o := t.TempDir(), Options{Ranks: 4, Length: 30 * time.Second, Contexts: leastContexts, Seed: 7}
	job := newJob(t, dir, o)
	assert.Equal(t, job.record(3).file.Flush(), newJob(t, dir, o).record(3).file.Flush())

	require.NoError(t, job.WriteMeasurement(t.Context(), filepath.Join(dir, "measurement")))
	measurement, err := sampler.Open(filepath.Join(dir, "measurement"))
	require.NoError(t, err)
	require.Len(t, measurement.Ranks, o.Ranks)
	loaded, err := measurement.Ranks[3].Load()
	require.NoError(t, err)
	assert.Empty(t, loaded.Warnings)

	require.NoError(t, job.WritePprof(t.Context(), dir))
	data, err := os.ReadFile(filepath.Join(dir, "rank-3.pb.gz"))
	require.NoError(t, err)
	parsed, err := profile.ParseData(data)
	require.NoError(t, err)
	var cpu int64
	for _, sample := range parsed.Sample {
		cpu += sample.Value[1]
		require.Equal(t, "main", sample.Location[len(sample.Location)-1].Line[0].Function.Name)
	}
	assert.InDelta(t, job.Truth.Elapsed, cpu, float64(startup))
}

func TestTwinsDifferByTheSaving(t *testing.T) {
	truth := func(cured float64) Truth {
		_, truth := plan(Options{Ranks: 100, Length: time.Minute, Cured: cured})
		return truth
	}
	uneven, half, balanced := truth(0), truth(0.5), truth(1)
	assert.Zero(t, balanced.Saving)
	assert.Equal(t, uneven.Saving, uneven.Elapsed-balanced.Elapsed)
	assert.Equal(t, uneven.Late, half.Late)
	assert.InEpsilon(t, uneven.Saving/2, half.Saving, 0.1)
}

func TestCheckRefusesWrongVerdicts(t *testing.T) {
	truth := Truth{Function: "f", Late: []int{3}, Saving: time.Second}
	report := func(function string, rank int) *blame.Report {
		return &blame.Report{Findings: []blame.Finding{{Kind: "imbalance", Path: []string{"main", function},
			WasteSeconds: 1, Heaviest: []blame.Load{{Rank: rank}}}}}
	}
	assert.NoError(t, truth.Check(report("f", 3)))
	assert.ErrorContains(t, truth.Check(report("h", 3)), "not imbalance in f")
	below, part := report("f", 3), report("f", 3)
	below.Findings[0].Path, part.Findings[0].WasteSeconds = []string{"f", "g"}, 0.6
	assert.ErrorContains(t, truth.Check(below), "not imbalance in f")
	assert.ErrorContains(t, truth.Check(part), "holds only 0.6 s")
	assert.ErrorContains(t, truth.Check(report("f", 2)), "late ranks are [3]")
	assert.ErrorContains(t, truth.Check(&blame.Report{}), "no finding")
	assert.ErrorContains(t, truth.Check(&blame.Report{Warnings: []cct.Warning{{Code: "truncated"}}}), "truncated")
}

func BenchmarkRank(b *testing.B) {
	job := newJob(b, b.TempDir(), Options{Ranks: 64})
	var r *recorder
	for b.Loop() {
		r = job.record(5)
	}
	b.ReportMetric(float64(len(r.nodes)), "nodes")
	b.ReportMetric(float64(len(r.file.Flush())), "bytes")
}
