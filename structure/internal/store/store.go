// Package store keeps numbered records in a cache file, between runs.
//
// A file is a stamp, the records, and the CRC-32C of both. The stamp and each
// record's contents follow their lengths, and a record starts with its number;
// all those are varints. A file that is damaged or has another stamp counts as
// empty, and is replaced.
package store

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

// maxFile bounds a file, which is read whole. The tables of every function of a
// library with 100 MB of code fit.
const maxFile = 1 << 30

// Store is the records of one file. It is safe for concurrent use.
type Store struct {
	path, stamp string
	saved       map[uint64][]byte // never changed

	mu    sync.Mutex
	added map[uint64][]byte
}

// Open reads the file at a path, if it is whole and has the stamp.
func Open(path, stamp string) *Store {
	s := &Store{path: path, stamp: stamp, added: map[uint64][]byte{}}
	s.saved = s.read()
	return s
}

// Get returns a record that the file held when it was opened, or nil.
func (s *Store) Get(number uint64) []byte { return s.saved[number] }

// Put takes over a record, to be saved.
func (s *Store) Put(number uint64, record []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.added[number] = record
}

// Save adds the new records, if any, to those now in the file, atomically. Of
// two processes that save at the same moment, one's additions may be lost.
func (s *Store) Save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.added) == 0 {
		return nil
	}
	records := s.added
	s.added = map[uint64][]byte{}
	for number, record := range s.read() {
		if records[number] == nil {
			records[number] = record
		}
	}
	data := codec.Append(nil, s.stamp)
	for _, number := range slices.Sorted(maps.Keys(records)) {
		data = codec.Append(data, number, records[number])
	}
	data = binary.LittleEndian.AppendUint32(data, checksum(data))
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(s.path, true, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (s *Store) read() map[uint64][]byte {
	if info, err := os.Stat(s.path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil
	}
	data, err := os.ReadFile(s.path)
	end := len(data) - crc32.Size
	if err != nil || end < 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil
	}
	f := codec.NewFields(data[:end])
	if f.Text() != s.stamp {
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
