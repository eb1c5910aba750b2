package hpctoolkit_test

// A writer of small databases. Its records are longer than version 4.0's, as a later one's may be.

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Kinds of identifier.
const (
	node = iota
	rank
	thread
	stream
)

// profile has exclusive values by stack. A stack's steps are joined by ";": a function's
// name, "inline NAME", "loop N" or "line N". A first step of "?" means that unwinding failed.
type profile struct {
	ids   [][2]int
	costs map[string][]float64
	trace []tick
}

type tick struct {
	ms    int
	stack string // "" for a thread that is not running
}

type database struct {
	metrics  []string
	profiles []profile
	excess   float64 // of the summary over the truth
}

type image []byte

func newImage(tag string, sections int) *image {
	m := image("HPCTOOLKIT" + tag + "\x04\x01" + strings.Repeat("\x00", 16*sections))
	return &m
}

func pack(fields ...any) (data []byte) {
	for _, f := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, f)
	}
	return data
}

func (m *image) put(fields ...any) uint64 {
	*m = append(*m, make([]byte, -len(*m)&7)...)
	at := uint64(len(*m))
	*m = append(*m, pack(fields...)...)
	return at
}

func (m *image) text(s string) uint64 { return m.put([]byte(s + "\x00")) }

func (m *image) section(index int, fields ...any) {
	at := m.put(fields...)
	copy((*m)[16+16*index:], pack(uint64(len(*m))-at, at))
}

// lineage lists a stack and all above it, ending with the entry point.
func lineage(stack string) (stacks []string) {
	if !strings.HasPrefix(stack, "?") {
		stack = "!;" + stack
	}
	for ; strings.Contains(stack, ";"); stack = stack[:strings.LastIndex(stack, ";")] {
		stacks = append(stacks, stack)
	}
	return append(stacks, stack)
}

