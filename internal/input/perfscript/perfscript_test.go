package perfscript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

const solve = "\t    154a solve+0x3a (/a/app)\n\t    1225 main+0x125 (/a/app)\n\n"

// samples prints n samples, 1 ms apart, with a header that has a %f for the time.
func samples(header, stack string, n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(fmt.Sprintf(header, 5+float64(i)/1000) + "\n" + stack)
	}
	return text.String()
}

func openTexts(t testing.TB, texts ...string) (profiles []*cct.Profile, warnings []cct.Warning, err error) {
	var r readkit.Request
	dir := t.TempDir()
	for i, text := range texts {
		r.Paths = append(r.Paths, filepath.Join(dir, fmt.Sprintf("perf.%d.txt", i)))
		require.NoError(t, os.WriteFile(r.Paths[i], []byte(text), 0o644))
	}
	contents, err := open(r)
	if err != nil {
		return nil, nil, err
	}
	for _, source := range contents.Sources {
		p, err := source.Load()
		if err != nil {
			return nil, nil, err
		}
		require.NoError(t, p.Validate())
		profiles = append(profiles, p)
	}
	return profiles, contents.Warnings, nil
}

// folded sums a metric by stack.
func folded(p *cct.Profile, metric int) map[string]int64 {
	sums := map[string]int64{}
	for _, t := range p.Threads {
		for i, id := range t.Nodes {
			var stack string
			for ; id != 0; id = p.Nodes[id].Parent {
				stack = ";" + p.Frames[p.Nodes[id].Address.Value].Name + stack
			}
			if cost := t.Costs[i*len(p.Metrics)+metric]; cost > 0 {
				sums[stack[1:]] += cost
			}
		}
	}
	return sums
}

func TestColumnsChangeNothing(t *testing.T) {
	for _, header := range []string{
		"app 71 %f:    1000000 cpu-clock:ppp: ",
		"   my app 2 70/71 [003] %.9f:    1000000   task-clock: ",
		"a (b): 1.5: 71 U %f: 1000000 cpu-clock:u:",
		"app 71 %f: 2900000 cycles:P: ",
		"app 71 %f: 2900000 cpu_core/cycles/: ",
		"app 71 %f: cycles: ",
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll(samples(header, solve, 10), "\n", ending)
			require.True(t, sniff([]byte(text)), header)
			profiles, _, err := openTexts(t, strings.TrimSpace(text))
			require.NoError(t, err, header)
			assert.Equal(t, map[string]int64{"main;solve": 10e6}, folded(profiles[0], cct.Wall), header)
		}
	}
}

func TestFrames(t *testing.T) {
	for stack, want := range map[string]string{
		"\t 1 ns::f<void (*)(int), a b>::operator()+0x1 (/a b/app (deleted))\n" +
			"\t 2 g(int) const (/a/app)\n": "g(int) const;ns::f<void (*)(int), a b>::operator()",
		"\t 1 dot+0x1 (inlined)\n" +
			"\t 1 solve+0x1 (/a/app)\n": "solve;dot",
		"\t 1 dot+0x1\n  a.h:3 (inlined)\n\t 1 solve+0x1 (/a/app)\n  a.c:9\n" +
			"\t 2 _start+0x2 (/a/app)\n  ??:0\n": "_start;solve;dot;a.h:3",
		"\t 1 [unknown] (/l/x.so)\n\t 2 [unknown] (/l/x.so)\n" +
			"\t 3 [unknown] ([unknown])\n": "[partial stack];[x.so]",
		"\tffffffff81 do_futex+0x1 ([kernel.kallsyms])\n" +
			"\t 2 sem_wait@@GLIBC_2.34+0x1 (/l/libc.so.6)\n": "sem_wait;do_futex;[futex]",
	} {
		profiles, _, err := openTexts(t, samples("app 71 %f: 1000000 cpu-clock:", stack+"\n", 2))
		require.NoError(t, err, stack)
		assert.Equal(t, map[string]int64{want: 2}, folded(profiles[0], cct.Samples))
	}
}

func TestGapsAndOtherEvents(t *testing.T) {
	profiles, _, err := openTexts(t, "app 7 5.000: 1000000 cpu-clock:\n"+solve+"app 7 5.0005: 30 page-faults:\n"+solve+
		"app 7 5.001: PERF_RECORD_SWITCH OUT preempt\napp 7 5.004: PERF_RECORD_SWITCH IN\napp 7 5.011: "+
		"1000000 cpu-clock:\n"+solve)
	require.NoError(t, err)
	assert.Equal(t, map[string]int64{"main;solve": 2e6, offCPU: 7e6, preempted: 3e6}, folded(profiles[0], cct.Wall))
	assert.Equal(t, map[string]int64{"main;solve": 30}, folded(profiles[0], cct.Samples+1))
}

func TestProcessesOfMPIAreRanksAndOthersAreLeftOut(t *testing.T) {
	barrier := "\t 1 PMPI_Barrier+0x1 (/l/libmpi.so.40)\n\t 2 main+0x1 (/a/app)\n\n"
	profiles, warnings, err := openTexts(t, samples("app 71 [0] %f: 1000000 cpu-clock:", solve, 10)+
		samples("app 72 [1] %f: 1000000 cpu-clock:", barrier, 10)+
		samples("swapper 0 [2] %f: 1000000 cpu-clock:", solve, 90)+
		samples("vi 9 [3] %f: 1000000 cpu-clock:", "\t 1 main+0x1 (/bin/vi)\n\n", 5))
	require.NoError(t, err)
	require.Len(t, profiles, 2)
	assert.Equal(t, map[string]int64{"main;MPI_Barrier": 10}, folded(profiles[1], cct.Samples))
	assert.Equal(t, []string{codeOtherProcesses, codeAssumedRanks}, []string{warnings[0].Code, warnings[1].Code})
}

