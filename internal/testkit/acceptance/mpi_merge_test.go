//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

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
	compiler := strings.Fields(r.compiler)[0]
	testenv.Need(t, compiler)
	path, err := buildCommand([]string{"CGO_ENABLED=1", "CC=" + compiler}, "-ldflags=-w", "-tags", "mpi")
	require.NoError(t, err)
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
	}, hangTimeout, 10*time.Millisecond)
	defer fifo.Close()
	pid, err := strconv.Atoi(strings.TrimSpace(w.read("pid")))
	require.NoError(w.t, err)
	require.NoError(w.t, syscall.Kill(pid, syscall.SIGTERM))
	w.checkFailedJob(wait(), "MPI rank 1: terminated")
}
