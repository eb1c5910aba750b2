//go:build linux && amd64

package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
		warnings := warningsByCode(report.Warnings)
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
	t.Parallel()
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
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(1))
	w.run("gzip", filepath.Join(folder, "rank-0.samples"))
	w.run(hpcimb, "report", folder, "--strict")
	w.checkDamage(folder, filepath.Join(folder, "rank-2.samples"), 2)
}

func TestStrictAllowsOnlyTheRanksLeftOutOnPurpose(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(1), "--ranks", "0,2")
	w.run(hpcimb, "report", folder, "--strict")
	require.NoError(t, os.Remove(w.path(filepath.Join(folder, "rank-2.samples"))))
	assert.Equal(t, 1, w.try(hpcimb, "report", folder, "--strict").status)
}

func TestTwoLaunchesInOneRunAreDetected(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(w.launches(2))
	assert.Contains(t, w.warnings(folder), "mixed_runs")
}
