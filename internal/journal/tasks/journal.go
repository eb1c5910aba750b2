package tasks

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// The entries of a journal of tasks. Times are in ns, and a thread goes by the system's number of it.
const (
	entryThread   = iota // this journal's thread
	entryLogPart         // region, member, offset, bytes (string) of the member's log
	entryMember          // region, member, its thread, the length of its log
	entryRegion          // region, start, length, members, 1 for libomp
	entryUntraced        // how many more constructs passed through
	entryNoOMPT          // no fields: libomp's tool interface was not to be had
)

const (
	maxMembers = 1 << 12
	maxTime    = 1 << 58 // nine years, so that a few can be added
	maxAmount  = 1 << 50 // of a count, or of nanoseconds within a region
)

// An id is a number that is unique within a process.
type id struct {
	process int
	number  uint64
}

// recordedRegion is what the journals say of a region. Its members' logs come in parts, from two threads each.
type recordedRegion struct {
	id
	start   cct.Time
	length  time.Duration
	size    int // 0 if its end is missing
	libomp  bool
	members map[uint64]*recordedMember
}

type recordedMember struct {
	thread uint64
	length uint64
	parts  map[uint64][]byte // by offset
}

// recording is the entries of all threads of a rank.
type recording struct {
	threads  map[id]int
	regions  map[id]*recordedRegion
	untraced int64
	noOMPT   bool
	damaged  bool
}

func readJournals(journals *cct.Journals) *recording {
	j := &recording{threads: map[id]int{}, regions: map[id]*recordedRegion{}}
	for _, from := range journals.List {
		if from.Stream != cct.TaskStream {
			continue
		}
		whole := journal.Read(from.Data, func(kind uint64, f *codec.Fields) bool {
			j.readEntry(kind, f, from)
			return true
		})
		j.damaged = j.damaged || !whole
	}
	return j
}

func (j *recording) readEntry(kind uint64, f *codec.Fields, from cct.Journal) {
	switch kind {
	case entryThread:
		j.threads[id{from.Process, f.Number()}] = from.Thread
	case entryLogPart:
		m := j.region(from, f.Number()).member(f.Below(maxMembers))
		offset := f.Number()
		m.parts[offset] = f.Bytes()
	case entryMember:
		m := j.region(from, f.Number()).member(f.Below(maxMembers))
		m.thread, m.length = f.Number(), f.Number()
	case entryRegion:
		r := j.region(from, f.Number())
		r.start, r.length = from.Epoch+cct.Time(f.Below(maxTime)), time.Duration(f.Below(maxAmount))
		r.size, r.libomp = int(f.Below(maxMembers+1)), f.Number() != 0
		if f.Bad() {
			r.size = 0
		}
	case entryUntraced:
		j.untraced += int64(f.Below(maxAmount))
	case entryNoOMPT:
		j.noOMPT = true
	}
}

func (j *recording) region(from cct.Journal, number uint64) *recordedRegion {
	key := id{from.Process, number}
	if j.regions[key] == nil {
		j.regions[key] = &recordedRegion{id: key, members: map[uint64]*recordedMember{}}
	}
	return j.regions[key]
}

func (r *recordedRegion) member(index uint64) *recordedMember {
	if r.members[index] == nil {
		r.members[index] = &recordedMember{parts: map[uint64][]byte{}}
	}
	return r.members[index]
}

func (j *recording) inOrder() []*recordedRegion {
	return slices.SortedFunc(maps.Values(j.regions), func(a, b *recordedRegion) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.process, b.process), cmp.Compare(a.number, b.number))
	})
}

// log joins a member's parts, up to the first that is missing.
func (m *recordedMember) log() (log []byte, whole bool) {
	for part := m.parts[0]; len(part) > 0; part = m.parts[uint64(len(log))] {
		log = append(log, part...)
	}
	return log, uint64(len(log)) == m.length
}
