//go:build linux && amd64

package acceptance

import (
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/sampler"
)

func withBothMPIs(t *testing.T, test func(t *testing.T, w *workspace, r parallelRuntime)) {
	for _, r := range mpiRuntimes {
		t.Run(r.name, func(t *testing.T) { test(t, newWorkspace(t), r) })
	}
}

func (w *workspace) scenes(r parallelRuntime) []string {
	return words(w.launch(r, 3), w.compile(r.compiler, "mpi/scenes.c", "-fno-optimize-sibling-calls"))
}

func (w *workspace) pattern(r parallelRuntime, name string) []string {
	return words(w.launch(r, 2), w.compile(r.compiler, "mpi/patterns.c", includeHeader(), "-pthread"), name)
}

func TestEveryKindOfMPICallIsRecordedAndUnchanged(t *testing.T) {
	want, err := os.ReadFile(source("mpi/scenes.txt"))
	require.NoError(t, err)
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		folder, o := w.measure(w.scenes(r))
		assert.Equal(t, w.run(w.scenes(r)...).stdout, o.stdout)
		ranks := w.recordedRanks(folder)
		require.Len(t, ranks, 3)

		// The two MPIs differ in the size that they report of a truncated message.
		truncated := &ranks[0].under("errors")[2].Operations[0]
		truncated.Bytes = 8
		assert.Equal(t, string(want), ranks[0].listing())
		w.checkPartners(ranks)

		for number, rank := range ranks {
			require.Len(t, rank.threads, 1)
			thread := rank.threads[0]
			assert.True(t, thread.Ended)
			assert.Zero(t, thread.NotUnderstood)
			world := waits.Communicator{ID: 1, Name: "MPI_COMM_WORLD", Size: 3, Rank: number}
			assert.Contains(t, thread.Communicators, world)
			require.Len(t, thread.Windows, 1)
			assert.Zero(t, thread.Windows[0].From)
			assert.Zero(t, thread.Windows[0].To)
			for _, c := range rank.calls() {
				path := rank.paths[c.Site]
				assert.Equal(t, c.Function.String(), strings.TrimPrefix(path[len(path)-1], "P"))
			}
		}
	})
}

func TestMPIAnswersMishapsAsWithoutTheAgent(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		command := words(w.launch(r, 2), w.compile(r.compiler, "mpi/mishaps.c"))
		folder, o := w.measure(command)
		assert.Equal(t, w.run(command...).stdout, o.stdout)
		calls := w.recordedRanks(folder)[0].calls()
		assert.True(t, calls[len(calls)-1].Function.Finalises(), "the recording goes on after a jump out of a call")
	})
}

func TestTheAgentAsksLittleOfAHugeJob(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	library := w.compile("gcc -shared -fPIC -DLIBRARY", "mpi/huge.c")
	folder, o := w.measure([]string{w.compile("gcc", "mpi/huge.c", library)})
	translations, err := strconv.Atoi(strings.TrimSpace(o.stdout))
	require.NoError(t, err)
	assert.Less(t, translations, 300)
	calls := w.recordedRanks(folder)[0].calls()
	require.Len(t, calls, 1002)
	assert.Equal(t, 100_000, calls[1].Operations[0].Members)
	assert.Equal(t, 99_999, calls[1001].Operations[0].Peer)
}

func TestCallsOfMPI4AreRecorded(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(append(w.scenes(mpich), "newer"))
	ranks := w.recordedRanks(folder)
	assert.Equal(t, `  Init collective world of 3 #0
newer
  Sendrecv send world rank 1 tag 1 #0 8 B; receive world rank 2 tag 1 #0 8 B
  Alltoallv collective world of 3 #1 12 B
  Barrier_init collective world of 3 #2
  Start start all-to-all world of 3 #0
  Wait finish all-to-all world of 3 #0
  Start start all-to-all world of 3 #1
  Wait finish all-to-all world of 3 #1
  Request_free
  Start
  Wait unknown -
  Request_free
  Finalize collective world of 3 #3
`, ranks[0].listing())
	assert.Equal(t, waits.NotUnderstood{Requests: 1}, ranks[0].threads[0].NotUnderstood)
	w.checkPartners(ranks)
}

