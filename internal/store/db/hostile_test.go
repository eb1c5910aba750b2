package db

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// forger makes variants of a sound database, with valid checksums.
type forger struct {
	sound []byte
	file  *File
	w     *writer
}

func newForger(t tp.T) forger {
	sound := encode(t, example(t))
	w, err := newWriter(nil, 1)
	require.NoError(t, err)
	return forger{sound, open(t, sound), w}
}

// forge keeps all sections but those that change writes anew.
func (f forger) forge(t tp.T, change func(w *writer)) []byte {
	var out bytes.Buffer
	w := &writer{out: &out, encoder: f.w.encoder}
	w.raw(f.sound)
	for name, b := range f.file.sections {
		w.index = codec.Append(w.index, name, appendList(nil, b))
	}
	change(w)
	require.NoError(t, w.finish())
	return out.Bytes()
}

func TestImpossibleSizesAreRefused(t *testing.T) {
	f := newForger(t)
	claim := func(change func(*block)) func(*writer) {
		return func(w *writer) {
			b := w.place(w.pack(bytes.Repeat([]byte("null "), 100)))
			change(&b)
			w.index = codec.Append(w.index, rulesSection, appendList(nil, b))
		}
	}
	deep, long := cct.NewTree(), cct.NewTree()
	for id := range cct.ContextID(cct.MaxDepth + 1) {
		deep.Child(id, cct.Frame{Kind: cct.Function, Name: "f"})
	}
	long.Child(0, cct.Frame{Kind: cct.Function, Name: strings.Repeat("f", cct.MaxName+1)})
	for _, c := range []struct {
		want   string
		change func(*writer)
	}{
		{"impossible place or size", claim(func(b *block) { b.length = maxBlock })},
		{"impossible place or size", claim(func(b *block) { b.size, b.length = maxBlock, maxBlock })},
		{"impossible place or size", claim(func(b *block) { b.offset = 1 << 63 })},
		{"its stated size", claim(func(b *block) { b.length = b.size + 1 })},
		{"its stated size", claim(func(b *block) { b.length++ })},
		{"frames deep", func(w *writer) { w.section(treeSection, codec.AppendTree(nil, deep)) }},
		{"invalid frame", func(w *writer) { w.section(treeSection, codec.AppendTree(nil, long)) }},
		{"at most 256", func(w *writer) { w.json(runSection, cct.Run{Metrics: make([]cct.Metric, maxMetrics+1)}) }},
		{"malformed", func(w *writer) { w.section(tilesSection, []byte{0}) }},
		{"malformed", func(w *writer) { w.section(tracesSection, []byte{0}) }},
	} {
		err := readAll(f.forge(t, c.change))
		assert.ErrorContains(t, err, "test.hpcimb is damaged")
		assert.ErrorContains(t, err, c.want)
	}
}

func TestContentsThatCompressTooWellRoundTrip(t *testing.T) {
	c := example(t)
	c.Rules[0].Text = string(bytes.Repeat([]byte("#"), 1<<20))
	got, err := open(t, encode(t, c)).Rules()
	require.NoError(t, err)
	assert.True(t, c.Rules[0] == got[0])
}

// FuzzBlocks replaces the contents of a block of any kind, behind a valid checksum.
func FuzzBlocks(f *testing.F) {
	forger := newForger(f)
	var changes []func(w *writer, data []byte)
	kind := func(sound block, change func(w *writer, data []byte)) {
		data, err := forger.file.read(sound)
		require.NoError(f, err)
		f.Add(uint8(len(changes)), data)
		changes = append(changes, change)
	}
	for _, name := range slices.Sorted(maps.Keys(forger.file.sections)) {
		kind(forger.file.sections[name], func(w *writer, data []byte) { w.section(name, data) })
	}
	index, _ := readFooter(forger.sound[len(forger.sound)-footerSize:])
	kind(index, func(w *writer, data []byte) { w.index = slices.Clone(data[:min(len(data), maxIndex)]) })
	d, err := forger.file.Data()
	require.NoError(f, err)
	m, err := d.matrix()
	require.NoError(f, err)
	kind(m.tiles[0], func(w *writer, data []byte) {
		w.section(tilesSection, appendList(codec.Append(nil, m.span), w.place(w.pack(data))))
	})
	trace, err := d.readTraceList(0)
	require.NoError(f, err)
	lists := func(w *writer, list []byte) {
		w.section(tracesSection, appendList([]byte{2}, w.raw(list), w.raw(list)))
	}
	kind(d.lists.value[0], lists)
	kind(trace[0], func(w *writer, data []byte) { lists(w, appendList([]byte{1}, w.place(w.pack(data)))) })

	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		if err := readAll(forger.forge(t, func(w *writer) { changes[int(which)%len(changes)](w, data) })); err != nil {
			require.ErrorContains(t, err, "test.hpcimb is damaged")
		}
	})
}

// FuzzFile changes any bytes of the file.
func FuzzFile(f *testing.F) {
	f.Add(encode(f, example(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := readAll(data); err != nil {
			require.ErrorContains(t, err, "test.hpcimb")
		}
	})
}
