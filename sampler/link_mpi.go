package sampler

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// linkedMPINames returns the names that the MPI of a static link defines, given what the compiler says it would run.
func linkedMPINames(plan string) map[string]bool {
	var folders, libraries []string
	for word := range strings.FieldsSeq(plan) {
		word = strings.Trim(word, `"`)
		if folder, ok := strings.CutPrefix(word, "-L"); ok {
			folders = append(folders, folder)
		} else if strings.Contains(filepath.Base(word), "mpi") {
			libraries = append(libraries, word)
		}
	}
	for _, library := range libraries {
		paths := []string{library}
		if name, ok := strings.CutPrefix(library, "-l"); ok {
			paths = nil
			for _, folder := range folders {
				paths = append(paths, filepath.Join(folder, "lib"+name+".a"))
			}
		}
		for _, path := range paths {
			// Neither a tool nor a set of serial stubs has this one.
			if names := archiveNames(path); names["PMPI_Group_translate_ranks"] {
				return names
			}
		}
	}
	return nil
}

// archiveNames returns the names in the index of a static library, or nil if the file is none.
func archiveNames(path string) map[string]bool {
	const (
		magicSize, headerSize = 8, 60 // the header is that of the first member, which is the index
		sizeAt, sizeEnd       = 48, 58
		offsetSize            = 4
	)
	if !strings.HasSuffix(path, ".a") {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, magicSize+headerSize)
	if _, err := io.ReadFull(file, start); err != nil {
		return nil
	}
	header := string(start[magicSize:])
	size, _ := strconv.ParseInt(strings.TrimSpace(header[sizeAt:sizeEnd]), 10, 64)
	if !strings.HasPrefix(header, "/ ") {
		return nil
	}
	// The index is a count, an offset for each name, and then the names.
	index, _ := io.ReadAll(io.LimitReader(file, size))
	if len(index) < offsetSize {
		return nil
	}
	first := offsetSize * (1 + int64(binary.BigEndian.Uint32(index)))
	names := map[string]bool{}
	for name := range strings.SplitSeq(string(index[min(first, int64(len(index))):]), "\x00") {
		names[name] = true
	}
	return names
}
