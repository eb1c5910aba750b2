package structure

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// maxCacheFile bounds a file, which is read whole. The tables of every function of a
// library with 100 MB of code fit.
const maxCacheFile = 1 << 30

// cacheFile keeps numbered records between runs. It is safe for concurrent use.
//
// The file is a stamp, the records, and the CRC-32C of both. The stamp and each
// record's contents follow their lengths, and a record starts with its number;
// all those are varints. A file that is damaged or has another stamp counts as
// empty, and is replaced.
type cacheFile struct {
	path, stamp string
	saved       map[uint64][]byte // never changed

	mu    sync.Mutex
	added map[uint64][]byte
}

// openCacheFile reads the file at a path, if it is whole and has the stamp.
func openCacheFile(path, stamp string) *cacheFile {
	c := &cacheFile{path: path, stamp: stamp, added: map[uint64][]byte{}}
	c.saved = c.read()
	return c
}

// get returns a record that the file held when it was opened, or nil.
func (c *cacheFile) get(number uint64) []byte { return c.saved[number] }

// put takes over a record, to be saved.
func (c *cacheFile) put(number uint64, record []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.added[number] = record
}

// write adds the new records, if any, to those now in the file, atomically. Of
// two processes that save at the same moment, one's additions may be lost.
func (c *cacheFile) write() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.added) == 0 {
		return nil
	}
	records := c.added
	c.added = map[uint64][]byte{}
	for number, record := range c.read() {
		if records[number] == nil {
			records[number] = record
		}
	}
	data := codec.Append(nil, c.stamp)
	for _, number := range slices.Sorted(maps.Keys(records)) {
		data = codec.Append(data, number, records[number])
	}
	data = binary.LittleEndian.AppendUint32(data, checksum(data))
	if err := os.MkdirAll(filepath.Dir(c.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(c.path, true, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (c *cacheFile) read() map[uint64][]byte {
	if info, err := os.Stat(c.path); err != nil || !info.Mode().IsRegular() || info.Size() > maxCacheFile {
		return nil
	}
	data, err := os.ReadFile(c.path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil
	}
	f := codec.NewFields(data[:end])
	if f.Text() != c.stamp {
		return nil
	}
	records := map[uint64][]byte{}
	for f.More() {
		number := f.Number()
		records[number] = f.Bytes()
	}
	if f.Bad() {
		return nil
	}
	return records
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }
