package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/merge"
)

// findPartials returns the partial results that paths name, as files or folders, or none
// if they name something else. Other files in a folder, such as logs, are passed over.
func findPartials(paths []string) ([]string, error) {
	var files, others []string
	for _, path := range paths {
		switch inside := partialsIn(path); {
		case len(inside) > 0:
			files = append(files, inside...)
		case isOrWasPartial(path):
			files = append(files, path)
		default:
			others = append(others, path)
		}
	}
	if len(files) == 0 {
		return nil, nil
	}
	for _, path := range others {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; check the name", path, textfmt.Cause(err))
		}
		if info.IsDir() || info.Size() >= int64(len(merge.Magic)) {
			return nil, fmt.Errorf("%s is a partial result, but %s is not; "+
				"give only files that `hpcimb merge --shard` wrote", files[0], path)
		}
	}
	return append(files, others...), nil // the others are too short to tell, and will be called damaged
}

// isOrWasPartial goes by the name too, so that a damaged file is not passed over.
func isOrWasPartial(path string) bool {
	if !strings.HasSuffix(path, merge.Suffix) {
		return merge.IsPartial(path)
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func partialsIn(folder string) (files []string) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || measurement.Is(folder) {
		return nil
	}
	entries, _ := os.ReadDir(folder) // the reader of other inputs will say why not
	for _, entry := range entries {
		// A hidden file may be one that is still being written.
		if path := filepath.Join(folder, entry.Name()); entry.Name()[0] != '.' && isOrWasPartial(path) {
			files = append(files, path)
		}
	}
	return files
}
