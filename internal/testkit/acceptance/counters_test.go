//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/counters"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// What the steps of counted.c do.
const stepReads, stepWrites, stepSpike, stepBurns = 2e6, 3e6, 64 << 20, 0.3

func (w *workspace) counted(steps string) []string {
	return words(w.compile("gcc -pthread", "counted.c"), strings.Fields(steps))
}

func (w *workspace) counters(input string, flags ...string) *counters.Summary {
	w.t.Helper()
	var s counters.Summary
	w.decode(&s, "report", input, "--view", "counters", flags)
	return &s
}

// total skips the test if this kernel lacks the counter.
func (w *workspace) total(s *counters.Summary, name string) float64 {
	w.t.Helper()
	if _, err := os.Stat("/proc/self/io"); err != nil && s.Counter(name) == nil {
		w.t.Skip("this kernel does not count I/O")
	}
	require.NotNil(w.t, s.Counter(name), "%s: %v", name, s.Absent)
	return *s.Counter(name).Total
}

func TestCountersHaveTheProgramsBytesAndNoOthers(t *testing.T) {
	t.Parallel()
	for steps, times := range map[string]float64{"sleep": 0, "io": 1, "io child io sleep": 2, "io exec io": 2,
		"thread io thread io sleep": 2, "io thread sleep leave": 1} {
		t.Run(steps, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			folder, _ := w.measure(w.counted(steps), "--counters=20ms", "--no-traces")
			s := w.counters(folder)
			loaded := 0.0
			if strings.Contains(steps, "leave") {
				loaded = 4096 // pthread_exit loads a library
			}
			assert.InDelta(t, times*stepReads, w.total(s, "read"), 0.5+loaded)
			assert.InDelta(t, times*stepWrites, w.total(s, "written"), 0.5)
			assert.Zero(t, w.total(s, "storage_written"))
			if steps == "sleep" {
				assert.Less(t, w.total(s, "voluntary_switches"), 10.0, "the observer has dozens")
			}
		})
	}
}

func TestCountersOfRanksInEveryForm(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	script := `if [ "$PMI_RANK" = 1 ]; then exec "$0" spike io burn; fi; exec "$0" burn`
	folder, _ := w.measure(words(w.launch(mpich, 2), "sh", "-c", script, w.counted("")), "--counters")
	w.run(hpcimb, "merge", folder, "-o", "run.hpcimb")
	s := w.counters("run.hpcimb")
	peak := s.Counter(counters.PeakResident)
	assert.InEpsilon(t, stepSpike, peak.Max, 0.2)
	assert.Equal(t, "rank 1", peak.Heaviest.String())
	assert.Greater(t, w.total(s, "cpu"), 2*stepBurns*0.9)
	assert.Len(t, s.Counter("load").Owners, 1)
	assert.Less(t, w.counters("run.hpcimb", "--workers", "0").Counter(counters.PeakResident).Max, stepSpike/4.0)
	assert.Less(t, w.total(w.counters("run.hpcimb", "--to", "0.1"), "cpu"), stepBurns)
	for format, want := range map[string]string{"text": "peaked at", "markdown": "| resident memory",
		"csv": "\nrank,written,bytes/s,1,"} {
		assert.Contains(t, w.run(hpcimb, "report", "run.hpcimb", "--view", "counters", "--format", format).stdout, want)
	}
	w.run(hpcimb, "plot", "run.hpcimb", "--kind", "counters", "--metric", "all", "-o", "all.svg")
	assert.Contains(t, w.read("all.svg"), "major page faults")
	assert.Contains(t, w.read("all.svg"), "activities, by rank")
}

