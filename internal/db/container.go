// Package db is the database file: a merged measurement and the verdict on it,
// in one self-contained file of which a command reads only what it needs.
// docs/formats.md is the specification.
package db

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/hpcimb/hpcimb/internal/wire"
)

// Suffix ends the name of a database that the user did not name.
const Suffix = ".hpcimb"

// Version is the newest format that is understood, and the one that is written.
const Version = 1

const (
	magic      = "HPCIMB-D"
	headerSize = len(magic) + 4
	// The footer locates the index: its offset, size and checksum, and the magic again.
	footerSize = 8 + 4 + 4 + len(magic)
	// maxBlock bounds what one block may decompress to. The largest is the
	// statistics, at about 100 bytes a context.
	maxBlock = 1 << 30
)

// The names of sections. A section is a list of blocks; a reader skips unknown ones.
const (
	runSection     = "run"
	treeSection    = "tree"
	summarySection = "statistics"
	reportSection  = "report"
	rulesSection   = "rules"
	sourcesSection = "sources"
	rowsSection    = "rows"
	traceSection   = "trace/" // followed by the worker's number
)

// block is one compressed and checksummed piece of the file.
type block struct {
	offset uint64
	size   uint32
	sum    uint32
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func appendFooter(to []byte, index block) []byte {
	to = binary.LittleEndian.AppendUint64(to, index.offset)
	to = binary.LittleEndian.AppendUint32(to, index.size)
	return append(binary.LittleEndian.AppendUint32(to, index.sum), magic...)
}

func readFooter(footer []byte) (block, bool) {
	le := binary.LittleEndian
	return block{le.Uint64(footer), le.Uint32(footer[8:]), le.Uint32(footer[12:])}, string(footer[16:]) == magic
}

func appendSection(index []byte, name string, blocks []block) []byte {
	var list []byte
	var end uint64
	for _, b := range blocks {
		list, end = wire.Append(list, b.offset-end, uint64(b.size), uint64(b.sum)), b.offset+uint64(b.size)
	}
	return wire.Append(index, name, list)
}

func readIndex(data []byte) (map[string][]block, bool) {
	sections := map[string][]block{}
	for f := wire.NewFields(data); f.More(); {
		name, list := f.Text(), wire.NewFields(f.Bytes())
		var end uint64
		for list.More() {
			b := block{end + list.Number(), uint32(list.Number()), uint32(list.Number())}
			sections[name], end = append(sections[name], b), b.offset+uint64(b.size)
		}
		if f.Bad() || list.Bad() {
			return nil, false
		}
	}
	return sections, true
}
