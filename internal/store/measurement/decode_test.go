package measurement

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/wire"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// fakeProcess is the process record of a made-up file, whose period is 1,000 µs.
type fakeProcess struct {
	run, program     string
	rank, ranks, pid int
	forked, untraced bool
	events           []any
}

const fakeEpoch = 1_700_000_000_000_000_000

// The nodes of fakeProcess.begin.
const (
	nodeMain = iota + 1
	nodeWork
	nodeRead
)

// header writes the first chunk.
func (p fakeProcess) header() *wire.Builder {
	b := &wire.Builder{}
	b.Record(wire.Process, append([]any{p.run, "node", "job", "/bin/" + p.program, p.rank + 1, p.ranks, p.pid, p.forked,
		int64(time.Millisecond), !p.untraced, int64(fakeEpoch)}, p.events...)...)
	b.Flush()
	return b
}

// begin adds a module, three nodes and the first thread, which starts at the epoch.
func (p fakeProcess) begin() *wire.Builder {
	b := p.header()
	b.Record(wire.Module, 2, "/bin/app", []byte{0xab, 0x01}, 0)
	b.Record(wire.Nodes, 1, 2<<1|1, 0x1010, 1, 2<<1, 0x2020, 2, wire.SyscallModule<<1, 1)
	b.Record(wire.Thread, 0, p.pid, 0, true)
	return b
}

// file is a whole process that takes the given entries.
func (p fakeProcess) file(entries ...codec.Raw) []byte {
	b := p.begin()
	b.Record(wire.Entries, 0, slices.Concat(entries...))
	b.Record(wire.End, wire.EndExit)
	return b.Flush()
}

func regularEntry(node int) codec.Raw { return codec.Append(nil, node<<1) }

func taggedEntry(node, tag int, values ...any) codec.Raw {
	return codec.Append(codec.Append(nil, node<<1|1, tag), values...)
}

func decodeFile(t *testing.T, data []byte) *cct.Profile {
	t.Helper()
	file, h, err := readHeader(data)
	require.NoError(t, err)
	p := &cct.Profile{Period: h.period, Metrics: h.metrics(), Traced: h.traced}
	require.NoError(t, newDecoder(p).add("file", file, h))
	require.NoError(t, p.Validate())
	return p
}

// spansOf makes a trace from pairs of a node and its end in microseconds.
func spansOf(pairs ...int) (spans []cct.Span) {
	for pair := range slices.Chunk(pairs, 2) {
		spans = append(spans, cct.Span{Context: cct.ContextID(pair[0]), End: fakeEpoch + cct.Time(pair[1])*1000})
	}
	return spans
}

func TestDecodeCostsExactly(t *testing.T) {
	for _, untraced := range []bool{false, true} {
		p := decodeFile(t, fakeProcess{untraced: untraced, events: []any{"cycles", "misses"}}.file(
			regularEntry(nodeWork),
			taggedEntry(nodeWork, wire.TagRepeat+1),
			taggedEntry(nodeWork, wire.TagEvent, 1, 70),
			taggedEntry(nodeMain, wire.TagRunning, 1500, 900, 1),
			taggedEntry(nodeRead, wire.TagBlocked, 2500, 2),
			regularEntry(nodeWork)))
		assert.Equal(t, []cct.Module{{Path: "/bin/app", BuildID: "ab01"}}, p.Modules)
		assert.Equal(t, []cct.Frame{{Kind: cct.Syscall, Name: "[read]"}}, p.Frames)
		assert.Equal(t, []cct.Node{{}, {Address: cct.Address{Value: 0x1010, Return: true}},
			{Parent: nodeMain, Address: cct.Address{Value: 0x2020}}, {Parent: nodeMain, Module: cct.Named}}, p.Nodes)
		assert.Equal(t, []cct.Metric{{Name: "cycles", Unit: cct.Count}, {Name: "misses", Unit: cct.Count}},
			p.Metrics[3:])
		want := cct.Thread{Main: true, Start: fakeEpoch, End: fakeEpoch + 9e6, Queued: 600 * time.Microsecond,
			Nodes: []cct.ContextID{nodeWork, nodeMain, nodeRead},
			Costs: []int64{5e6, 5e6, 5, 0, 70, 1.5e6, 0.9e6, 1, 0, 0, 2.5e6, 0, 2, 0, 0}}
		if !untraced {
			want.Trace = spansOf(nodeWork, 4000, nodeMain, 5500, nodeRead, 8000, nodeWork, 9000)
		}
		assert.Equal(t, []cct.Thread{want}, p.Threads)
		assert.Empty(t, p.Warnings)
	}
}