func TestCountersSayWhereThreadsRan(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(w.counted("pin thread burn burn"), "--counters")
	s := w.counters(folder)
	require.Len(t, s.Shared, 1)
	assert.Len(t, s.Shared[0].Workers, 2)
	if runtime.NumCPU() < 2 {
		return
	}
	for cpu := range 1024 { // each is a node of its own
		require.NoError(t, os.MkdirAll(w.path(fmt.Sprintf("sys/devices/system/cpu/cpu%d/node%[1]d", cpu)), 0o777))
	}
	folder, _ = w.with("HPCIMB_SYSFS="+w.path("sys")).measure(w.counted("hop"), "--counters=10ms")
	p := w.counters(folder).Placements[0]
	assert.True(t, p.CrossedNodes)
	assert.Equal(t, p.CPUs, p.Nodes)
	if p.Migrations != nil {
		assert.Greater(t, *p.Migrations, 5)
	}
}

func TestCountersOfEnergyOnAMadeUpMachine(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	script := ""
	meter := func(file, before, after string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(w.path(file)), 0o777))
		w.write(file, before+"\n")
		script += fmt.Sprintf("echo %s 1<>%s; ", after, file) // in place, so that it is never seen empty
	}
	for zone, z := range map[string][3]string{
		":0": {"package-0", "90000000", "20000000"}, ":0:0": {"core", "10000000", "17000000"},
		":0:1": {"dram", "10000000", "13000000"},
		":1":   {"psys", "10000000", "99000000"}, ":2": {"package-1", "10000000", "15000000"},
		"-mmio:0": {"package-0", "10000000", "40000000"},
	} {
		folder := "sys/class/powercap/intel-rapl" + zone
		meter(folder+"/energy_uj", z[1], z[2])
		w.write(folder+"/name", z[0]+"\n")
		w.write(folder+"/max_energy_range_uj", "100000000\n")
	}
	meter("sys/cray/pm_counters/energy", "500 J 1000 us", "560 J 2000 us")
	folder, _ := w.with("HPCIMB_SYSFS="+w.path("sys")).
		measure([]string{"sh", "-c", "sleep 0.1; " + script + "sleep 0.1"}, "--counters")
	s := w.counters(folder)
	for name, joules := range map[string]float64{"package_power": 30 + 5, "dram_power": 3, "node_power": 60} {
		assert.InDelta(t, joules, w.total(s, name), 1e-3, name)
	}

	folder, _ = w.with("HPCIMB_SYSFS="+w.path("nothing")).measure(w.counted("io"), "--counters")
	assert.Nil(t, w.counters(folder).Counter("package_power"))
	text := w.run(hpcimb, "report", folder, "--view", "counters").stdout
	assert.Contains(t, text, "Absent: power of CPU packages (/sys/class/powercap has no RAPL package zone)")
	assert.Contains(t, text, "Absent: NUMA nodes")
}

func TestCountersOfAWindowAKilledAndAStaticProgram(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	testenv.Need(t, "objcopy")
	w.run(hpcimb, "link", "--", "gcc", "-static", "-pthread", "-O2", source("counted.c"), "-o", "static")
	w.try(words(hpcimb, "run", "--quiet", "--counters", "-o", "killed", "--", "./static",
		strings.Fields("io sleep sleep sleep sleep sleep sleep kill"))...)
	assert.InDelta(t, stepWrites, w.total(w.counters("killed"), "written"), 0.5)

	folder, _ := w.measure(w.counted("io"+strings.Repeat(" sleep", 10)+" spike io"), "--counters", "--delay", "1s",
		"--duration", "1s")
	s := w.counters(folder)
	assert.Zero(t, w.total(s, "written"))
	assert.Less(t, s.Counter(counters.PeakResident).Max, stepSpike/4.0)
}

func TestCountersRefusals(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	folder, _ := w.measure(w.counted("sleep"))
	for want, args := range map[string][]string{
		"record them with `hpcimb run --counters": {"report", folder, "--view", "counters"},
		"this result has no counters":             {"plot", folder, "--kind", "counters"},
		"as in --counters=50ms":                   {"run", "--counters", "50ms", "--", "true"},
		"from 10ms to 1h":                         {"run", "--counters=1ms", "--", "true"},
		"does not work with Go programs":          {"run", "--counters", "--", hpcimb, "--help"},
	} {
		o := w.try(words(hpcimb, args)...)
		assert.NotZero(t, o.status, want)
		assert.Contains(t, o.stderr, want)
	}
}
