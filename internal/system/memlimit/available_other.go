//go:build !linux

package memlimit

// available is generous where the system is not asked: these swap before they fail.
func available() int64 { return 24 << 30 }
