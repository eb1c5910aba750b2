//go:build linux && amd64

package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	"github.com/hpcimb/hpcimb/sampler"
)

func warnsUnmeasured(report *blame.Report) bool {
	return warningsByCode(report.Warnings)["unmeasured"] != ""
}

// profileIn reads a measurement without ranks as it is, with the threads that a merge would leave out.
func (w *workspace) profileIn(folder string) *cct.Profile {
	w.t.Helper()
	measured, err := sampler.Open(w.path(folder))
	require.NoError(w.t, err)
	profile, err := measured.Ranks[0].Load()
	require.NoError(w.t, err)
	return profile
}

func (w *workspace) threadsIn(folder string) []cct.Thread { return w.profileIn(folder).Threads }

// secondsByMarker adds up the wall time of system calls and other frames that are no code.
func secondsByMarker(p *cct.Profile) map[string]float64 {
	seconds := map[string]float64{}
	for _, thread := range p.Threads {
		for i, id := range thread.Nodes {
			if node := p.Nodes[id]; id != 0 && node.Module == cct.Named {
				wall := thread.Costs[i*len(p.Metrics)+cct.Wall]
				seconds[strings.Trim(p.Frames[node.Address.Value].Name, "[]")] += time.Duration(wall).Seconds()
			}
		}
	}
	return seconds
}

func TestSmallThreadsFitUnderALimitOnMemory(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	w := newWorkspace(t)
	program := words(w.compile("gcc -pthread", "../hazards/limits/threads.c"), 500, 64)
	need := w.number(strings.TrimSpace(w.run(program...).stdout)) * 1024
	for _, limit := range []string{"as", "data"} {
		for _, times := range []float64{1.2, 3, 10} {
			// The limit is set inside the run, for the program alone. That leaves the file of a brief prlimit, at most.
			folder, _ := w.measure(words("prlimit", fmt.Sprintf("--%s=%.0f", limit, times*need), program))
			report := w.report(folder)
			lost := int(report.Quality.Lost["unmeasured_threads"])
			assert.InDelta(t, 501.5, len(w.threadsIn(folder))+lost, 0.5, "each thread is measured, or counted once")
			assert.Equal(t, times == 10, lost == 0, "%s, %v times the need: %d lost", limit, times, lost)
			assert.Equal(t, lost > 0, warnsUnmeasured(report))
		}
	}
}

func TestThousandsOfThreadsAreMeasured(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := words(w.compile("gcc -pthread", "../hazards/limits/threads.c"), 5000, 32)
	if alone := w.try(program...); alone.status != 0 {
		t.Skip("this system does not allow so many threads: " + alone.stdout)
	}
	folder, _ := w.measure(program)
	assert.Equal(t, 5001, len(w.threadsIn(folder)))
	assert.False(t, warnsUnmeasured(w.report(folder)))
}

func TestTimersLeaveRoomInTheQueueOfSignals(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit", "unshare")
	w := newWorkspace(t)
	// A user namespace has a queue of its own, which other tests do not fill.
	program := words("unshare", "-U", "prlimit", "--sigpending=40",
		w.compile("gcc -pthread", "../hazards/limits/threads.c"), 100, 64)
	if alone := w.try(program...); alone.status != 0 {
		t.Skip("cannot make a user namespace: " + alone.stderr)
	}
	folder, _ := w.measure(program)
	assert.True(t, warnsUnmeasured(w.report(folder)))
}

func TestObserverGivesUpTheLastPlaceForAProcess(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, kind := range []string{"thread", "process"} {
		program := words(w.compile("gcc -pthread", "../hazards/limits/last_place.c"), kind)
		if alone := w.try(program...); alone.status != 0 {
			t.Skip("cannot count processes afresh in a user namespace: " + alone.stdout)
		}
		folder, o := w.measure(program)
		assert.Equal(t, "OK\n", o.stdout, kind)
		manifest, err := measurement.ReadManifest(w.path(folder))
		require.NoError(t, err)
		removeMarks(t, manifest.Run)
	}
}

func TestAgentGivesWayToASeccompFilterThatWouldKill(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "../hazards/limits/seccomp.c")
	for filter, kills := range map[string]bool{"strict": true, "allow-few": true, "fail-most": true,
		"deny-few": false} {
		folder, o := w.measure([]string{program, filter})
		assert.Equal(t, "OK\n", o.stdout, filter)
		assert.Equal(t, kills, strings.Contains(o.stderr, "its seccomp filter forbids"), "%s: %s", filter, o.stderr)
		assert.Equal(t, kills, w.export(folder).under("confined").cpu() == 0, filter)
	}
}

func TestAProgramThatLogsItsMemoryIsMeasuredAsAnyOther(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{w.compile("gcc", "../hazards/limits/logs_memory.c")})
	rows := w.export(folder)
	assert.Greater(t, rows.under("nap").wall(), 0.5, "of a second or more asleep")
}

func TestBriefProcessesLeaveNoFiles(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure([]string{"sh", "-c", "for i in $(seq 600); do /bin/true; done"})
	threads := w.threadsIn(folder)
	require.NotEmpty(t, threads, "the shell is not brief")
	for _, thread := range threads { // a child that had to wait for a core is rightly among them
		assert.Greater(t, thread.End.Sub(thread.Start), 5*time.Millisecond)
	}
}

func TestCommandsOfAScriptAreObservedOnceTheyLast(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "../hazards/limits/logs_memory.c")
	folder, _ := w.measure([]string{"sh", "-c", `sh -c 'sleep 0.5; :' & "$0"; wait`, program})
	seconds := secondsByMarker(w.profileIn(folder))
	assert.Greater(t, seconds["clock_nanosleep"], 1.2, seconds)
	assert.Greater(t, seconds["wait4"], 1.2, seconds)

	// The inner shell reads for a second without an observer, and gets one as it waits for a child.
	folder, _ = w.measure([]string{"sh", "-c", `(sleep 1; echo) | sh -c 'read line; sleep 0.1; :'`})
	seconds = secondsByMarker(w.profileIn(folder))
	assert.Greater(t, seconds["blocked, not observed"]+seconds["read pipe"], 0.5, seconds)
}

func TestChildrenThatAreNotMeasuredAreToldOf(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	program := w.compile("gcc", "../hazards/limits/seccomp.c")
	const script = `for i in 1 2 3 4 5 6; do $0 "$1" deny-few; done`
	for prefix, lost := range map[string]bool{"env": false, "env -i": true} {
		folder, _ := w.measure([]string{"sh", "-c", script, prefix, program})
		assert.Equal(t, lost, warnsUnmeasured(w.report(folder)), prefix)
	}
}
