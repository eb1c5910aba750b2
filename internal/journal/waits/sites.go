package waits

import (
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
)

// siteTable numbers the stacks of all ranks from 1, so that equal stacks have equal numbers.
type siteTable struct {
	paths   map[pathStep]int32 // from 1; 0 is the empty path
	numbers map[siteKey]int32
	sites   []site       // by number, less 1
	rules   *rules.Rules // for the calls between threads
}

// pathStep is a path, as its last frame and the number of the rest.
type pathStep struct {
	caller int32
	frame  cct.Frame
}

type siteKey struct {
	path     int32
	position cct.Position
	function Function
}

// site is a stack from which a call was made.
type site struct {
	function Function
	path     cct.Path
	position cct.Position
}

// rankSites translates the numbers that one rank's processes gave their stacks.
type rankSites struct {
	table  *siteTable
	stacks map[stackID]*cct.Site
	found  map[callID]foundSite
}

type stackID struct {
	process int
	number  uint64
}

type callID struct {
	stackID
	function Function
}

type foundSite struct {
	number  int32
	context cct.ContextID
	// Of a call between threads: a site for the user's function that made it, whoever called that, and whether it takes
	// a lock.
	place int32
	locks bool
}

func (t *siteTable) of(journals *cct.Journals) *rankSites {
	if t.paths == nil {
		t.paths, t.numbers = map[pathStep]int32{}, map[siteKey]int32{}
	}
	r := &rankSites{table: t, stacks: map[stackID]*cct.Site{}, found: map[callID]foundSite{}}
	for i, s := range journals.Sites {
		r.stacks[stackID{s.Process, s.Number}] = &journals.Sites[i]
	}
	return r
}

// find takes a stack that was not stored for an empty one.
func (r *rankSites) find(process int, stack uint64, function Function) foundSite {
	id := callID{stackID{process, stack}, function}
	found, ok := r.found[id]
	if !ok {
		var s cct.Site
		if stored := r.stacks[id.stackID]; stored != nil {
			s = *stored
		}
		found = foundSite{number: r.table.number(site{function, s.Path, s.Position}), context: s.Context}
		if function == 0 && r.table.rules != nil {
			found.place, found.locks = r.table.describe(s.Path)
		}
		r.found[id] = found
	}
	return found
}

func (t *siteTable) describe(path cct.Path) (place int32, locks bool) {
	asleep := append(slices.Clip(path), cct.Frame{Kind: cct.Syscall, Name: "[futex]"})
	return t.number(site{path: cct.Path{t.rules.Caller(path)}}), t.rules.Classify(asleep, 0) == cct.WaitLock
}

func (t *siteTable) number(s site) int32 {
	key := siteKey{position: s.position, function: s.function}
	for _, frame := range s.path {
		step := pathStep{key.path, frame}
		key.path = t.paths[step]
		if key.path == 0 {
			key.path = int32(len(t.paths) + 1)
			t.paths[step] = key.path
		}
	}
	if t.numbers[key] == 0 {
		t.sites = append(t.sites, s)
		t.numbers[key] = int32(len(t.sites))
	}
	return t.numbers[key]
}
