//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/generate"
)

var smallJob struct {
	sync.Once
	*generate.Job
	err error
}

// withJob returns a workspace whose folder "job" holds a measurement of four ranks.
func withJob(t *testing.T) *workspace {
	t.Helper()
	w := newWorkspace(t)
	smallJob.Do(func() {
		smallJob.Job, smallJob.err = generate.New(t.Context(), filepath.Join(scratch, "small-job"),
			generate.Options{Ranks: 4, Length: 10 * time.Second, Contexts: 1000})
	})
	require.NoError(t, smallJob.err)
	require.NoError(t, smallJob.WriteMeasurement(t.Context(), w.path("job")))
	return w
}

func (w *workspace) sameFiles(want, got string) {
	w.t.Helper()
	assert.True(w.t, w.read(want) == w.read(got), "%s differs from %s", got, want)
}

// shards writes all shards of an input to the folder "parts".
func (w *workspace) shards(count int, input string, flags ...string) {
	w.t.Helper()
	require.NoError(w.t, os.RemoveAll(w.path("parts")))
	require.NoError(w.t, os.Mkdir(w.path("parts"), 0o755))
	for i := range count {
		w.run(words(hpcimb, "merge", "--shard", fmt.Sprintf("%d/%d", i, count), input, "-o",
			fmt.Sprint("parts/", i), flags)...)
	}
}

// damage leaves warnings to carry: files that are empty and cut, and a binary that is gone.
func (w *workspace) damage() (flags []string) {
	w.t.Helper()
	files := w.glob("job/*.samples")
	require.NoError(w.t, os.Truncate(w.path(files[1]), 0))
	require.NoError(w.t, os.Truncate(w.path(files[2]), int64(len(w.read(files[2]))-9)))
	return []string{"--path-map", filepath.Join(scratch, "small-job") + "=" + w.dir}
}

func TestShardsCombineIntoTheSameDatabase(t *testing.T) {
	t.Parallel()
	w := withJob(t)
	w.write("site.rules", "waiting:message name=main\n")
	same := func(count int, input string, flags ...string) {
		t.Helper()
		plain := w.run(words(hpcimb, "merge", input, "-o", "db", flags)...)
		require.NoError(t, os.Rename(w.path("db"), w.path("plain")))
		w.shards(count, input, flags...)
		assert.Equal(t, plain.stderr, w.run(hpcimb, "merge", "parts", "-o", "db").stderr)
		w.sameFiles("plain", "db")
	}
	same(1, "job")
	same(6, "job")
	assert.Equal(t, w.report("plain"), w.report("parts"))
	same(2, "job", "--no-traces", "--rules", "site.rules")
	require.NoError(t, smallJob.WritePprof(t.Context(), w.path("profiles")))
	same(3, "profiles")
	same(3, "job", w.damage()...)
	for _, code := range []string{"missing_ranks", "truncated", "missing_binary"} {
		assert.Contains(t, w.run(hpcimb, "report", "db", "--format", "json").stdout, `"`+code+`"`)
	}
}

func TestMistakesWithShardsAreNamed(t *testing.T) {
	t.Parallel()
	w := withJob(t)
	refused := func(status int, message string, args ...string) {
		t.Helper()
		o := w.try(words(hpcimb, "merge", args)...)
		assert.Equal(t, status, o.status)
		assert.Contains(t, o.stderr, message)
	}
	refused(2, "shards are numbered from 0", "--shard", "2/2", "job")
	w.run(hpcimb, "merge", "--shard", "1/2", "job")
	w.run(hpcimb, "merge", "--shard", "1/2", "job")
	const second = "job.1-of-2.hpcimb-part"
	require.Equal(t, []string{second}, w.glob("job.*"))
	refused(1, "no partial result for shard 0", "--strict", second)
	refused(1, "give each shard once", second, second)
	refused(1, "but job is not", second, "job")
	refused(1, "is a partial result already", "--shard", "0/2", second)
	refused(1, "without these --rules", "--rules", w.write("site.rules", "waiting name=main\n"), second)
	assert.Contains(t, w.run(hpcimb, "merge", second).stderr,
		"warning (missing_ranks): there is no partial result for shard 0")
	refused(1, "create its folder first", "--shard", "0/2", "job", "-o", "absent/0")
	refused(1, "is no partial result", "--shard", "0/2", "job", "-o", "job.hpcimb")
	w.run(hpcimb, "merge", "--shard", "0/2", "job", "--no-traces", "-o", "first")
	refused(1, "differ in --no-traces", "first", second)
}
