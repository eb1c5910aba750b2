package tau

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// TAU's clocks, the best first. All count microseconds.
var (
	wallClocks = []string{"TIME", "GET_TIME_OF_DAY", "CLOCK_GET_TIME", "LINUX_TIMERS", "P_WALL_CLOCK_TIME", "MPI_WTIME",
		"TAU_MPI_WTIME", "CRAY_TIMERS", "BGL_TIMERS", "BGP_TIMERS", "BGQ_TIMERS", "TAUGPU_TIME"}
	cpuClocks = []string{"CPU_TIME", "P_VIRTUAL_TIME", "USER_CLOCK"}
	// byteEvent matches the user events whose values can be added up.
	byteEvent = regexp.MustCompile(
		`^(Message size (for [\w-]+|sent to all nodes|received from all nodes)|Bytes (Read|Written))$`)
)

// run is what all ranks' profiles have in common.
type run struct {
	files     map[string][]string // of each metric
	origins   map[string]origin   // of each file
	wall, cpu string              // metrics; cpu may be ""
	counters  []string            // the other metrics
	events    []string
	tree      *tree
	limit     int           // on the depth of paths, or 0 if unknown
	mpi       bool          // some timer is an MPI call that can block
	noted     time.Duration // the period of exported profiles
	// What the samples add up to, in whole numbers so that the order of the files cannot matter.
	samples, sampled int64
}

func scanFiles(paths []string) (*run, error) {
	r := &run{files: map[string][]string{}, origins: map[string]origin{}, tree: newTree()}
	metrics := make([]string, len(paths))
	var lock sync.Mutex
	err := readkit.Parse(len(paths), func(i int) error {
		f, shares, err := load(paths[i])
		if err != nil {
			return err
		}
		lock.Lock()
		defer lock.Unlock()
		metrics[i], r.origins[paths[i]] = f.metric, f.origin()
		return unreadable(paths[i], r.note(f, shares))
	})
	if err != nil {
		return nil, err
	}
	for i, metric := range metrics {
		r.files[metric] = append(r.files[metric], paths[i])
	}
	r.chooseMetrics()
	if r.wall == "" {
		return nil, fmt.Errorf("%s holds %s, and no time; name the folder that holds MULTI__TIME, "+
			"or add TIME to TAU_METRICS", paths[0], metrics[0])
	}
	slices.Sort(r.events)
	return r, unreadable(paths[0], r.tree.settle(r.limit))
}

// load names the file in its errors.
func load(path string) (f *file, shares []entry, err error) {
	if f, err = readFile(path); err == nil {
		shares, err = f.shares()
	}
	if err != nil {
		return nil, nil, unreadable(path, err)
	}
	return f, shares, nil
}

func (r *run) note(f *file, shares []entry) error {
	if err := r.tree.note(shares); err != nil {
		return err
	}
	r.noted = max(r.noted, f.exportedPeriod())
	r.tree.exported = r.noted > 0
	r.limit = max(r.limit, number(f.metadata["TAU_CALLPATH_DEPTH"]))
	r.mpi = r.mpi || slices.ContainsFunc(shares, func(e entry) bool { return blockingCall(e.leaf()) })
	for name := range f.events {
		if byteEvent.MatchString(name) && !slices.Contains(r.events, name) {
			r.events = append(r.events, name)
		}
		if err := readkit.CheckMetrics(len(r.events)); err != nil {
			return err
		}
	}
	if slices.Contains(wallClocks, f.metric) {
		for _, list := range f.samples() {
			for _, e := range list {
				r.samples, r.sampled = r.samples+readkit.Cost(e.calls), r.sampled+readkit.Cost(e.exclusive)
			}
		}
	}
	return nil
}

func (r *run) chooseMetrics() {
	first := func(names []string) string {
		if i := slices.IndexFunc(names, func(name string) bool { return r.files[name] != nil }); i >= 0 {
			return names[i]
		}
		return ""
	}
	r.cpu = first(cpuClocks)
	r.wall = cmp.Or(first(wallClocks), r.cpu)
	r.counters = slices.DeleteFunc(slices.Sorted(maps.Keys(r.files)), func(name string) bool {
		return name == r.wall || name == r.cpu
	})
}

// period is that of the samples, if timers are divided by any.
func (r *run) period() time.Duration {
	if r.tree.exported {
		return r.noted
	}
	if r.samples <= 0 {
		return cct.Exact
	}
	return time.Duration(min(max(r.sampled/r.samples, 1), 1e9)) * time.Microsecond
}

func (r *run) warnings() []cct.Warning {
	warnings := []cct.Warning{readkit.NoOrder("TAU's profiles")}
	if r.wall == r.cpu {
		warnings = append(warnings, readkit.CPUOnly())
	}
	if r.tree.exported {
		return warnings
	}
	if r.mpi {
		warnings = append(warnings, readkit.NoWaitStates("`hpcimb run` tells them apart"))
	}
	const remedy = "; measure with TAU_CALLPATH=1 and TAU_CALLPATH_DEPTH=100"
	if r.tree.depth == 1 && len(r.tree.paths) > 1 {
		warnings = append(warnings,
			cct.Warning{Code: "no_call_paths", Message: "the profiles are flat, so callers are unknown, " +
				"and imbalances in different phases may cancel" + remedy})
	} else if r.tree.ambiguous {
		warnings = append(warnings,
			cct.Warning{Code: "no_call_paths", Message: fmt.Sprintf("call paths are cut to %d timers, "+
				"so code that is reached in several ways stands below %s, and not below each caller%s", r.tree.depth,
				cct.OmittedCalls, remedy)})
	}
	return warnings
}
