package loops

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/structure/internal/ehframe"
	"github.com/hpcimb/hpcimb/structure/internal/x86"
)

// memory is a program at address 0 in which every call returns.
type memory []byte

func (m memory) Read(address, limit uint64) []byte {
	rest := m[min(address, uint64(len(m))):]
	return rest[:min(limit, uint64(len(rest)))]
}

func (m memory) Piece(uint64) (ehframe.Range, bool) { return ehframe.Range{}, false }
func (m memory) Returns(x86.Instruction) bool       { return true }

func graphOf(code []byte) *Graph {
	return NewGraph(memory(code), ehframe.Range{End: uint64(len(code))})
}

// branch appends a conditional jump to an address.
func branch(code []byte, to int) []byte {
	return binary.LittleEndian.AppendUint32(append(code, 0x0f, 0x85), uint32(to-len(code)-6))
}

func TestHugeFunctions(t *testing.T) {
	const count = 10_000
	var row, ring []byte
	nested := bytes.Repeat([]byte{0x99}, count) // one-byte instructions
	for i := range count {
		row, nested, ring = branch(row, len(row)), branch(nested, count-1-i), branch(ring, 0)
	}
	assert.Len(t, graphOf(row).cycles, count)
	assert.Len(t, graphOf(nested).cycles, maxDepth)
	g := graphOf(ring)
	assert.Len(t, g.cycles[0].blocks, count)
	a := g.Attribute(Source{Sites: make([]Site, count), Scopes: []Scope{{}}})
	assert.Equal(t, &Loop{}, a.Innermost(0, 0, cct.Position{}), "the ways back to one header are one loop")
}

func FuzzLoops(f *testing.F) {
	f.Add(branch(branch([]byte{0x99, 0x99}, 1), 0), []byte{1, 2, 3, 200})
	// lea 12(%rip),%rdx; movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax; jmp start; ret; the table
	f.Add(
		[]byte("\x48\x8d\x15\x0c\x00\x00\x00\x48\x63\x04\x82\x48\x01\xd0\xff\xe0"+
			"\xeb\xee\xc3\xfd\xff\xff\xff\xff\xff\xff\xff"), []byte{7, 90})
	f.Add([]byte("\x74\x04\x89\x07\xff\xc0\x89\x07\x39\xc1\x75\xf6\x99\x75\xfd\x75\xef\xc3"),
		[]byte{1, 2, 2, 2, 67, 67})
	f.Fuzz(func(t *testing.T, code, lines []byte) {
		g := graphOf(code)
		s := Source{Sites: make([]Site, len(g.Code)), Directive: cct.Position{File: "f", Line: len(lines) % 3},
			Scopes: []Scope{{}, {0, cct.Position{File: "f", Line: 3}}, {1, cct.Position{File: "f", Line: 5}}, {}}}
		for i := range min(len(lines), 1) * len(s.Sites) {
			b := int(lines[i%len(lines)])
			s.Sites[i] = Site{int32(b >> 6), cct.Position{File: "f", Line: b & 15}, b >> 4 & 3}
		}
		for c, cycle := range g.cycles {
			for _, b := range cycle.blocks {
				require.True(t, g.holds(int32(c), b))
			}
		}
		a := g.Attribute(s)
		for i, site := range s.Sites {
			seen := map[*Loop]bool{}
			for l := a.Innermost(i, site.Scope, site.Position); l != nil; l = l.Parent {
				require.False(t, seen[l], "a loop is nested in itself")
				require.Equal(t, site.Scope, l.scope)
				seen[l] = true
			}
			require.LessOrEqual(t, len(seen), maxDepth)
		}
	})
}