func TestDecodeTracesSayWhatEachTickSaw(t *testing.T) {
	block := func(wall int) codec.Raw { return taggedEntry(nodeRead, wire.TagBlocked, wall, 1) }
	after := func(tag, wall, cpu, samples int) []codec.Raw {
		return []codec.Raw{block(5000), taggedEntry(nodeWork, tag, wall, cpu, samples)}
	}
	for name, c := range map[string]struct {
		entries []codec.Raw
		want    []cct.Span
	}{
		"a short burst stands for a period": {after(wire.TagRunning, 200, 200, 1),
			spansOf(nodeRead, 4200, nodeWork, 5200)},
		"bursts that ticks missed are not": {after(wire.TagRunning, 3000, 3000, 1),
			spansOf(nodeRead, 7000, nodeWork, 8000)},
		"time in the kernel is not cut down": {after(wire.TagInKernel, 3000, 3000, 1),
			spansOf(nodeRead, 5000, nodeWork, 8000)},
		"nor is time without a CPU": {after(wire.TagRunning, 3000, 1000, 1),
			spansOf(nodeRead, 5000, nodeWork, 8000)},
		"time without a sample moves none": {after(wire.TagRunning, 200, 200, 0),
			spansOf(nodeRead, 5000, nodeWork, 5200)},
		"a block between two ticks is unseen": {
			[]codec.Raw{regularEntry(nodeMain), block(600), taggedEntry(nodeWork, wire.TagRunning, 400, 400, 1)},
			spansOf(nodeMain, 1000, nodeWork, 2000)},
		"a block before the first tick is unseen": {
			[]codec.Raw{block(600), taggedEntry(nodeWork, wire.TagRunning, 400, 400, 1)}, spansOf(nodeWork, 1000)},
		"no span is empty": {[]codec.Raw{block(0), taggedEntry(nodeMain, wire.TagRunning, 0, 0, 0),
			regularEntry(nodeWork)}, spansOf(nodeWork, 1000)},
	} {
		assert.Equal(t, c.want, decodeFile(t, fakeProcess{}.file(c.entries...)).Threads[0].Trace, name)
	}
}

func TestDecodeThreadsInTheOrderOfCreation(t *testing.T) {
	b := fakeProcess{pid: 32000}.begin()
	for id, tid := range []int{400, 32001} { // the kernel's ids have wrapped round
		b.Record(wire.Thread, id+1, tid, 0, false)
		b.Record(wire.Placement, id+1, true, []byte{0x0f, byte(id)})
		b.Record(wire.Placement, id+1, id == 1, "")
		b.Record(wire.Entries, id+1, taggedEntry(nodeWork, wire.TagRepeat+id))
		b.Record(wire.ThreadEnd, id+1)
	}
	threads := decodeFile(t, b.Flush()).Threads
	require.Len(t, threads, 3)
	assert.True(t, threads[0].Main)
	assert.Equal(t, []any{"0-3,8", true, []int64{3e6, 3e6, 3}},
		[]any{threads[1].CPUs, threads[1].Team, threads[1].Costs})
	assert.Equal(t, []any{"0-3", false, []int64{2e6, 2e6, 2}},
		[]any{threads[2].CPUs, threads[2].Team, threads[2].Costs})
}

func TestDecodeEndings(t *testing.T) {
	for _, c := range []struct {
		ending int
		forked bool
		want   string
	}{
		{wire.EndExit, false, "^$"}, {wire.EndExec, false, "^$"}, {wire.EndWindow, false, "^$"},
		{wire.EndQuickExit, true, "^$"},
		{wire.EndQuickExit, false, "_exit"}, {wire.EndSuspended, false, "user or namespace"},
	} {
		b := fakeProcess{forked: c.forked}.begin()
		b.Record(wire.End, c.ending)
		assert.Regexp(t, c.want, decodeFile(t, b.Flush()).Threads[0].Cut)
		b.Record(wire.Entries, 0, regularEntry(nodeWork)) // it went on, as after an exec that failed
		assert.Contains(t, decodeFile(t, b.Flush()).Threads[0].Cut, "killed")
	}
}

func TestDecodeWhatALaterReleaseMayAdd(t *testing.T) {
	b := fakeProcess{}.begin()
	b.Record(wire.Thread, 1, 7, 0, false, "a new field")
	b.Record(wire.Nodes, 4, wire.MarkerModule<<1, 0, 1, wire.MarkerModule<<1, 99)
	b.Record(wire.Losses, 1, 5)
	b.Record(wire.Losses, 1, 2)
	b.Record(wire.Losses, 99, 3)
	b.Record(wire.End, wire.EndExit)
	b.Record(200, "a new record")
	p := decodeFile(t, b.Flush())
	assert.Empty(t, p.Warnings)
	assert.Empty(t, p.Threads[0].Cut)
	assert.Equal(t, map[string]int64{"bad_stack": 7, "other": 3}, p.Lost)
	assert.Equal(t, []cct.Frame{{Kind: cct.Marker, Name: cct.PartialStack}, {Kind: cct.Marker, Name: "[marker 99]"}},
		p.Frames[1:])
}

