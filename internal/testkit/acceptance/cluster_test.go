//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/generate"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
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

func TestADefaultBuildRefusesToBeOneOfSeveralRanks(t *testing.T) {
	t.Parallel()
	w := withJob(t)
	step := w.with("SLURM_PROCID=0", "SLURM_NTASKS=64", "SLURM_STEP_ID=0")
	o := step.try(hpcimb, "merge", "job")
	assert.Equal(t, 1, o.status)
	assert.Regexp(t, "-tags mpi.*--shard", o.stderr)
	assert.Empty(t, w.glob("*.hpcimb"))
	step.run(hpcimb, "merge", "job", "--no-mpi")
	step.run(hpcimb, "merge", "job", "--shard", "0/64")
	w.with("SLURM_PROCID=0", "SLURM_NTASKS=64", "SLURM_JOB_ID=7").run(hpcimb, "merge", "job")
}

// buildWithMPI recompiles only the few packages that use cgo, and those above them.
func buildWithMPI(t *testing.T, r parallelRuntime) string {
	t.Helper()
	compiler, path := strings.Fields(r.compiler)[0], filepath.Join(t.TempDir(), "hpcimb")
	testenv.Need(t, compiler)
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-tags", "mpi", "-o", path, "./cmd/hpcimb")
	build.Dir, build.Env = checkout, append(os.Environ(), "CGO_ENABLED=1", "CC="+compiler)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// onRank returns a wrapper that runs a shell command first on one rank.
func (w *workspace) onRank(rank int, command string) []string {
	return []string{"sh", "-c",
		fmt.Sprintf(`if [ "${OMPI_COMM_WORLD_RANK-$PMI_RANK}" = %d ]; then %s; fi; exec "$@"`, rank, command), "sh"}
}

func TestMergeOverMPI(t *testing.T) {
	t.Parallel()
	for r, other := range map[parallelRuntime]parallelRuntime{openMPI: mpich, mpich: openMPI} {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			binary := buildWithMPI(t, r)
			t.Run("the same database", func(t *testing.T) { sameOverMPI(withJob(t), r, binary) })
			t.Run("a failing rank", func(t *testing.T) { failOverMPI(withJob(t), r, binary) })
			t.Run("an interrupted rank", func(t *testing.T) { interruptOverMPI(withJob(t), r, binary) })
			t.Run("another launcher", func(t *testing.T) {
				w := withJob(t)
				o := w.try(words(w.launch(other, 2), binary, "merge", "job")...)
				assert.NotZero(t, o.status)
				assert.Empty(t, w.glob("*.hpcimb"))
			})
			t.Run("run is as without MPI", func(t *testing.T) {
				w := newWorkspace(t)
				w.run(words(w.launch(r, 2), binary, "run", "-o", "measured", "--", w.compile("gcc", "spin.c"), 0.1)...)
				assert.Len(t, w.glob("measured/rank-*"), 2)
				w.run("nohup", binary, "run", "--quiet", "--", "sh", "-c", "kill -HUP $$")
			})
		})
	}
}

func sameOverMPI(w *workspace, r parallelRuntime, binary string) {
	same := func(ranks int, flags ...string) {
		plain := w.run(words(hpcimb, "merge", "job", "-o", "db", flags)...)
		require.NoError(w.t, os.Rename(w.path("db"), w.path("plain")))
		var launcher []string
		if ranks > 0 {
			launcher = w.launch(r, ranks)
		}
		o := w.run(words(launcher, binary, "merge", "job", "-o", "db", flags)...)
		assert.Equal(w.t, strings.Count(plain.stderr, "hpcimb: "), strings.Count(o.stderr, "hpcimb: "),
			"only rank 0 prints: %s", o.stderr)
		w.sameFiles("plain", "db")
	}
	for _, ranks := range []int{0, 1, 2, 5} { // no launcher, and more ranks than inputs
		same(ranks)
	}
	same(3, w.damage()...)
}

func (w *workspace) checkFailedJob(o outcome, message string) {
	w.t.Helper()
	assert.Positive(w.t, o.status)
	assert.Regexp(w.t, message, o.stderr)
	assert.Equal(w.t, 1, strings.Count(o.stderr, "hpcimb: "), o.stderr)
	assert.Empty(w.t, w.glob("*.hpcimb*"))
}

func failOverMPI(w *workspace, r parallelRuntime, binary string) {
	try := func(wrapper []string, flags ...string) outcome {
		return w.try(words(w.launch(r, 3), wrapper, binary, "merge", "job", flags)...)
	}
	w.checkFailedJob(try(w.onRank(2, `set -- "$@" --debug-dir absent`)), "MPI rank 2: .*no such folder")
	w.checkFailedJob(try(nil, "-o", "/dev/full"), "no space left")
	require.NoError(w.t, os.Truncate(w.path(w.glob("job/*.samples")[1]), 0))
	w.checkFailedJob(try(nil, "--strict"), `MPI rank 1: .*rank-0*1\.`)
}

// interruptOverMPI holds a rank where it reads its rules, so that the signal comes mid-merge.
func interruptOverMPI(w *workspace, r parallelRuntime, binary string) {
	require.NoError(w.t, syscall.Mkfifo(w.path("rules"), 0o600))
	wait := w.start(w.command(words(w.launch(r, 3), w.onRank(1, `echo $$ >pid; set -- "$@" --rules rules`), binary,
		"merge", "job")...))
	var fifo *os.File
	require.Eventually(w.t, func() bool {
		fifo, _ = os.OpenFile(w.path("rules"), os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails until the rank reads
		return fifo != nil
	}, patience, 10*time.Millisecond)
	defer fifo.Close()
	pid, err := strconv.Atoi(strings.TrimSpace(w.read("pid")))
	require.NoError(w.t, err)
	require.NoError(w.t, syscall.Kill(pid, syscall.SIGTERM))
	w.checkFailedJob(wait(), "MPI rank 1: terminated")
}
