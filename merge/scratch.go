package merge

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// inMemory is how much is set aside before a file is needed. A small merge thus
// works with no writable folder at all.
const inMemory = 64 << 20

// scratch keeps encoded rows and traces until the tree is final. All are put
// before any is read.
type scratch struct {
	folder string
	limit  int // of what is held in memory
	mu     sync.Mutex
	held   []byte // everything, until there is a file
	file   *os.File
	size   int64
}

// put returns the offset of a copy of data.
func (s *scratch) put(data []byte) (int64, error) {
	offset, file, err := s.reserve(data)
	if err == nil && file != nil {
		_, err = file.WriteAt(data, offset)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot write a scratch file: %w; free some space there, or set TMPDIR", err)
	}
	return offset, nil
}

// reserve returns the file to write to, unless the data could stay in memory.
func (s *scratch) reserve(data []byte) (offset int64, file *os.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset = s.size
	s.size += int64(len(data))
	if s.size <= int64(s.limit) {
		s.held = append(s.held, data...)
		return offset, nil, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.folder, ".hpcimb-scratch-"); err != nil {
			return 0, nil, err
		}
		_ = os.Remove(s.file.Name()) // so that a killed merge leaves nothing; Windows refuses, and Close tries again
		_, err = s.file.WriteAt(s.held, 0)
		s.held = nil
	}
	return offset, s.file, err
}

func (s *scratch) ReadAt(to []byte, offset int64) (int, error) {
	if s.file == nil {
		return bytes.NewReader(s.held).ReadAt(to, offset)
	}
	return s.file.ReadAt(to, offset)
}

func (s *scratch) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // it is gone already, except on Windows
	return err
}
