package merge

// A part leaves its process as a head, which is small and is reduced, and values,
// which are large and are read only when the result is. docs/formats.md has the encoding.

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/system/memlimit"
)

// Limits on what a head may claim.
const (
	maxRanks   = 1 << 24
	maxMetrics = 1 << 10 // more than a database takes
	maxPiece   = 1 << 30
)

// ValuesSize returns the number of bytes that WriteValues writes.
func (p *partial) ValuesSize() (size int64) {
	for _, s := range p.stores {
		size += s.size
	}
	return size
}

// WriteValues writes the part's rows and traces: its own, then those of the parts
// that it absorbed, in order.
func (p *partial) WriteValues(w io.Writer) error {
	buffer := make([]byte, 1<<20)
	for _, s := range p.stores {
		n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(s.in, 0, s.size), buffer)
		if err != nil {
			return err
		}
		if n < s.size {
			return damaged(s.name, io.ErrUnexpectedEOF)
		}
	}
	return nil
}

// Head encodes all of the part but its values.
func (p *partial) Head() []byte {
	head := codec.Append(nil, p.ValuesSize(), math.Float64bits(p.threshold), codec.AppendTree(nil, p.candidates),
		len(p.segments))
	starts, end := map[*store]int64{}, int64(0)
	for _, s := range p.stores {
		starts[s], end = end, end+s.size
	}
	locate := func(s *store, e extent) { head = codec.Append(head, starts[s]+e.Offset, uint64(e.Size), uint64(e.Sum)) }
	numbers := map[*segment]int{}
	for i, s := range p.segments {
		numbers[s] = i + 1
		locate(s.store, s.extent)
	}
	for _, k := range p.ranks {
		description, _ := json.Marshal(k) // of plain data, which cannot fail
		head = codec.Append(head, numbers[k.segment], description)
		if len(k.Streams) > 0 {
			locate(k.segment.store, k.journals)
		}
		for _, s := range k.all() {
			head = codec.Append(head, len(s.Pieces))
			for _, e := range s.Pieces {
				locate(k.segment.store, e)
			}
		}
	}
	return binary.LittleEndian.AppendUint32(head, crc32.Checksum(head, castagnoli))
}

// openPartial restores a part from its head. Its values are read when a result needs
// them, and are not closed. The name is for errors.
func openPartial(name string, head []byte, values io.ReaderAt) (*partial, error) {
	end := len(head) - crc32.Size
	if end < 0 || crc32.Checksum(head[:end], castagnoli) != binary.LittleEndian.Uint32(head[end:]) {
		return nil, damaged(name, errors.New("its head fails its checksum"))
	}
	f := codec.NewFields(head[:end])
	s := &store{name: name, in: values, size: int64(f.Below(math.MaxInt64 / 2))}
	p := &partial{threshold: math.Float64frombits(f.Number()), stores: []*store{s}}
	var err error
	p.candidates, err = codec.Tree(f.Bytes())
	if err != nil {
		return nil, damaged(name, err)
	}
	// What follows is extents, of three bytes at least, and JSON.
	const extentBytes = 16
	var spent memlimit.Budget
	segments := int(f.Below(uint64(f.Len()) + 1))
	if err := spent.Spend(f.Len()/3+4*segments, extentBytes); err != nil {
		return nil, damaged(name, err)
	}
	for range segments {
		p.segments = append(p.segments, &segment{store: s, extent: s.readExtent(&f)})
	}
	if !p.readRanks(&f, &spent) {
		return nil, damaged(name, cmp.Or(spent.Err(), errors.New("its head is malformed")))
	}
	return p, nil
}

func (s *store) readExtent(f *codec.Fields) extent {
	offset := f.Below(uint64(s.size))
	return extent{int64(offset), uint32(f.Below(min(uint64(s.size)-offset+1, maxPiece))), uint32(f.Number())}
}

func (p *partial) readRanks(f *codec.Fields, spent *memlimit.Budget) bool {
	for f.More() {
		number, k := f.Below(uint64(len(p.segments))+1), &rank{}
		if spent.Unmarshal(f.Bytes(), k) != nil || !k.valid() {
			return false
		}
		if number > 0 {
			k.segment = p.segments[number-1]
		} else if len(k.Streams) > 0 || len(k.all()) > 0 {
			return false
		}
		if len(k.Streams) > 0 {
			k.journals = p.stores[0].readExtent(f)
		}
		for _, s := range k.all() {
			for range f.Below(uint64(f.Len()) + 1) {
				s.Pieces = append(s.Pieces, p.stores[0].readExtent(f))
			}
			if len(s.Pieces) == 0 {
				return false
			}
		}
		p.ranks = append(p.ranks, k)
	}
	return !f.Bad()
}
