//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// checkDamage spoils a file in each way, and expects its rank to be left out.
func (w *workspace) checkDamage(folder, file string, workersLeft int) {
	t, whole := w.t, w.read(file)
	for name, text := range map[string]string{"empty": "", "cut": whole[:10], "corrupt": strings.Repeat("\x07\xff", 50),
		"missing": ""} {
		w.write(file, text)
		if name == "missing" {
			require.NoError(t, os.Remove(w.path(file)))
		}
		report := w.report(folder)
		warnings := warningsByCode(report)
		assert.Equal(t, workersLeft, report.Workers, name)
		assert.Contains(t, warnings, "missing_ranks", name)
		if name != "missing" {
			assert.Contains(t, warnings["truncated"], file, name)
		}
		o := w.try(hpcimb, "merge", folder, "--strict", "-o", "db")
		assert.Equal(t, 1, o.status, name)
		assert.Contains(t, o.stderr, "--strict", name)
		assert.NoFileExists(t, w.path("db"))
	}
}

func TestDamagedFilesOfOtherFormatsAreLeftOut(t *testing.T) {
	for name, encode := range foreignFormats {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.plant(encode, "")
			w.checkDamage("in", "in/app-v2.0.prof", 11)
		})
	}
}

// launches returns a script that stands in for a launcher of three ranks, run some times over.
func (w *workspace) launches(times int) []string {
	w.write("spin.c", "#include <time.h>\nint main(void) { while (clock() < CLOCKS_PER_SEC / 10) {} }\n")
	w.run("cc", "spin.c", "-o", "spin")
	return []string{"sh", "-c",
		strings.Repeat("for r in 0 1 2; do PMI_RANK=$r PMI_SIZE=3 ./spin & done; wait; sleep 0.1; ", times)}
}

func TestDamagedSamplesAreLeftOut(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(1))
	w.run("gzip", filepath.Join(folder, "rank-0.samples"))
	w.run(hpcimb, "report", folder, "--strict")
	w.checkDamage(folder, filepath.Join(folder, "rank-2.samples"), 2)
}

func TestStrictAllowsOnlyTheRanksLeftOutOnPurpose(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(1), "--ranks", "0,2")
	w.run(hpcimb, "report", folder, "--strict")
	require.NoError(t, os.Remove(w.path(filepath.Join(folder, "rank-2.samples"))))
	assert.Equal(t, 1, w.try(hpcimb, "report", folder, "--strict").status)
}

func TestTwoLaunchesInOneRunAreDetected(t *testing.T) {
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(2))
	assert.Contains(t, warningsByCode(w.report(folder)), "mixed_runs")
}

// oldDatabase makes out/db, and a folder "big" whose database takes a while to write.
func (w *workspace) oldDatabase() string {
	require.NoError(w.t, os.Mkdir(w.path("out"), 0o777))
	require.NoError(w.t, os.Mkdir(w.path("big"), 0o777))
	w.run(hpcimb, "merge", w.write("small", "main;solve 1\n"), "-o", "out/db")
	for rank := range 4 {
		var text strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&text, "main;f%d;g%x %d\n", i%100, i*2654435761+rank, 1+i%97)
		}
		w.write(fmt.Sprintf("big/%d.folded", rank), text.String())
	}
	return w.read("out/db")
}

// isWriting reports whether a process has a file open in a folder.
func isWriting(pid int, folder string) bool {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); filepath.Dir(target) == folder && filepath.Base(target) != "db" {
			return true
		}
	}
	return false
}

func TestAnInterruptedMergeLeavesTheOldDatabase(t *testing.T) {
	w := newWorkspace(t)
	old := w.oldDatabase()
	w = w.with("TMPDIR=" + w.path("out"))
	out, err := filepath.EvalSymlinks(w.path("out"))
	require.NoError(t, err)
	probe, err := os.OpenFile(out, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	signals := []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}
	if err == nil { // elsewhere a kill cannot but leave a temporary file
		signals = append(signals, syscall.SIGKILL)
		require.NoError(t, probe.Close())
	}
	for _, signal := range signals {
		w.write("out/db", old)
		cmd := w.command(hpcimb, "merge", "big", "--threshold", "0", "-o", "out/db")
		wait := w.start(cmd)
		for deadline := time.Now().Add(patience); !isWriting(cmd.Process.Pid, out) && w.read("out/db") == old; {
			require.True(t, time.Now().Before(deadline), "the merge never wrote")
			time.Sleep(2 * time.Millisecond)
		}
		require.NoError(t, cmd.Process.Signal(signal))
		if o := wait(); w.read("out/db") == old {
			assert.NotZero(t, o.status, signal)
		} else { // the signal came too late
			assert.Equal(t, 4, w.report("out/db").Workers, signal)
		}
		assert.Equal(t, []string{"out/db"}, w.glob("out/*"), signal)
	}
}

func TestAFullDiskLeavesTheOldDatabase(t *testing.T) {
	w := newWorkspace(t)
	old := w.oldDatabase()
	o := w.with("TMPDIR="+w.path("out")).try("sh", "-c",
		`ulimit -f 8; exec "$0" merge big --threshold 0 -o out/db`, hpcimb)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "out/db")
	assert.Equal(t, old, w.read("out/db"))
	assert.Equal(t, []string{"out/db"}, w.glob("out/*"))
}
