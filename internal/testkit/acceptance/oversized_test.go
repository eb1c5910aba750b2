//go:build linux && amd64

package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// The smaller cap is reached sooner, which keeps the files small and the tests short.
var (
	largeCap = []string{"prlimit", fmt.Sprint("--as=", 4<<30)}
	smallCap = []string{"prlimit", fmt.Sprint("--data=", 512<<20)}
)

func TestFilesThatWouldFillTheMemoryAreRefused(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	const (
		memory    = "of memory, a third of what there is; give hpcimb more memory"
		tauHead   = " templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
		perfEvent = "app 7 5.0: 1 cpu-clock:\n"
	)
	pprofHead := message(1, "\x08\x01\x10\x02") + message(6, "") + message(6, "cpu") + message(6, "nanoseconds") +
		message(5, "\x08\x01\x10\x01")
	value := "\x10\x01"
	for _, c := range []struct {
		name, want string
		limit      []string
		content    func() string
	}{
		{"empty-samples.pb.gz", memory, largeCap, func() string { return repeated(pprofHead, message(2, ""), 64) }},
		{"contexts.folded.gz", "limit of", largeCap, func() string { return gzipped(numbered(5000, deepFolded)) }},
		{"endless.folded.gz", "decompress it first", largeCap, func() string { return repeated("", "a;b 1\n", 2000) }},
		{"names.folded", memory, smallCap, func() string {
			return numbered(2e6, func(i int) string { return fmt.Sprint("a;f", i, " 1\n") })
		}},
		{"labels.pb.gz", memory, smallCap, func() string {
			return repeated(pprofHead, message(2, value+message(3, "\x08\x01\x18\x01\x20\x01")), 8)
		}},
		{"inlined.pb.gz", memory, smallCap, func() string { // each location is 4,000 frames
			return gzipped(pprofHead + message(4, "\x08\x01"+strings.Repeat(message(4, "\x08\x01"), 4000)) +
				numbered(1e4, func(i int) string {
					return message(4, "\x08"+numbers(i+2)+message(4, "\x08\x01")) +
						message(2, value+message(1, numbers(1, i+2)))
				}))
		}},
		{"metrics.pb.gz", "limit of 1024 metrics; measure fewer", smallCap, func() string {
			return gzipped(pprofHead + strings.Repeat(message(1, ""), 1e5))
		}},
		{"legacy.prof.gz", memory, smallCap, func() string {
			return repeated(fixed([]uint32{0, 3, 0, 1000, 0}), fixed([]uint32{1, 0}), 32)
		}},
		{"deep.perf.gz", "4096 frames", smallCap, func() string { return repeated(perfEvent, "\t1 a\n", 100) }},
		{"contexts.perf.gz", memory, smallCap, func() string {
			return gzipped(numbered(2000, func(i int) string {
				return fmt.Sprint(perfEvent, strings.Repeat("\t1 a\n", 4000), "\t2 f", i, "\n\n")
			}))
		}},
		{"timers.tau.gz", memory, smallCap, func() string {
			return repeated("999999999"+tauHead, "\"a\" 1 0 1 1 0\n", 100)
		}},
		{"contexts.tau.gz", memory, smallCap, func() string {
			return gzipped("1500" + tauHead + numbered(1500, func(i int) string {
				return fmt.Sprint(`"f`, i, strings.Repeat(" => a", 4000), "\" 1 0 1 1 0\n")
			}) + "0 aggregates\n")
		}},
		{"paths.cubex", memory, smallCap, func() string {
			return cubeFile(repeated("<cube><program>", "<cnode/>", 100))
		}},
		{"dense.cubex", memory, smallCap, func() string { return denseCube(20000) }},
		{"batches.trace.gz", memory, smallCap, func() string {
			return repeated("go 1.23 trace\x00\x00\x00", "\x01\x01\x01\x01\x02\x0b\x01", 100)
		}},
		{"old.trace.gz", memory, smallCap, func() string {
			return repeated("go 1.21 trace\x00\x00\x00\x41\x00\x01", "\x06\x01", 100)
		}},
		{"threads.samples", memory, smallCap, func() string { return manyThreads(1, 2e6) }},
		{"tables.samples", memory, smallCap, func() string { return manyThreads(2e5, 2e4) }},
		{"json.hpcimb", memory, smallCap, func() string {
			return databaseFile("rules", "["+strings.Repeat("{},", 3e7)+"{}]")
		}},
		{"tree.hpcimb", memory, smallCap, func() string {
			run, _ := json.Marshal(cct.Run{Metrics: cct.BaseMetrics(), Period: 1, Workers: make([]cct.Worker, 1)})
			return databaseFile("rules", "[]", "run", string(run), "tree", wideTree(2e6))
		}},
		{"tree.hpcimb-part", memory, smallCap, func() string { return partFile(numbers(0, 0, wideTree(2e6), 0)) }},
		{"json.hpcimb-part", memory, smallCap, func() string {
			return partFile(numbers(0, 0, "", 0, 0, `{"Workers":[`+strings.Repeat("{},", 5e6)+"{}]}"))
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorkspace(t)
			w.write(c.name, c.content())
			o := w.try(words(c.limit, hpcimb, "export", c.name)...)
			assert.Equal(t, 1, o.status)
			assert.Contains(t, o.stderr, "hpcimb: cannot read "+c.name+": it ")
			assert.Contains(t, o.stderr, c.want)
		})
	}
}

func TestAnHPCToolkitDatabaseBeyondTheMemoryIsRefused(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	w := newWorkspace(t)
	file, err := os.OpenFile(w.write("meta.db", "HPCTOOLKITmeta\x04\x00"), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("_meta.db"), 8<<30) // the hole takes no room
	require.NoError(t, err)
	require.NoError(t, file.Close())
	o := w.try(words(largeCap, hpcimb, "report", ".")...)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "cannot read meta.db: it needs more than the limit")
}

func TestATreeTooLargeToAnalyseIsRefused(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	w := newWorkspace(t)
	w.write("wide.folded", numbered(150, deepFolded))
	o := w.try(words(smallCap, hpcimb, "report", "wide.folded")...)
	assert.Equal(t, 1, o.status)
	assert.Regexp(t, `cannot analyse wide.folded: with 600,151 contexts, it needs more .* --threshold`, o.stderr)
}

func TestALargeProfileIsReadUnderACap(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "prlimit")
	w := newWorkspace(t)
	w.write("large.folded.gz", gzipped(numbered(5e5, func(i int) string {
		return fmt.Sprint("main;step;solver", i%100, ";level", i/100%100, ";kernel", i/1e4, " 1\n")
	})))
	assert.Contains(t, w.run(words(largeCap, hpcimb, "report", "large.folded.gz")...).stdout, "500,000 samples")
}
