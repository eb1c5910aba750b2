package journal

// In format version 1 an entry was its kind, as a number, and then its fields, with no size. The fields were those
// of today. So the migration needs only to know where each entry ends, and leaves its meaning to the analyses: what
// was senseless stays so. The tables here are frozen.

import (
	"math/bits"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// Decode reads the journals of a rank from a database or a partial result of any version, as [codec.Journals] does.
// They are in the present form.
func Decode(data []byte, contexts int) (*cct.Journals, error) {
	journals, version1, err := codec.Journals(data, contexts)
	if err != nil || !version1 {
		return journals, err
	}
	list := make([]*cct.Journal, len(journals.List))
	for i := range list {
		list[i] = &journals.List[i]
	}
	MigrateVersion1(list)
	return journals, nil
}

// MigrateVersion1 gives journals of version 1 new Data, in the present form. They must include all those of their
// process images.
func MigrateVersion1(journals []*cct.Journal) {
	for _, j := range journals {
		if j.Stream == cct.MemoryStream {
			j.Data = frameHeap(j.Data)
		} else {
			j.Data = frame(j.Data, version1Streams[j.Stream])
		}
	}
	frameTaskLogs(journals)
}

// layout is the fields of an entry: some numbers, and then what tail passes over, if there is one.
type layout struct {
	numbers int
	tail    func(*codec.Fields)
}

var (
	version1Streams = map[cct.Stream]map[uint64]layout{
		cct.LoopStream:    {1: {12, nil}, 2: {6, nil}, 3: {2, nil}, 4: {129, nil}, 5: {1, nil}},
		cct.TaskStream:    {0: {1, nil}, 1: {3, skipString}, 2: {4, nil}, 3: {5, nil}, 4: {1, nil}, 5: {}},
		cct.RegionStream:  {1: {2, skipString}, 2: {3, nil}, 3: {4, nil}},
		cct.CounterStream: {1: {1, skipMasked}, 2: {2, nil}, 3: {2, nil}, 4: {5, nil}},
		cct.ValueStream: {1: {1, skipString}, 2: {7, nil}, 3: {4, nil}, 4: {2, nil}, 5: {2, nil}, 6: {1, nil},
			7: {}},
	}
	version1TaskLog = map[uint64]layout{0: {4, nil}, 1: {5, nil}, 2: {5, nil}, 3: {4, nil}, 4: {5, nil}, 5: {4, nil},
		6: {4, nil}, 7: {4, nil}, 8: {4, nil}, 9: {8, nil}, 10: {3, nil}, 11: {6, nil}, 12: {3, skipHistograms}}
)

func skipNumbers(f *codec.Fields, count int) {
	for range count {
		f.Number()
	}
}

func skipString(f *codec.Fields) { f.Bytes() }

// skipMasked passes over a mask, and a number for each of its bits.
func skipMasked(f *codec.Fields) { skipNumbers(f, bits.OnesCount64(f.Number())) }

// skipHistograms passes over two lists of pairs, each of which ends with a 0.
func skipHistograms(f *codec.Fields) {
	for range 2 {
		for f.Number() > 0 {
			f.Number()
		}
	}
}

// take returns the fields of the next entry. If they are cut short it returns all that is left.
func (l layout) take(f *codec.Fields) []byte {
	rest := f.Rest()
	skipNumbers(f, l.numbers)
	if l.tail != nil {
		l.tail(f)
	}
	return rest[:len(rest)-f.Len()]
}

// cutHead is the head of an entry whose kind is missing. It stands where nothing more could be read.
const cutHead = headEscape << 4

func frame(data []byte, layouts map[uint64]layout) []byte {
	framed, f := make([]byte, 0, len(data)), codec.NewFields(data)
	for f.More() {
		kind := f.Number()
		l, known := layouts[kind]
		if !known || f.Bad() {
			return append(framed, cutHead)
		}
		framed = appendEntry(framed, kind, l.take(&f))
	}
	return framed
}

// frameHeap is for a merged heap, whose entries had no kinds either.
func frameHeap(data []byte) []byte {
	f := codec.NewFields(data)
	description := layout{0, func(f *codec.Fields) {
		skipString(f)
		skipNumbers(f, 3)
	}}
	framed := appendEntry(nil, entryHeap, description.take(&f))
	for f.More() {
		framed = appendEntry(framed, entryHeapUse, layout{6, nil}.take(&f))
	}
	return framed
}

// The entries of a journal of tasks that carry the log of a team's member.
const (
	taskLogPart = 1 // region, member, offset, bytes (string)
	taskLogEnd  = 2 // region, member, thread, the log's length
)

// taskLog is a log in parts, which may lie in two journals, and begin anywhere within an entry.
type taskLog struct {
	parts   map[uint64][]byte // by offset
	length  uint64            // of the parts that join up
	framed  []byte
	written bool
}

// frameTaskLogs makes each log one part, of framed entries. The journals around them are framed already.
func frameTaskLogs(journals []*cct.Journal) {
	type key struct {
		process        int
		region, member uint64
	}
	logs := map[key]*taskLog{}
	logOf := func(k key) *taskLog {
		if logs[k] == nil {
			logs[k] = &taskLog{parts: map[uint64][]byte{}}
		}
		return logs[k]
	}
	var ofTasks []*cct.Journal
	for _, j := range journals {
		if j.Stream == cct.TaskStream {
			ofTasks = append(ofTasks, j)
		}
	}
	for _, j := range ofTasks {
		Read(j.Data, func(kind uint64, f *codec.Fields) bool {
			if kind == taskLogPart {
				log, offset := logOf(key{j.Process, f.Number(), f.Number()}), f.Number()
				log.parts[offset] = f.Bytes()
			}
			return true
		})
	}
	for _, log := range logs {
		log.join()
	}
	for _, j := range ofTasks {
		var data []byte
		whole := Read(j.Data, func(kind uint64, f *codec.Fields) bool {
			fields := f.Rest()
			if kind == taskLogPart || kind == taskLogEnd {
				region, member := f.Number(), f.Number()
				if rest := logOf(key{j.Process, region, member}).rewrite(kind, f); !f.Bad() {
					fields = codec.Append(nil, region, member, rest)
				}
			}
			data = appendEntry(data, kind, fields)
			return true
		})
		if !whole {
			data = append(data, cutHead)
		}
		j.Data = data
	}
}

func (l *taskLog) join() {
	var log []byte
	for part := l.parts[0]; len(part) > 0; part = l.parts[uint64(len(log))] {
		log = append(log, part...)
	}
	l.length, l.framed = uint64(len(log)), frame(log, version1TaskLog)
}

// rewrite gives an entry's fields after its region and member. The first part takes the whole log, and the others
// are empty parts at its end.
func (l *taskLog) rewrite(kind uint64, f *codec.Fields) codec.Raw {
	if kind == taskLogEnd {
		thread, length := f.Number(), f.Number()
		if length != l.length {
			return codec.Append(nil, thread, len(l.framed)+1) // a part is missing
		}
		return codec.Append(nil, thread, len(l.framed))
	}
	f.Number()
	f.Bytes()
	if l.written || f.Bad() {
		return codec.Append(nil, len(l.framed), "")
	}
	l.written = true
	return codec.Append(nil, 0, l.framed)
}
