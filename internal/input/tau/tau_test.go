package tau

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// text writes a file from entries such as "a => b:3", of one call and 3 microseconds.
func text(metric string, entries ...string) string {
	s := fmt.Sprintf("%d templated_functions_MULTI_%s\n"+
		"# Name Calls Subrs Excl Incl ProfileCalls # <metadata></metadata>\n", len(entries), metric)
	for _, e := range entries {
		at, group := strings.LastIndexByte(e, ':'), "TAU_USER"
		if strings.Contains(e, "MPI_") {
			group = "TAU_CALLPATH | MPI"
		}
		s += fmt.Sprintf("\"%s \" 1 0 %s %[2]s 0 GROUP=\"%s\" \n", e[:at], e[at+1:], group)
	}
	return s + "0 aggregates\n1 userevents\n# eventname numevents max min mean sumsqr\n" +
		"\"Message size for reduce\" 2 8 8 8 128\n"
}

type result struct {
	profiles []*cct.Profile
	codes    []string
}

func openFolder(folder string) (r result, err error) {
	contents, err := open(readkit.Request{Paths: []string{folder}})
	if err != nil {
		return r, err
	}
	for _, source := range contents.Sources {
		p, err := source.Load()
		if err != nil {
			return r, err
		}
		r.profiles = append(r.profiles, p)
	}
	for _, w := range contents.Warnings {
		r.codes = append(r.codes, w.Code)
	}
	return r, nil
}

func write(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder
}

func read(t *testing.T, files map[string]string) result {
	folder := write(t, files)
	require.True(t, Format.IsFolder(folder))
	r, err := openFolder(folder)
	require.NoError(t, err)
	return r
}

// values lists a metric by worker, path and state, with times in microseconds.
func (r result) values(metric int) map[string]int64 {
	all := map[string]int64{}
	for _, p := range r.profiles {
		for _, t := range p.Threads {
			for i, node := range t.Nodes {
				path := ""
				for ; node != 0; node = p.Nodes[node].Parent {
					path = "/" + p.Frames[p.Nodes[node].Address.Value].Name + path
				}
				if t.States[i] != readkit.ByRules {
					path += " " + t.States[i].String()
				}
				value := t.Costs[i*len(p.Metrics)+metric]
				if p.Metrics[metric].Unit == cct.Nanoseconds {
					value /= microsecond
				}
				if value > 0 {
					all[fmt.Sprint(p.Rank, ".", t.Number, path)] += value
				}
			}
		}
	}
	return all
}

func TestFlatEntriesAreNotCountedBesideTheirPaths(t *testing.T) {
	r := read(t, map[string]string{"profile.2.0.0": text("TIME", "main:1", "f:5", "main => f:5", "MPI_Recv():9",
		"main => MPI_Recv():2", "main => f  => MPI_Recv():7", "[CALLSITE] MPI_Recv() [@] x:9")})
	assert.Equal(t, map[string]int64{"2.0/main": 1, "2.0/main/f": 5, "2.0/main/MPI_Recv waiting:message": 2,
		"2.0/main/f/MPI_Recv waiting:message": 7}, r.values(cct.Wall))
	assert.Equal(t, map[string]int64{"2.0": 16}, r.values(countersColumn))
	assert.Equal(t, []string{"no_order", "no_wait_states"}, r.codes)
	assert.Equal(t, cct.Exact, r.profiles[0].Period)
}

func TestAFlatProfileSaysSo(t *testing.T) {
	r := read(t, map[string]string{"profile.0.0.0": text("TIME", "main:1", "f:5")})
	assert.Equal(t, map[string]int64{"0.0/main": 1, "0.0/f": 5}, r.values(cct.Wall))
	assert.Contains(t, r.codes, "no_call_paths")
}

func TestCutPathsArePlacedAlikeOnAllRanks(t *testing.T) {
	common := []string{"main:1", "main => z:2", "z => a:3", "a => k:4", "k => leaf:5", "a => a:6"}
	r := read(t, map[string]string{"profile.0.0.0": text("TIME", common...)})
	assert.Equal(t, map[string]int64{"0.0/main": 1, "0.0/main/z": 2, "0.0/main/z/a": 3, "0.0/main/z/a/a": 6,
		"0.0/main/z/[calls omitted]/a/k": 4, "0.0/main/z/[calls omitted]/a/k/leaf": 5}, r.values(cct.Wall))

	r = read(t, map[string]string{"profile.0.0.0": text("TIME", common[:4]...)})
	assert.Contains(t, r.values(cct.Wall), "0.0/main/z/a/k")
	assert.NotContains(t, r.codes, "no_call_paths")

	r = read(t, map[string]string{"profile.0.0.0": text("TIME", common[:4]...),
		"profile.1.0.0": text("TIME", "main:1", "main => a:1", "a => k:7")})
	assert.Subset(t, r.values(cct.Wall),
		map[string]int64{"0.0/main/[calls omitted]/a/k": 4, "1.0/main/[calls omitted]/a/k": 7})
	assert.Contains(t, r.codes, "no_call_paths")
}

