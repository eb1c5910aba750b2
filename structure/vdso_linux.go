package structure

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
)

// loadVDSO returns this process's own vDSO, or nil if it cannot be read.
func loadVDSO() *binaryFile {
	data := readVDSO()
	b, err := newBinary(cct.VDSO, bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return nil
	}
	return b
}

func readVDSO() []byte {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil
	}
	for line := range strings.Lines(string(maps)) {
		if !strings.HasSuffix(line, " "+cct.VDSO+"\n") {
			continue
		}
		var start, end int64
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &end); err != nil {
			return nil
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil
		}
		defer memory.Close()
		data := make([]byte, end-start)
		if _, err := memory.ReadAt(data, start); err != nil {
			return nil
		}
		return data
	}
	return nil
}
