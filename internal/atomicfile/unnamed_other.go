//go:build !linux

package atomicfile

import "os"

func createUnnamed(string, string, os.FileMode) (*os.File, func() error) { return nil, nil }
