package merge

// A part leaves its process as a head, which is small and is reduced, and values,
// which are large and are read only when the result is. docs/formats.md has the encoding.

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/internal/wire"
)

// Limits on what a head may claim.
const (
	maxWidth = 1 << 12
	maxRanks = 1 << 24
	maxPiece = 1 << 30
)

// ValuesSize returns the number of bytes that WriteValues writes.
func (p *Part) ValuesSize() (size int64) {
	for _, s := range p.stores {
		size += s.size
	}
	return size
}

// WriteValues writes the part's rows and traces: its own, then those of the parts
// that it absorbed, in order.
func (p *Part) WriteValues(w io.Writer) error {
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
func (p *Part) Head() []byte {
	p.grow()
	head := wire.Append(nil, p.ValuesSize(), p.width, codec.AppendTree(nil, p.tree))
	for id, keep := range p.kept {
		head = wire.Append(head, keep)
		for _, sum := range p.sum(cct.ContextID(id)) {
			head = binary.AppendUvarint(head, uint64(sum))
		}
	}
	starts, end := map[*store]int64{}, int64(0)
	for _, s := range p.stores {
		starts[s], end = end, end+s.size
	}
	head = wire.Append(head, len(p.origins))
	for _, o := range p.origins {
		head = wire.Append(head, len(o.table))
		for _, id := range o.table {
			head = binary.AppendUvarint(head, uint64(id))
		}
	}
	for _, k := range p.ranks {
		description, _ := json.Marshal(k) // of plain data, which cannot fail
		head = wire.Append(head, slices.Index(p.origins, k.origin), description)
		for _, s := range k.all() {
			head = wire.Append(head, len(s.Pieces))
			for _, e := range s.Pieces {
				head = wire.Append(head, starts[k.origin.store]+e.Offset, uint64(e.Size), uint64(e.Sum))
			}
		}
	}
	return binary.LittleEndian.AppendUint32(head, crc32.Checksum(head, castagnoli))
}

// all returns the workers, and the helpers if there are any.
func (k *rank) all() (all []*stored) {
	for i := range k.Workers {
		all = append(all, &k.Workers[i])
	}
	if k.Helpers != nil {
		all = append(all, k.Helpers)
	}
	return all
}

// OpenPart restores a part from its head. Its values are read when a result needs
// them, and are not closed. The name is for errors.
func OpenPart(name string, head []byte, values io.ReaderAt) (*Part, error) {
	end := len(head) - crc32.Size
	if end < 0 || crc32.Checksum(head[:end], castagnoli) != binary.LittleEndian.Uint32(head[end:]) {
		return nil, damaged(name, errors.New("its head fails its checksum"))
	}
	f := wire.NewFields(head[:end])
	s := &store{name: name, in: values, size: int64(f.Below(math.MaxInt64 / 2))}
	p := &Part{width: int(f.Below(maxWidth)), stores: []*store{s}}
	var err error
	if p.tree, err = codec.Tree(f.Bytes()); err != nil {
		return nil, damaged(name, err)
	}
	if !p.readSums(&f) || !p.readOrigins(&f) || !p.readRanks(&f) {
		return nil, damaged(name, errors.New("its head is malformed"))
	}
	return p, nil
}

func (p *Part) readSums(f *wire.Fields) bool {
	if p.tree.Len()*(p.width+1) > f.Len() {
		return false
	}
	p.grow()
	for id := range p.kept {
		p.kept[id] = f.Number() != 0
		for m := range p.width {
			p.sums[id*p.width+m] = int64(f.Below(math.MaxInt64))
		}
	}
	return !f.Bad()
}

func (p *Part) readOrigins(f *wire.Fields) bool {
	for range f.Below(uint64(f.Len()) + 1) {
		o := &origin{store: p.stores[0]}
		for range f.Below(uint64(f.Len()) + 1) {
			o.table = append(o.table, cct.ContextID(f.Below(uint64(p.tree.Len()))))
		}
		if o.table == nil && len(p.origins) > 0 { // only a lone job's ids can be unchanged
			return false
		}
		p.origins = append(p.origins, o)
	}
	return !f.Bad()
}

func (p *Part) readRanks(f *wire.Fields) bool {
	size := uint64(p.stores[0].size)
	for f.More() {
		number, k := f.Below(uint64(len(p.origins))), &rank{}
		if json.Unmarshal(f.Bytes(), k) != nil || f.Bad() || !k.valid(p.width) {
			return false
		}
		for _, s := range k.all() {
			for range f.Below(uint64(f.Len()) + 1) {
				offset := f.Below(size)
				s.Pieces = append(s.Pieces, extent{int64(offset), uint32(f.Below(min(size-offset+1, maxPiece))), uint32(f.Number())})
			}
			if len(s.Pieces) == 0 {
				return false
			}
		}
		k.origin, p.ranks = p.origins[number], append(p.ranks, k)
	}
	return !f.Bad()
}

func (k *rank) valid(width int) bool {
	if k.Rank < 0 || k.Rank >= maxRanks || k.Ranks >= maxRanks {
		return false
	}
	run := cct.Run{Metrics: k.Metrics, Period: k.Period}
	for _, s := range k.all() {
		if run.Workers = append(run.Workers, s.Worker); s.Worker.Rank != k.Rank {
			return false
		}
	}
	return len(run.Workers) == 0 || run.Validate() == nil && len(k.Metrics) == width
}