// checkRing expects the calls of ring.c or bindings.F90.
func (w *workspace) checkRing(command []string) outcome {
	w.t.Helper()
	folder, o := w.measure(command)
	assert.Contains(w.t, strings.Fields(o.stdout), "3")
	ranks := w.recordedRanks(folder)
	require.Len(w.t, ranks, 2)
	calls := slices.DeleteFunc(strings.Split(ranks[0].listing(), "\n"), func(s string) bool {
		return !strings.HasPrefix(s, " ")
	})
	assert.Equal(w.t, []string{
		"  Init collective world of 2 #0",
		"  Comm_dup collective world of 2 #1",
		"  Irecv start receive A",
		"  Isend start send A rank 1 tag 5 #0 12 B",
		"  Waitall finish receive A rank 1 tag 5 #0 12 B; finish send A rank 1 tag 5 #0 12 B",
		"  Allreduce all-to-all world of 2 #2 8 B",
		"  Finalize collective world of 2 #3",
	}, calls)
	assert.Equal(w.t, 2, w.checkPartners(ranks))
	return o
}

func TestMPICallsFromFortranAreRecorded(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, _ *workspace, r parallelRuntime) {
		for _, flags := range []string{"-fallow-argument-mismatch -w", "-DMODULE=mpi", "-DMODULE=mpi_f08 -DF08"} {
			w := newWorkspace(t)
			w.checkRing(words(w.launch(r, 2), w.compile("mpif90."+r.name+" "+flags, "mpi/bindings.F90")))
		}
	})
}

func TestMPICallsAreRecordedBesideATool(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		for _, flags := range []string{"", "-DBY_DLSYM"} {
			tool := w.compile(r.compiler+" -shared -fPIC "+flags, "mpi/tool.c")
			o := w.checkRing(words(w.launch(r, 2), w.compile(r.compiler, "mpi/ring.c", tool)))
			assert.Equal(t, 2, strings.Count(o.stderr, "the tool saw MPI_Allreduce"))
		}
	})
}

func TestNoMPICallsAreRecordedIfAToolMayHideSome(t *testing.T) {
	w := newWorkspace(t)
	tool := w.compile("mpicc.openmpi -shared -fPIC -DBY_DLSYM", "mpi/tool.c")
	program := w.compile("mpif90.openmpi -DMODULE=mpi", "mpi/bindings.F90", tool)
	folder, _ := w.measure(words(w.launch(openMPI, 2), program))
	thread := w.recordedRanks(folder)[0].threads[0]
	assert.Empty(t, thread.Windows)
	assert.Equal(t, waits.NotUnderstood{Calls: 7}, thread.NotUnderstood)
}

func TestMPICallsOfAPlugInAreRecorded(t *testing.T) {
	withBothMPIs(t, func(_ *testing.T, w *workspace, r parallelRuntime) {
		plugIn := w.compile(r.compiler+" -shared -fPIC", "mpi/ring.c")
		w.checkRing(words(w.launch(r, 2), w.compile("gcc", "host.c"), plugIn, "main"))
	})
}

func TestMPICallsOfAStaticProgramAreRecorded(t *testing.T) {
	w := newWorkspace(t)
	testenv.Need(t, "mpicc.mpich", "objcopy")
	w.library("libmpich.a")
	w.library("libucp.a")
	w.run(words(hpcimb, "link", "--", "mpicc.mpich", "-static", "-O2", source("mpi/ring.c"), source("mpi/no_udev.c"),
		strings.Fields("-o ring -lmpich -Wl,--whole-archive -lucp -luct -lucs -lucm -Wl,--no-whole-archive -lhwloc "+
			"-lnuma -lm -Wl,--allow-multiple-definition"))...)
	w.checkRing(words(w.launch(mpich, 2), "./ring"))
}

func TestAnUnknownMPIIsPassedThroughAndCounted(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	stubs := w.compile("gcc -shared -fPIC -DLIBRARY", "mpi/serial.c")
	for _, beside := range [][]string{nil, {"-Wl,--no-as-needed", w.library("libmpich.so")}} {
		folder, _ := w.measure([]string{w.compile("gcc", "mpi/serial.c", words(stubs, beside)...)})
		ranks := w.recordedRanks(folder)
		require.Len(t, ranks, 1)
		assert.Equal(t, []waits.Thread{{NotUnderstood: waits.NotUnderstood{Calls: 2}, Ended: true}}, ranks[0].threads)
	}
}