func TestSamplesDivideTheirTimer(t *testing.T) {
	r := read(t, map[string]string{"profile.0.0.0": text("TIME", "main:50", "[CONTEXT] main:0",
		"main => [CONTEXT] main:0", "[SAMPLE] f [{a.c} {3}]:20", "main => [CONTEXT] main => [SAMPLE] f [{a.c} {3}]:20",
		"main => [CONTEXT] main => [UNWIND] g => [SAMPLE] f [{a.c} {4}]:20")})
	assert.Equal(t, map[string]int64{"0.0/main": 10, "0.0/main/f": 40}, r.values(cct.Wall))
	assert.Equal(t, 20*time.Microsecond, r.profiles[0].Period)
}

func TestMetricsAndThreads(t *testing.T) {
	files := map[string]string{}
	for _, metric := range []string{"TIME", "CPU_TIME", "PAPI_TOT_INS"} {
		files["MULTI__"+metric+"/profile.0.0.0"] = text(metric, application+":9")
		files["MULTI__"+metric+"/profile.0.0.1"] = text(metric, application+":6",
			application+" => OpenMP_Implicit_Task:2", application+" => OpenMP_Sync_Region_Barrier_Implicit:1")
		files["MULTI__"+metric+"/profile.0.0.2"] = text(metric, application+":9")
	}
	r := read(t, files)
	for _, metric := range []int{cct.Wall, cct.CPU, countersColumn} {
		assert.Equal(t, map[string]int64{"0.0/.TAU application": 9, "0.-2/.TAU application": 9,
			"0.1/.TAU application waiting:team": 6, "0.1/.TAU application/OpenMP_Implicit_Task": 2,
			"0.1/.TAU application/OpenMP_Sync_Region_Barrier_Implicit waiting:team": 1}, r.values(metric))
	}
	delete(files, "MULTI__TIME/profile.0.0.1")
	_, err := openFolder(write(t, files))
	assert.ErrorContains(t, err, "profile.0.0.1 has no counterpart")
}

func TestOpenMPAndSHMEMTimers(t *testing.T) {
	const at = " [OpenMP location: file:/a (old)/barrier.c <10, 20>]"
	for want, timers := range map[cct.State][]string{
		cct.WaitTeam: {"for (barrier enter/exit)" + at, "paralleldo (barrier enter/exit)" + at, "barrier" + at,
			"single (barrier enter/exit) " + at, "barrier enter/exit [OpenMP]", "OpenMP_IMPLICIT_BARRIER: main"},
		cct.WaitLock: {"critical (critical enter/exit)" + at, "critical sum (critical enter/exit)" + at,
			"ordered (ordered enter/exit)" + at, "omp_set_lock [OpenMP]", "omp_set_nest_lock [OpenMP] [THROTTLED]",
			"OpenMP_Mutex_Waiting_Critical main", "void shmem_set_lock(long *) C"},
		cct.WaitThread: {"taskwait (taskwait begin/end)" + at, "OpenMP_Sync_Region_Taskgroup main"},
		cct.InRuntime: {"parallelfor (parallel fork/join)" + at, "flush (flush enter/exit)" + at,
			"atomic (atomic enter/exit)" + at, "task (task create begin/end)" + at, "single (single enter/exit)" + at,
			"omp_unset_lock [OpenMP]", "OpenMP_STEAL_TASK"},
		readkit.ByRules: {"for (loop body)" + at, "for enter/exit [OpenMP]", "critical (critical begin/end)" + at,
			"critical" + at, "parallel (parallel begin/end)" + at, "task (task begin/end)" + at,
			"workshare (workshare enter/exit)" + at, "OpenMP_Mutex_Acquired_Lock main", "OpenMP_Work_Loop my_barrier",
			"task create begin/create end [OpenMP]", // under which TAU also times the tasks themselves
			"barrier"},
		cct.WaitCollective: {"shmem_barrier_all()"},
		cct.Communicating:  {"shmem_putmem()"},
	} {
		for _, timer := range timers {
			assert.Equal(t, want, stateOf(timer, frameOf(timer).Name, "TAU_MESSAGE"), timer)
		}
	}
}

