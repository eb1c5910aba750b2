package structure

import (
	"encoding/binary"

	"github.com/hpcimb/hpcimb/cct"
)

// coder writes a table as a record of the cache, or reads it back, so that one
// description of the fields serves both ways. Numbers are varints. A string is
// its index among those of the record, and on first use its length and bytes.
type coder struct {
	reading, bad bool
	data         []byte         // written so far, or still to be read
	strings      []string       // when reading
	indexes      map[string]int // when writing
}

func codeNumber[T ~uint8 | int32 | int | uint64](c *coder, n *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
		return
	}
	value, size := binary.Varint(c.data)
	c.require(size > 0)
	*n, c.data = T(value), c.data[max(size, 0):]
}

// require marks a record as bad unless ok.
func (c *coder) require(ok bool) { c.bad = c.bad || !ok }

// length codes the number of items that follow, each of at least a byte.
func (c *coder) length(n int) int {
	codeNumber(c, &n)
	if c.reading && (n < 0 || n > len(c.data)) {
		c.bad = true
		return 0
	}
	return n
}

func (c *coder) string(s *string) {
	if c.reading {
		var index int
		codeNumber(c, &index)
		if index == len(c.strings) {
			n := c.length(0)
			c.strings, c.data = append(c.strings, string(c.data[:n])), c.data[n:]
		}
		c.require(0 <= index && index < len(c.strings))
		if !c.bad {
			*s = c.strings[index]
		}
		return
	}
	index, known := c.indexes[*s]
	if !known {
		index = len(c.indexes)
		if index == 0 {
			c.indexes = map[string]int{}
		}
		c.indexes[*s] = index
	}
	codeNumber(c, &index)
	if !known {
		c.length(len(*s))
		c.data = append(c.data, *s...)
	}
}

func (c *coder) position(p *cct.Position) {
	c.string(&p.File)
	codeNumber(c, &p.Line)
}

// codeList codes a slice, each item by a call of item.
func codeList[T any](c *coder, list *[]T, item func(int, *T)) {
	if n := c.length(len(*list)); c.reading && n > 0 {
		*list = make([]T, n)
	}
	for i := range *list {
		item(i, &(*list)[i])
	}
}

func (h *funcInfo) code(c *coder) {
	c.position(&h.Source)
	c.string(&h.Name)
	c.string(&h.Host)
	c.string(&h.Symbol)
}

func (n *scopeTable) code(c *coder) {
	codeList(c, &n.Nodes, func(i int, node *scopeNode) {
		codeNumber(c, &node.Parent)
		c.require(inFunction <= node.Parent && int(node.Parent) < i)
		codeNumber(c, &node.Address)
		codeNumber(c, &node.Frame.Kind)
		c.require(node.Frame.Kind == cct.Inlined || node.Frame.Kind == cct.Loop)
		c.string(&node.Frame.Name)
		c.string(&node.Frame.Symbol)
		c.position(&node.Frame.Source)
		c.position(&node.Frame.Call)
	})
	var previous uint64
	codeList(c, &n.Rows, func(_ int, row *scopeRow) {
		step := row.Start - previous
		codeNumber(c, &step)
		previous += step
		if c.reading {
			row.Start = previous
		}
		codeNumber(c, &row.Node)
		c.require(inFunction <= row.Node && int(row.Node) < len(n.Nodes))
		c.position(&row.Position)
	})
}