func TestNoMPICallsAreRecordedWithoutTraces(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(openMPI, "paused"), "--no-traces")
	assert.Empty(t, w.recordedRanks(folder))
}

func TestReceivesAreNumberedAsMPIMatchesThem(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		folder, _ := w.measure(w.pattern(r, "shuffle"))
		assert.Greater(t, w.checkPartners(w.recordedRanks(folder)), 300)
	})
}

func TestWaitallIsGivenStatusesOnlyToIdentifyMessages(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(openMPI, "statusless"))
	assert.Equal(t, []string{
		"Waitall finish receive world rank 0 #0 100 B",
		"Waitall finish receive world rank 0 #1 3 B",
		"Waitall finish receive world rank 0 #2 3 B",
	}, regexp.MustCompile(`Waitall.*`).FindAllString(w.recordedRanks(folder)[0].listing(), -1))
}

func TestMPICallsWithoutDataPromiseNoWait(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		folder, _ := w.measure(w.pattern(r, "nothing"))
		assert.Equal(t, `  Init_thread collective world of 2 #0
nothing
  Bcast collective world of 2 rank 1 #1
  Scatter collective world of 2 rank 1 #2
  Mrecv
  Finalize collective world of 2 #3
`, w.recordedRanks(folder)[0].listing())
	})
}

func TestCancellationsBeforeVeryManyReceivesAreNotFollowed(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(openMPI, "cancellations"))
	assert.Equal(t, waits.NotUnderstood{Requests: 3000 - 1024}, w.recordedRanks(folder)[0].threads[0].NotUnderstood)
}

func TestMPICallsOfSeveralThreadsAreRecorded(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		folder, _ := w.measure(w.pattern(r, "threads"))
		ranks := w.recordedRanks(folder)
		assert.Len(t, ranks[0].threads, 4)
		assert.Equal(t, 2*3*41, w.checkPartners(ranks))
	})
}

func TestAFloodOfMPICallsIsRecordedInWindows(t *testing.T) {
	w := newWorkspace(t)
	start := time.Now()
	folder, o := w.measure(w.pattern(openMPI, "flood"))
	elapsed := time.Since(start).Seconds()
	ranks := w.recordedRanks(folder)
	const period = 1 << 30 // ns
	for _, rank := range ranks {
		assert.Less(t, float64(rank.bytes), 310_000+16_000*math.Sqrt(elapsed))
		windows := rank.threads[0].Windows
		require.Greater(t, len(windows), 2)
		assert.Greater(t, len(windows[0].Calls), 20_000)
		last := windows[len(windows)-1]
		assert.True(t, last.Calls[len(last.Calls)-1].Function.Finalises())
		assert.Zero(t, last.To)
		onTheGrid := func(window waits.Window) bool { return (window.From+period/100)%period < period/50 }
		assert.True(t, slices.ContainsFunc(windows[1:], onTheGrid))

		// No call is missing within a window, and those between windows are counted.
		for _, window := range windows {
			messages := slices.DeleteFunc(window.Calls, func(c waits.Call) bool { return len(c.Operations) != 2 })
			for i, c := range messages {
				number := messages[0].Operations[0].Number + uint64(i)
				for _, o := range c.Operations {
					require.True(t, o.Number == number && o.Bytes == int64(number%100), "%+v", o)
				}
				require.True(t, c.Entry >= window.From && (c.Entry < window.To || window.To == 0))
			}
		}
	}
	var calls int64
	for _, total := range ranks[0].threads[0].Totals {
		if total.Function == waits.FunctionNamed("MPI_Sendrecv") {
			calls += total.Calls
		}
	}
	assert.Equal(t, strings.TrimSpace(o.stdout), strconv.FormatInt(calls, 10))
}

func TestACallTooLargeToRecordEndsItsWindow(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(openMPI, "many"))
	rank := w.recordedRanks(folder)[0]
	windows := rank.threads[0].Windows
	require.Len(t, windows, 2)
	require.Len(t, windows[0].Calls, 1+6000+1+20000)
	assert.Len(t, windows[0].Calls[6001].Operations, 6000)
	assert.Greater(t, windows[1].From, windows[0].To)
}

func TestMPICallsHaveTheirWholeContext(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(mpich, "contexts"))
	rank := w.recordedRanks(folder)[0]
	calls := rank.under("inner")
	require.Len(t, calls, 8)
	for i, c := range calls {
		assert.Contains(t, rank.paths[c.Site], []string{"one_way", "other_way"}[i%2])
		assert.Contains(t, rank.paths[c.Site], []string{"sooner", "later"}[i/2%2])
	}
}

