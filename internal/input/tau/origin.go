package tau

// TAU overwrites the files of the threads that a run has, and leaves those of an earlier, larger run.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// process is what the files of all threads of one say alike. A part that is not noted is zero.
type process struct {
	host  string
	id    int
	start time.Duration // since 1970
}

// origin is the process that wrote a file, and a time until which it ran, or 0.
type origin struct {
	process
	end time.Duration
}

func (f *file) origin() origin {
	stamp := func(name string) time.Duration { return time.Duration(number(f.metadata[name])) * time.Microsecond }
	host := strings.Clone(f.metadata["Hostname"]) // or the whole line of metadata stays in memory
	o := origin{process{host, number(f.metadata["pid"]), stamp("Starting Timestamp")}, stamp("Ending Timestamp")}
	if slices.Contains(wallClocks, f.metric) {
		for _, e := range f.entries {
			o.end = max(o.end, o.start+time.Duration(readkit.Cost(e.inclusive*microsecond)))
		}
	}
	return o
}

// mixedRuns warns if the files of one node come from two processes, or the processes did not run together.
func (r *run) mixedRuns(ranks map[int]threads) []cct.Warning {
	var lives []readkit.Lifetime
	places := map[process]int{}
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		firsts := map[int]string{} // by context
		for _, thread := range slices.Sorted(maps.Keys(ranks[rank])) {
			for _, path := range slices.Sorted(maps.Values(ranks[rank][thread])) {
				o, first := r.origins[path], firsts[thread/contextThreads]
				switch other := r.origins[first]; {
				case other.id == 0:
					firsts[thread/contextThreads] = path
				case o.id != 0 && (o.id != other.id || o.host != other.host):
					return readkit.MixedRuns(fmt.Sprintf("%s and %s are of one rank but of two processes", first, path))
				}
				if o.start <= 0 || o.end < o.start {
					continue
				}
				if _, known := places[o.process]; !known {
					places[o.process] = len(lives)
					lives = append(lives, readkit.Lifetime{Path: path, Host: o.host, Start: o.start})
				}
				life := &lives[places[o.process]]
				life.End = max(life.End, o.end)
			}
		}
	}
	return readkit.CheckOverlap(lives)
}