// wholeHost prints 100 ticks at 100 Hz of a processor for each thread, with a header that has a %f for the time.
func wholeHost(headers ...string) string {
	var text strings.Builder
	for tick := range 100 {
		for cpu, header := range headers {
			text.WriteString(fmt.Sprintf(header, 5+float64(tick)/100+float64(cpu)*4e-5) + "\n")
			text.WriteString(strings.ReplaceAll(solve, "app", strings.Fields(header)[0]))
		}
	}
	return text.String()
}

func TestOnlyTheProgramSetsTheRateOfAWholeHost(t *testing.T) {
	const app = "app 70/70 [0] %f: 30000000 cycles:"
	for _, other := range []string{"swapper 0/0 [1] %f: 30000000 cycles:", ":-1 -1/-1 [1] %f: 30000000 cycles:",
		"perf 9/9 [1] %f: 1 cycles:"} {
		profiles, _, err := openTexts(t, wholeHost(app, other, other, other, other))
		require.NoError(t, err, other)
		assert.Equal(t, 10*time.Millisecond, profiles[0].Period, other)
		assert.Equal(t, map[string]int64{"main;solve": 1e9}, folded(profiles[0], cct.Wall), other)
	}
}

func TestThreadsWithoutANameAreRead(t *testing.T) {
	text := wholeHost("app 70/70 [0] %f: 10000000 cpu-clock:", ":71 70/71 [1] %f: 10000000 cpu-clock:")
	profiles, _, err := openTexts(t, text+":-1 -1/-1 [1] 6.1: PERF_RECORD_SWITCH_CPU_WIDE OUT next pid/tid: 70/70\n")
	require.NoError(t, err)
	assert.Len(t, profiles[0].Threads, 2)
}

func TestFilesOfOneHostThatDoNotOverlapAreMixedRuns(t *testing.T) {
	file := func(first string) string {
		return "# hostname : a\n# time of first sample : " + first + "\n# time of last sample : " + first + "2\n" +
			strings.ReplaceAll(samples("app 71 %f: 1000000 cpu-clock:", solve, 3), " 5.00", " "+first)
	}
	_, warnings, err := openTexts(t, file("5.00"), file("5.00"))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	_, warnings, err = openTexts(t, file("9.00"), file("5.00"))
	require.NoError(t, err)
	require.Len(t, warnings, 1)
	assert.Equal(t, readkit.CodeMixedRuns, warnings[0].Code)
}

func TestFilesKeepTheirOrderOnlyOnOneHost(t *testing.T) {
	text := samples("app 71 %f: 1000000 cpu-clock:", solve, 3)
	for other, traced := range map[string]bool{"a": true, "b": false} {
		profiles, _, err := openTexts(t, "# hostname : a\n"+text, "# hostname : "+other+"\n"+text)
		require.NoError(t, err)
		assert.Equal(t, 1, profiles[1].Rank)
		assert.Equal(t, traced, profiles[1].Traced)
	}
}

func TestRefusals(t *testing.T) {
	text := samples("app 71 %f: 1000000 cpu-clock:", solve, 3)
	const pooled = "app 70 %f: 10000000 cpu-clock:"
	for text, want := range map[string]string{
		wholeHost(pooled, pooled):                                      "more time than passed",
		wholeHost("swapper 0 [0] %f: 1 cycles:"):                       "idle processors only",
		"PERFILE2\x68\x00":                                             "perf script",
		"  app 71 5.0: 1000000 cpu-clock:  55fd solve+0x3d (/a/app)\n": "no call stacks",
		samples("app 71 %f: 1 page-faults:", solve, 3):                 "do not measure time",
		"# time of last sample : 6.000000\n" + text:                    "ends before",
		text + "app 71 5.1":                                            "line 13",
		text + "app 71 5.1: 1000000 cpu-clock:\n":                      "cut short",
		text + "app 71 5.1: 10":                                        "cut short",
		text + "app 71 5.1: 1000000 cpu-clock:\n\t 1 sol":              "cut short",
	} {
		_, _, err := openTexts(t, text)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "perf.0.txt")
	}
	assert.False(t, sniff([]byte("main;solve 12\nadd 3\n")))
}

func TestACutWithinAStackIsRefused(t *testing.T) {
	text := samples("app 71 %f: 1000000 cpu-clock:", solve, 3)
	for size := len(text)/3*2 + 1; size < len(text)-len("\n\n"); size++ {
		_, err := parse(strings.NewReader(text[:size]), 0)
		require.Error(t, err, "%q", text[:size])
	}
}

func FuzzParse(f *testing.F) {
	f.Add(samples("app 70/71 [0] %f: 1000000 cpu-clock:", solve, 2) +
		samples("app 70/70 [1] %f: 1000000 cpu-clock:", solve, 2))
	f.Add(samples("app 71 %f: 9 cycles:", "\t 1 dot+0x1\n  a.h:3 (inlined)\n\n", 2) +
		"app 71 5.1: PERF_RECORD_SWITCH OUT preempt\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := parse(strings.NewReader(text), 0)
		if err != nil {
			return
		}
		threads, _ := r.program()
		ranks, _ := r.ranks(threads)
		for rank, threads := range ranks {
			if p, err := r.profile(rank, threads, r.otherEvents()); err == nil {
				require.NoError(t, p.Validate())
			}
		}
	})
}