func TestAPauseEndsAWindowOfMPICalls(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(mpich, "paused"))
	rank := w.recordedRanks(folder)[0]
	assert.Len(t, rank.threads[0].Windows, 2)
	assert.Equal(t, `  Init_thread collective world of 2 #0
paused
  Sendrecv send world rank 0 #0; receive world rank 0 #0
  Sendrecv send world rank 0 #2 2 B; receive world rank 0 #2 2 B
  Finalize collective world of 2 #1
`, rank.listing())
}

func TestMPICallsBeforeAnAbortAreKept(t *testing.T) {
	withBothMPIs(t, func(t *testing.T, w *workspace, r parallelRuntime) {
		assert.NotZero(t, w.try(words(hpcimb, "run", "-q", "-o", "aborted", "--", w.pattern(r, "aborting"))...).status)
		rank := w.recordedRanks("aborted")[0]
		assert.Len(t, rank.under("aborting"), 1)
		assert.False(t, rank.threads[0].Ended)
	})
}

func TestMPICallsOfARankThatHangsReachItsFile(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command(words(hpcimb, "run", "-q", "-o", "hung", "--", w.pattern(mpich, "hanging"))...)
	wait := w.start(cmd)
	defer wait()
	defer func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }()
	assert.Eventually(t, func() bool {
		measured, err := sampler.Open(w.path("hung"))
		if err != nil {
			return false
		}
		profile, err := measured.Ranks[0].Load()
		return err == nil && slices.ContainsFunc(profile.Threads, func(thread cct.Thread) bool {
			return slices.ContainsFunc(thread.Journals, func(j cct.Journal) bool {
				calls, _ := waits.Decode(j)
				return len(calls.Windows) == 1 && len(calls.Windows[0].Calls) == 2 && calls.Windows[0].To != 0
			})
		})
	}, time.Minute, 100*time.Millisecond)
}

func TestASeriesOfPollsIsOneWait(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.pattern(openMPI, "polling"))
	rank, rows := w.recordedRanks(folder)[0], w.export(folder)
	// ownTime returns that of the calls in a function, and that of the work between them.
	ownTime := func(function string) (within, between time.Duration) {
		for all := rank.calls(); len(all) > 1; all = all[1:] {
			if c := all[1]; slices.Contains(rank.paths[c.Site], function) {
				within += c.Exit.Sub(c.Entry) - c.NoCore
				between += c.Entry.Sub(all[0].Exit) - c.NoCoreBefore
			}
		}
		return within, between
	}
	for _, way := range []string{"with_naps", "with_nothing"} {
		within, between := ownTime(way)
		assert.Greater(t, within, 10*between, way)
		assert.Less(t, len(rank.under(way)), 10, way)
		assert.Greater(t, rows.under(way).doing("waiting").wall(), 0.75*rows.under(way).wall(), way)
	}
	within, between := ownTime("with_work")
	assert.Greater(t, between, 3*within)
	assert.Greater(t, rows.under("with_work").doing("work").cpu(), 0.6*rows.under("with_work").cpu())
}

func TestTimeWithoutACoreIsToldFromAThreadsOwn(t *testing.T) {
	w := newWorkspace(t)
	testenv.Need(t, "taskset")
	cpus := w.run("sh", "-c", `taskset -cp $$ | sed 's/.*: //; s/[-,].*//'`).stdout
	folder, _ := w.measure(words("taskset", "-c", strings.TrimSpace(cpus), w.pattern(mpich, "pieces")))
	for _, rank := range w.recordedRanks(folder) {
		calls := rank.under("pieces")
		require.Len(t, calls, 42)
		own := func(first, end int) (sum time.Duration) {
			for i := first; i < end; i++ {
				sum += calls[i].Entry.Sub(calls[i-1].Exit) - calls[i].NoCoreBefore
			}
			return sum
		}
		assert.InEpsilon(t, 0.2, own(1, 21).Seconds(), 0.15, "computing on a shared core")
		assert.Greater(t, own(21, 41).Seconds(), 0.15, "sleeping")
		assert.Greater(t, calls[41].NoCoreBefore.Seconds(), 0.8, "stopped")
	}
}
