//go:build !linux

package structure

// loadVDSO returns nil: only a Linux process has Linux's vDSO.
func loadVDSO() *binaryFile { return nil }