func TestFilesThatAnEarlierRunLeft(t *testing.T) {
	file := func(host string, pid int, start float64) string { // of a process that ran for 2 s
		return strings.Replace(text("TIME", "main:2000000"), "<metadata>", fmt.Sprintf("<metadata>"+
			"<name>Hostname</name><value>%s</value><name>pid</name><value>%d</value>"+
			"<name>Starting Timestamp</name><value>%.0f</value>", host, pid, (1.7e9+start)*1e6), 1)
	}
	for _, c := range []struct {
		name, content string
		mixed         bool
	}{
		{"profile.0.0.1", file("a", 7, 0), false},
		{"profile.0.0.1", file("a", 6, 0), true},
		{"profile.1.0.0", file("a", 8, 1.9), false},
		{"profile.1.0.0", file("a", 8, -2.1), true},
		{"profile.1.0.0", file("b", 7, -2.1), false}, // the clocks may differ
		{"profile.1.0.0", file("b", 7, -10), true},
		{"profile.1.0.0", text("TIME", "main:1"), false},
	} {
		r := read(t, map[string]string{"profile.0.0.0": file("a", 7, 0), c.name: c.content})
		assert.Equal(t, c.mixed, slices.Contains(r.codes, readkit.CodeMixedRuns), "%s: %s", c.name, c.content)
	}
}

func TestEditorsChangeNothing(t *testing.T) {
	clean := text("TIME", "main:1", "f:5")
	for _, content := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n")} {
		r := read(t, map[string]string{"profile.0.0.0": content})
		assert.Equal(t, map[string]int64{"0.0/main": 1, "0.0/f": 5}, r.values(cct.Wall))
	}
}

func TestExportedProfilesAreSamplesBelowTheRoot(t *testing.T) {
	exported := func(entries ...string) string {
		return strings.Replace(text("TIME", entries...), "<metadata>",
			"<metadata><name>TAU_CALLPATH_DEPTH</name><value>4098</value>"+
				"<name>hpcimb Period</name><value>2000000</value>", 1)
	}
	r := read(t, map[string]string{"profile.0.0.0": exported(application+":0", application+` => f(\x22=\x3e):7`),
		"profile.0.0.1": exported(application + ":3")})
	assert.Equal(t, map[string]int64{`0.0/f("=>)`: 7, "0.1": 3}, r.values(cct.Wall))
	assert.Equal(t, 2*time.Millisecond, r.profiles[0].Period)
	assert.Equal(t, []string{"no_order"}, r.codes)
}

func TestNames(t *testing.T) {
	for timer, want := range map[string]string{
		"int main(int, char **) C [{/a/m.c} {10,1}-{20,1}]": "main m.c:10",
		"void A::f(int) [{a.cc} {3,0}] [THROTTLED]":         "void A::f(int) a.cc:3",
		"Loop: SOLVE [{s.f90} {7,3}-{9,8}]":                 "loop at s.f90:7 s.f90:7",
		`say "1 2" GROUP="x"`:                               `say "1 2" GROUP="x" `,
		"operator<=> (A)":                                   "operator<=> (A) ",
	} {
		f, err := parse(strings.NewReader(text("TIME", "main => "+timer+":1")))
		require.NoError(t, err)
		frame := frameOf(f.entries[0].leaf())
		assert.Equal(t, want, frame.Name+" "+frame.Source.String())
	}
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	whole := text("TIME", "main:10", "f:5", "main => f:5")
	damaged := []string{text("TIME", "f:1", "main => f:5"), text("TIME", "f:NaN"), text("PAPI_TOT_INS", "f:1"),
		"2" + whole[1:], strings.Replace(text("TIME", application+":10"), "10 10", "10 90", 1), whole[:len(whole)-8]}
	for size := range strings.Index(whole, "aggregates") {
		damaged = append(damaged, whole[:size])
	}
	for _, content := range damaged {
		_, err := openFolder(write(t, map[string]string{"profile.0.0.0": content}))
		assert.ErrorContains(t, err, "profile.0.0.0", content)
	}
}

func TestRealProfiles(t *testing.T) {
	folder := testenv.Data(t, "tau-cpi-4")
	r, err := openFolder(folder)
	require.NoError(t, err)
	require.Len(t, r.profiles, 4)
	assert.NotContains(t, r.codes, readkit.CodeMixedRuns)
	assert.Subset(t, r.values(cct.Wall), map[string]int64{"0.0/.TAU application": 449,
		"0.0/.TAU application/MPI_Finalize waiting:collective": 4458,
		"0.0/.TAU application/MPI_Bcast waiting:collective":    218})
	assert.Equal(t, cct.Time(51781*microsecond), r.profiles[0].Threads[0].End)
}

func FuzzRead(f *testing.F) {
	f.Add(text("TIME", "main:1", "main => a [{a.c} {1,1}-{2,1}]:2", "a => b:3", "b => a:4", "b => MPI_Send():1"))
	f.Add(text("TIME", "main:50", "main => [CONTEXT] main => [SAMPLE] f [{a.c} {3}]:20"))
	f.Fuzz(func(t *testing.T, content string) {
		r, err := openFolder(write(t, map[string]string{"profile.0.0.0": content}))
		if err == nil {
			require.NoError(t, r.profiles[0].Validate())
		}
	})
}
