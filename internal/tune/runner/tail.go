package runner

import (
	"bytes"
	"strings"
	"sync"
)

const (
	tailBytes = 4096
	tailLines = 20 // mpirun adds about ten to the program's last words
)

// tail keeps the end of what is written to it.
type tail struct {
	mu    sync.Mutex
	data  []byte
	watch []byte
	saw   bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.saw = t.saw || len(t.watch) > 0 && bytes.Contains(t.data, t.watch)
	t.data = append(t.data[:0], t.data[max(len(t.data)-tailBytes, 0):]...)
	return len(p), nil
}

func (t *tail) result() (lines []string, saw bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines = strings.FieldsFunc(string(t.data), func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(len(lines)-tailLines, 0):], t.saw
}
