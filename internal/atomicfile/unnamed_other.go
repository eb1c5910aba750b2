//go:build !linux

package atomicfile

import "os"

func createUnnamed(string, os.FileMode) (*os.File, func() error) { return nil, nil }
