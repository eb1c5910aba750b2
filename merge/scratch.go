package merge

import (
	"fmt"
	"os"
	"sync"
)

// inMemory is how much is set aside before a file is needed. A small merge thus
// works with no writable folder at all.
const inMemory = 64 << 20

// extent is a piece of the scratch space.
type extent struct {
	data   []byte // if it is in memory
	offset int64
	size   int
}

// scratch keeps encoded rows and traces until the tree is final.
type scratch struct {
	folder string
	limit  int // of what is held in memory
	mu     sync.Mutex
	held   int
	file   *os.File
	end    int64
}

func (s *scratch) put(data []byte) (extent, error) {
	e, err := s.reserve(len(data))
	if err == nil && e.size == 0 {
		return extent{data: append([]byte{}, data...)}, nil
	}
	if err == nil {
		_, err = s.file.WriteAt(data, e.offset)
	}
	if err != nil {
		return e, fmt.Errorf("cannot write a scratch file: %w; free some space there, or set TMPDIR", err)
	}
	return e, nil
}

// reserve returns an empty extent for data that is to stay in memory.
func (s *scratch) reserve(size int) (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+size <= s.limit {
		s.held += size
		return extent{}, nil
	}
	if s.file == nil {
		file, err := os.CreateTemp(s.folder, ".hpcimb-scratch-")
		if err != nil {
			return extent{}, err
		}
		s.file = file
		_ = os.Remove(file.Name()) // so that a killed merge leaves nothing; Windows refuses, and close tries again
	}
	s.end += int64(size)
	return extent{offset: s.end - int64(size), size: size}, nil
}

func (s *scratch) get(e extent) ([]byte, error) {
	if e.size == 0 {
		return e.data, nil
	}
	data := make([]byte, e.size)
	if _, err := s.file.ReadAt(data, e.offset); err != nil {
		return nil, fmt.Errorf("cannot read the scratch file: %w", err)
	}
	return data, nil
}

func (s *scratch) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // it is gone already, except on Windows
	return err
}
