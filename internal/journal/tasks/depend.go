package tasks

import (
	"maps"
	"slices"
)

// The kinds of access. Those after accessOut are mutexinoutset and inoutset.
const (
	accessIn = iota
	accessOut
	accessKinds = 4
)

// allMemory is the address of omp_all_memory, if it is written to.
const allMemory = 0

// An access is an item of a depend clause.
type access struct {
	kind, address uint64
}

// users are the last nodes of the siblings that used an address last, in a way that lets
// them overlap, and of those that they had to wait for.
type users struct {
	kind           uint64
	latest, before []int
}

// ordering is what the depend clauses of one task's children have established.
type ordering struct {
	addresses map[uint64]*users
	all       []int // the last writer of all memory
}

// depend orders the task with the nodes first and last after its siblings. For a taskwait, last is None.
func (l *linker) depend(o *ordering, accesses []access, first, last int) {
	if len(accesses) > 0 && o.addresses == nil {
		o.addresses = map[uint64]*users{}
	}
	var after []int
	for _, a := range accesses {
		if a == (access{accessOut, allMemory}) {
			after = append(after, o.useAll(last)...)
		} else {
			after = append(after, l.use(o, a, last)...)
		}
	}
	slices.Sort(after)
	for _, from := range slices.Compact(after) {
		if from != last { // it named an address twice
			l.edge(from, first, Dependence)
		}
	}
}

func (o *ordering) useAll(last int) []int {
	after := slices.Clone(o.all)
	for _, address := range slices.Sorted(maps.Keys(o.addresses)) {
		after = append(after, o.addresses[address].latest...)
	}
	clear(o.addresses)
	o.all = []int{last}
	return after
}

// use returns the nodes that an access must follow.
func (l *linker) use(o *ordering, a access, last int) []int {
	u := o.addresses[a.address]
	if u == nil {
		u = &users{kind: accessOut, latest: o.all}
		o.addresses[a.address] = u
	}
	if a.kind == u.kind && a.kind != accessOut {
		u.latest = append(u.latest, last)
		return u.before
	}
	if last == None {
		return u.latest
	}
	u.kind, u.before, u.latest = a.kind, u.latest, []int{last}
	if a.kind != accessOut && len(u.before) > 1 { // or else each of one set had an edge to each of the next
		join := l.join(l.begin)
		for _, from := range u.before {
			if from != None && from != last {
				l.gather(from, join, Dependence)
			}
		}
		u.before = []int{join}
	}
	return u.before
}
