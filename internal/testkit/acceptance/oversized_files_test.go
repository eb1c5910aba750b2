//go:build linux && amd64

package acceptance

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hpcimb/hpcimb/internal/store/codec"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
)

// Builders of small files that expand to more than a reader may hold.

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

// repeated is a gzip file that holds a head and then some MiB of one piece.
func repeated(head, piece string, mebibytes int) string {
	return gzipped(head) + strings.Repeat(gzipped(strings.Repeat(piece, 1<<20/len(piece))), mebibytes)
}

func numbered(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

func deepFolded(i int) string { return fmt.Sprint(i, strings.Repeat(";a", 4000), " 1\n") }

// message is a field of a protocol buffer that holds the given bytes.
func message(field int, body string) string { return string(codec.Append(nil, field<<3|2, body)) }

func numbers(values ...any) string { return string(codec.Append(nil, values...)) }

func fixed(values ...any) (text string) {
	for _, value := range values {
		data, _ := binary.Append(nil, binary.LittleEndian, value)
		text += string(data)
	}
	return text
}

func castagnoli(data string) uint32 {
	return crc32.Checksum([]byte(data), crc32.MakeTable(crc32.Castagnoli))
}

func cubeFile(anchor string, members ...string) string {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for members = append(members, "anchor.xml", anchor); len(members) > 0; members = members[2:] {
		_ = w.WriteHeader(&tar.Header{Name: members[0], Size: int64(len(members[1]))})
		_, _ = w.Write([]byte(members[1]))
	}
	_ = w.Close()
	return archive.String()
}

// denseCube has so many call paths and threads, and values for one of the paths.
func denseCube(n int) string {
	anchor := `<cube><metrics><metric id="0" type="EXCLUSIVE"><uniq_name>time</uniq_name><dtype>DOUBLE</dtype>` +
		`</metric></metrics><program><region id="0"><name>f</name></region>` + strings.Repeat("<cnode/>", n) +
		`</program><system><systemtreenode><locationgroup>` +
		numbered(n, func(i int) string { return fmt.Sprintf(`<location Id="%d"><rank>%[1]d</rank></location>`, i) }) +
		`</locationgroup></systemtreenode></system></cube>`
	return cubeFile(gzipped(anchor), "0.data", "CUBEX.DATA"+strings.Repeat("\x00", 8*n),
		"0.index", "CUBEX.INDEX"+fixed(uint32(1), uint16(0), uint8(1), uint32(1), uint32(0)))
}

// databaseFile has sound checksums, and sections that are compressed as far as the format allows.
func databaseFile(sections ...string) string {
	const ratio = 1000
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	file, index := "HPCIMB-D"+fixed(uint32(1)), ""
	for ; len(sections) > 0; sections = sections[2:] {
		stored, padding := sections[1], len(sections[1])/ratio
		if padding > 0 { // in a frame that decoders skip
			stored = string(encoder.EncodeAll([]byte(stored), nil)) +
				fixed(uint32(0x184d2a50), uint32(padding), make([]byte, padding))
		}
		index += numbers(sections[0], numbers(len(file), len(stored), len(sections[1]), uint64(castagnoli(stored))))
		file += stored
	}
	return file + index + fixed(uint64(len(file)), uint32(len(index)), castagnoli(index)) + "HPCIMB-D"
}

func partFile(head string) string {
	label := numbers(1, 0, "", "", 0, "", "", "", "")
	head += fixed(castagnoli(head))
	sizes := fixed(uint64(len(label)), uint64(len(head)), uint64(0))
	return "HPCIMB-P" + fixed(uint32(1)) + sizes + fixed(castagnoli(sizes+label)) + label + head
}

// wideTree encodes contexts that differ in their lines alone.
func wideTree(n int) string {
	return numbers(1, 1, 0, 0, 0, "f", 1, 1, 1, 1) +
		numbered(n, func(i int) string { return numbers(i+2, 1, i+1, 0, 1, 1, 1, 1, 1) })
}

// manyThreads is a process whose threads never end, and have each been at the last node.
func manyThreads(nodes, threads int) string {
	var file measurement.Builder
	file.Record(measurement.ProcessRecord, "run", "host", "", "program", 0, 0, 1, 0, 4000000, 1, 0, "x86_64")
	file.Flush()
	for range nodes {
		file.Record(measurement.NodesRecord, 1, 0, 2)
	}
	for id := range threads {
		file.Record(measurement.ThreadRecord, id, id, 0, 0)
		file.Record(measurement.EntriesRecord, id, 2*nodes)
	}
	return string(file.Flush())
}
