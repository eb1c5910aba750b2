package perfscript

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// library matches what perf prints for a binary that is no program's executable.
var library = regexp.MustCompile(`\.so[.0-9]*$|\.ko(\.\w+)?$|^\[|^$|vmlinux|^//anon|\.map$`)

// member is a thread, and what its stacks tell of it.
type member struct {
	*thread
	process    int
	binary     string // its executable, or else its command
	work       int64  // in ticks
	mpi, first bool
}

func (r *recording) describe(t *thread, seen []int) *member {
	m := &member{thread: t, process: t.pid}
	var began, spawned bool
	for _, s := range t.samples {
		m.work = min(m.work+r.ticks(s), 1<<60)
		for id := s.stack; id != 0 && seen[id] != t.tid; id = r.stacks.Parent(id) {
			f := r.stacks.Frame(id)
			seen[id] = t.tid
			if !library.MatchString(f.Module) {
				m.binary = path.Base(f.Module) // the last one counts, after any exec
			}
			m.mpi = m.mpi || rules.Is(f, rules.InMPI)
			began = began || rules.Is(f, rules.ProcessStart)
			spawned = spawned || rules.Is(f, rules.PthreadStart)
		}
	}
	m.binary = cmp.Or(m.binary, strings.ToValidUTF8(t.command, "\ufffd"))
	m.first = t.tid == t.pid || !r.hasPID && !spawned && (began || m.mpi)
	return m
}

// members returns the threads that ran, by their ids.
func (r *recording) members() (all []*member) {
	seen := make([]int, r.stacks.Len())
	for _, t := range r.threads {
		if m := r.describe(t, seen); m.work > 0 {
			all = append(all, m)
		}
	}
	slices.SortFunc(all, func(a, b *member) int { return cmp.Compare(a.tid, b.tid) })
	// Without process ids, a thread goes with the last first thread of its program before it.
	latest, busiest := map[string]int{}, map[int]*member{}
	for _, m := range all {
		if !r.hasPID {
			if m.first || latest[m.binary] == 0 {
				latest[m.binary] = m.tid
			}
			m.process = latest[m.binary]
		}
		if b := busiest[m.process]; b == nil || m.work > b.work {
			busiest[m.process] = m
		}
	}
	for _, m := range all {
		m.binary = busiest[m.process].binary
	}
	return all
}

// program leaves out launchers and, from a recording of whole processors, all but the busiest program.
func (r *recording) program() (kept []*member, warnings []cct.Warning) {
	all := r.members()
	work, mpi := map[string]float64{}, map[string]bool{}
	var total, dropped float64
	for _, m := range all {
		total += float64(m.work)
		if !rules.NameIs(m.binary, rules.Launcher) && !rules.NameIs(m.command, rules.Launcher) {
			work[m.binary] += float64(m.work)
			if m.mpi {
				mpi[m.binary] = true
			}
		}
	}
	if len(work) == 0 {
		return all, nil
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(work)), func(a, b string) int {
		return cmp.Compare(work[a], work[b])
	})
	for _, m := range all {
		switch {
		case m.binary == busiest, mpi[busiest] && mpi[m.binary], !mpi[busiest] && !r.hasCPU && work[m.binary] > 0:
			kept = append(kept, m)
		default:
			dropped += float64(m.work)
		}
	}
	const negligible = 0.05
	if r.hasCPU && dropped > 0 || dropped > negligible*total {
		warnings = []cct.Warning{{Code: codeOtherProcesses,
			Message: fmt.Sprintf("only %.80q is analysed, and other programs, with %s of "+
				"the CPU time, are left out; choose another with `perf script --comms NAME`", busiest,
				textfmt.Percent(dropped/total))}}
	}
	return kept, warnings
}

// ranks makes a rank of each process of an MPI run. Otherwise all threads are one rank.
func (r *recording) ranks(threads []*member) (ranks [][]*member, warnings []cct.Warning) {
	processes := map[int][]*member{}
	for _, m := range threads {
		processes[m.process] = append(processes[m.process], m)
	}
	if len(processes) < 2 || !slices.ContainsFunc(threads, func(m *member) bool { return m.mpi }) {
		return [][]*member{threads}, nil
	}
	for _, id := range slices.Sorted(maps.Keys(processes)) {
		ranks = append(ranks, processes[id])
	}
	message := "perf does not record MPI ranks, so the processes are numbered in the order of their ids"
	if !r.hasPID && len(threads) > len(ranks) {
		message += ", and their threads are guessed; print with `-F +pid`"
	}
	return ranks, []cct.Warning{{Code: codeAssumedRanks, Message: message}}
}
