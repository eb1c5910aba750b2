//go:build !linux

package atomicfile

import "os"

func createUnnamed(string) (*os.File, func() error) { return nil, nil }