func (d database) contexts() []string {
	all := []string{"", "!", "?"}
	for _, p := range d.profiles {
		for stack := range p.costs {
			all = append(all, lineage(stack)...)
		}
		for _, t := range p.trace {
			if t.stack != "" {
				all = append(all, lineage(t.stack)...)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (d database) meta(contexts []string) []byte {
	m := newImage("meta", 8)
	m.section(0, m.text("app"), m.text(""))
	m.section(1, m.put(m.text("NODE"), m.text("RANK"), m.text("THREAD"), m.text("GPUSTREAM")), uint8(4))
	point, execution := m.put(m.text("point"), uint64(1)), m.put(m.text("execution"), uint64(2))
	var metrics []byte
	for i, name := range d.metrics {
		scopes := m.put(point, uint64(2*i), execution, uint64(2*i+1))
		sums := m.put(execution, m.text("$$"), uint16(2), uint16(99), uint32(0), execution, m.text("$$"), uint16(0),
			uint16(50+i), uint32(0))
		metrics = append(metrics, pack(m.text(name), scopes, sums, uint16(2), uint16(2), [12]byte{})...)
	}
	m.section(2, m.put(metrics), uint32(len(d.metrics)), []byte{40, 16, 24})
	file := m.put(uint64(0), m.text("src/home/app.c"))
	var children func(parent string) []byte
	children = func(parent string) []byte {
		var list []byte
		for id, stack := range contexts {
			if step, ok := strings.CutPrefix(stack, parent+";"); ok && !strings.Contains(step, ";") {
				list = append(list, pack(children(stack), uint32(id), m.context(step, file))...)
			}
		}
		return pack(uint64(len(list)), m.put(list))
	}
	m.section(3, m.put(children("!"), uint32(1), uint32(1), uint64(0), children("?"),
		uint32(slices.Index(contexts, "?")), uint32(0), uint64(0)), uint16(2), uint8(32))
	return append(*m, "_meta.db"...)
}

// context is the end of a context's record. A function is in the binary that ends its name in brackets, or in app.
func (m *image) context(step string, file uint64) []byte {
	word, rest, _ := strings.Cut(step, " ")
	if line, err := strconv.Atoi(rest); err == nil {
		return pack([]byte{2, 0, map[string]byte{"loop": 1, "line": 2}[word], 2}, uint64(0), file, uint64(line))
	}
	relation, binary := byte(1), "app"
	if word == "inline" {
		relation, step = 2, rest
	}
	if _, library, ok := strings.Cut(step, " [lib"); ok {
		binary, file = "lib"+strings.TrimSuffix(library, "]"), 0
	}
	module := m.put(uint64(0), m.text("/opt/"+binary))
	if strings.HasPrefix(step, "<omp") {
		module, file = 0, 0
	}
	return pack([]byte{1, relation, 0, 1}, uint64(0), m.put(m.text(step), module, uint64(0x40), file, uint64(1)))
}

func (m *image) block(values map[int][]float64, id func(metric int) int) []byte {
	var pairs, index []byte
	for _, context := range slices.Sorted(maps.Keys(values)) {
		index = append(index, pack(uint32(context), uint64(len(pairs)/10))...)
		for metric, value := range values[context] {
			pairs = append(pairs, pack(uint16(id(metric)), value)...)
		}
	}
	return pack(uint64(len(pairs)/10), m.put(pairs), uint64(len(values)), m.put(index))
}

func (d database) values(contexts []string) []byte {
	m, summary := newImage("prof", 2), make([]float64, len(d.metrics))
	var infos []byte
	for _, p := range d.profiles {
		values := map[int][]float64{}
		for _, stack := range slices.Sorted(maps.Keys(p.costs)) {
			ids := []int{0, len(contexts) + len(values)} // the second is an instruction, which meta.db leaves out
			for _, above := range lineage(stack) {
				ids = append(ids, slices.Index(contexts, above))
			}
			for metric, cost := range p.costs[stack] {
				summary[metric] += cost
				for _, id := range ids {
					if values[id] == nil {
						values[id] = make([]float64, len(d.metrics))
					}
					values[id][metric] += cost
				}
			}
		}
		tuple := pack(uint64(len(p.ids)))
		for _, id := range p.ids {
			tuple = append(tuple, pack(uint32(id[0]), uint32(id[1]), uint64(id[1]))...)
		}
		infos = append(infos, pack(m.block(values, func(i int) int { return 2*i + 1 }), m.put(tuple), [16]byte{})...)
	}
	summary[0] += d.excess
	first := pack(m.block(map[int][]float64{0: summary}, func(i int) int { return 50 + i }), uint64(0),
		uint64(1), uint64(0))
	m.section(0, m.put(first, infos), uint32(len(d.profiles)+1), uint8(56))
	return append(*m, "_prof.db"...)
}

func (d database) traces(contexts []string) []byte {
	m := newImage("trce", 1)
	var heads []byte
	for i, p := range d.profiles {
		var line []byte
		for _, t := range p.trace {
			id := 0
			if t.stack != "" {
				id = slices.Index(contexts, lineage(t.stack)[0])
			}
			line = append(line, pack(uint64(epoch+t.ms*1e6), uint32(id))...)
		}
		at := m.put(line)
		heads = append(heads, pack(uint64(i+1), at, at+uint64(len(line)), uint64(0))...)
	}
	m.section(0, m.put(heads), uint32(len(d.profiles)), uint32(32), uint64(0), uint64(0))
	return append(*m, "trace.db"...)
}

const epoch = 1_700_000_000_000_000_000

func (d database) files() map[string][]byte {
	contexts := d.contexts()
	files := map[string][]byte{"meta.db": d.meta(contexts), "profile.db": d.values(contexts)}
	if slices.ContainsFunc(d.profiles, func(p profile) bool { return p.trace != nil }) {
		files["trace.db"] = d.traces(contexts)
	}
	return files
}

func write(t *testing.T, files map[string][]byte) string {
	folder := t.TempDir()
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
	return folder
}
