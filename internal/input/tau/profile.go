package tau

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

const (
	microsecond = 1000
	// After the base metrics come the calls, the counters and the events.
	callsColumn    = cct.Samples + 1
	countersColumn = callsColumn + 1
)

// rank builds one node's profile.
type rank struct {
	*run
	*readkit.Builder
	nodes map[cct.ContextID]cct.ContextID // of the run's contexts
}

func isClock(metric string) bool {
	return slices.Contains(wallClocks, metric) || slices.Contains(cpuClocks, metric)
}

func (r *run) extraMetrics() []cct.Metric {
	extras := []cct.Metric{{Name: "calls", Unit: cct.Count}}
	for _, name := range r.counters {
		m := cct.Metric{Name: strings.ToValidUTF8(name, "\ufffd"), Unit: cct.Count}
		if isClock(name) {
			m.Unit = cct.Nanoseconds
		}
		extras = append(extras, m)
	}
	for _, name := range r.events {
		name = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(name))
		extras = append(extras, cct.Metric{Name: name, Unit: cct.Bytes})
	}
	return extras
}

func (r *run) profile(number, size int, files threads) (*cct.Profile, error) {
	k := &rank{run: r, Builder: readkit.NewBuilder(number, r.period(), r.extraMetrics()...),
		nodes: map[cct.ContextID]cct.ContextID{}}
	var first *file
	var path string
	for _, thread := range slices.Sorted(maps.Keys(files)) {
		path = files[thread][r.wall]
		f, err := k.addThread(thread, first == nil, files[thread])
		if err != nil {
			return nil, err
		}
		first = cmp.Or(first, f)
		if k.Err() != nil {
			break
		}
	}
	p, err := k.Finish()
	if err != nil {
		return nil, unreadable(path, err)
	}
	// helpers last
	slices.SortStableFunc(p.Threads, func(a, b cct.Thread) int { return cmp.Compare(uint(a.Number), uint(b.Number)) })
	for i := range p.Threads {
		p.Threads[i].Main = i == 0
	}
	p.Ranks, p.Host, p.Program = size, first.metadata["Hostname"], program(first)
	return p, nil
}

func (k *rank) node(id cct.ContextID) cct.ContextID {
	if id != 0 && k.nodes[id] == 0 && k.Err() == nil {
		k.nodes[id] = k.Child(k.node(k.tree.Parent(id)), k.Frame(k.tree.Frame(id)))
	}
	return k.nodes[id]
}

// isHelper reports whether a further thread of a rank is a device's stream, or ran nothing that TAU measured.
func isHelper(f *file, shares []entry) bool {
	return f.metadata["CUDA Device"] != "" || f.metadata["ROCM_GPU_ID"] != "" || f.metadata["OpenCL Device"] != "" ||
		len(f.samples()) == 0 && len(shares) == 1 && shares[0].leaf() == application
}

// addThread returns the file of the thread's time.
func (k *rank) addThread(number int, first bool, files map[string]string) (*file, error) {
	f, shares, err := load(files[k.wall])
	if err != nil {
		return nil, err
	}
	first = first || k.tree.exported // whose threads are all workers alike
	if !first && isHelper(f, shares) {
		number = -number
	}
	// A team's other threads are in no timer but the outermost between parallel regions.
	inTeam := !first && slices.ContainsFunc(shares, func(e entry) bool { return inOpenMP.MatchString(e.leaf()) })
	t := &thread{rank: k, Thread: k.Thread(number), inTeam: inTeam}
	if k.tree.exported {
		t.addExported(shares)
	} else {
		t.addTime(shares, f.samples())
	}
	for i, metric := range slices.Concat([]string{k.cpu}, k.counters) {
		if metric == "" {
			continue
		}
		if _, shares, err = load(files[metric]); err != nil {
			return nil, err
		}
		column, scale := countersColumn+i-1, 1.0
		if i == 0 {
			column = cct.CPU
		}
		if isClock(metric) {
			scale = microsecond
		}
		for _, e := range shares {
			node, state := t.find(e)
			t.addOne(state, node, column, e.exclusive*scale)
		}
	}
	for i, name := range k.events {
		t.addOne(readkit.ByRules, 0, countersColumn+len(k.counters)+i, f.events[name])
	}
	return f, nil
}

type thread struct {
	*rank
	*readkit.Thread
	inTeam bool
}

func (t *thread) find(e entry) (cct.ContextID, cct.State) {
	id := t.tree.places[join(e.path)]
	if t.inTeam && e.leaf() == application {
		return t.node(id), cct.WaitTeam
	}
	return t.node(id), stateOf(e.leaf(), t.tree.Frame(id).Name, e.groups)
}

func (t *thread) addOne(state cct.State, node cct.ContextID, column int, value float64) {
	if value > 0 {
		t.AddIn(state, node, append(make([]int64, column, column+1), readkit.Cost(value))...)
	}
}

// addTime divides the own time of a timer of the user's among the functions sampled
// in it. The timer is exact, so samples that exceed it are scaled down.
func (t *thread) addTime(shares []entry, samples map[string][]entry) {
	for _, e := range shares {
		node, state := t.find(e)
		rest, inside := readkit.Cost(e.exclusive*microsecond), samples[join(e.path)]
		var sampled, count float64
		for _, s := range inside {
			sampled, count = sampled+s.exclusive, count+s.calls
		}
		if state == readkit.ByRules {
			for _, s := range inside {
				part := min(readkit.Cost(s.exclusive*min(e.exclusive/sampled, 1)*microsecond), rest)
				t.AddIn(state, t.Child(node, t.Frame(frameOf(s.leaf()))), part, 0, readkit.Cost(s.calls))
				rest, count = rest-part, 0
			}
		}
		t.AddIn(state, node, rest, 0, readkit.Cost(count), readkit.Cost(e.calls))
	}
}