func TestDecodeStopsAtNonsense(t *testing.T) {
	for name, record := range map[string][]any{
		"its own parent":      {wire.Nodes, 0, 4, 0},
		"above the root":      {wire.Nodes, 5, 4, 0},
		"below a system call": {wire.Nodes, 1, 4, 0},
		"unknown module":      {wire.Nodes, 4, 6, 0},
		"half a module":       {wire.Module, 3},
		"half a thread":       {wire.Thread, 1, 7},
		"unknown thread":      {wire.Entries, 1, regularEntry(nodeWork)},
		"unknown node":        {wire.Entries, 0, regularEntry(4)},
		"unknown event":       {wire.Entries, 0, taggedEntry(nodeWork, wire.TagEvent, 0, 1)},
		"half an entry":       {wire.Entries, 0, taggedEntry(nodeWork, wire.TagRunning, 5)},
		"centuries":           {wire.Entries, 0, taggedEntry(nodeWork, wire.TagBlocked, int64(1)<<53, 1)},
	} {
		b := fakeProcess{}.begin()
		b.Record(wire.Entries, 0, regularEntry(nodeWork))
		b.Record(record[0].(wire.Kind), record[1:]...)
		b.Record(wire.Entries, 0, regularEntry(nodeWork))
		p := decodeFile(t, b.Flush())
		assert.Len(t, p.Threads, 1, name)
		assert.Len(t, p.Modules, 1, name)
		assert.Equal(t, []int64{1e6, 1e6, 1}, p.Threads[0].Costs, name)
		assert.Equal(t, "file is damaged", p.Threads[0].Cut, name)
		assert.Len(t, p.Warnings, 1, name)
	}
}

func TestSyscallNames(t *testing.T) {
	for value, want := range map[uint64]string{
		0: "[page fault or stop]", 1: "[read]", 203: "[futex]", 1000: "[system call 999]", 1<<16 | 1: "[read pipe]",
	} {
		assert.Equal(t, want, syscallName(value))
	}
}

// FuzzDecode puts its input behind a valid checksum: as the first record, and after sound ones.
func FuzzDecode(f *testing.F) {
	process := fakeProcess{events: []any{"cycles"}}
	whole := process.file(regularEntry(nodeWork), taggedEntry(nodeRead, wire.TagBlocked, 2500, 2),
		taggedEntry(nodeMain, wire.TagRunning, 1500, 900, 1), taggedEntry(nodeWork, wire.TagEvent, 0, 9),
		taggedEntry(nodeWork, wire.TagRepeat))
	first := len(process.header().Flush())
	f.Add(whole[first+8:])
	f.Add(slices.Concat(whole[20:first], whole[first+8:]))
	f.Fuzz(func(t *testing.T, records []byte) {
		for _, b := range []*wire.Builder{{}, process.header(), process.begin()} {
			b.Records(records)
			if _, _, err := readHeader(b.Flush()); err != nil {
				continue
			}
			p := decodeFile(t, b.Flush())
			for _, thread := range p.Threads {
				var wall int64
				for costs := range slices.Chunk(thread.Costs, len(p.Metrics)) {
					wall += costs[cct.Wall]
				}
				require.EqualValues(t, thread.End-thread.Start, wall)
			}
		}
	})
}

// An entry in a record of its own is too short for the quick way.
func TestTheQuickWayThroughEntriesChangesNothing(t *testing.T) {
	const nodes = 9000 // so that numbers take from one to three bytes
	entry := rapid.Custom(func(t *rapid.T) codec.Raw {
		node := rapid.SampledFrom([]int{0, nodeMain, nodeWork, 63, 64, 8191, 8192, nodes}).Draw(t, "node")
		wall := rapid.SampledFrom([]int{0, 100, 128, 1100, 16383, 16384}).Draw(t, "wall")
		return rapid.SampledFrom([]codec.Raw{
			regularEntry(node), regularEntry(node), regularEntry(node), taggedEntry(node, wire.TagRepeat+1),
			taggedEntry(node, wire.TagRunning, wall, wall, 1), taggedEntry(node, wire.TagRunning, wall, wall/2, 1),
			taggedEntry(node, wire.TagInKernel, wall, wall, 1), taggedEntry(nodeRead, wire.TagBlocked, wall, 1),
		}).Draw(t, "entry")
	})
	var more codec.Raw
	for node := nodeRead + 1; node <= nodes; node++ {
		more = codec.Append(more, node, 2<<1, node)
	}
	testprofile.Check(t, func(r *rapid.T) {
		process := fakeProcess{untraced: rapid.Bool().Draw(r, "untraced")}
		entries := rapid.SliceOfN(entry, 30, 200).Draw(r, "entries")
		together, apart := process.begin(), process.begin()
		together.Record(wire.Nodes, more)
		together.Record(wire.Entries, 0, slices.Concat(entries...))
		apart.Record(wire.Nodes, more)
		for _, e := range entries {
			apart.Record(wire.Entries, 0, e)
		}
		require.Equal(r, decodeFile(t, apart.Flush()).Threads, decodeFile(t, together.Flush()).Threads)
	})
}
