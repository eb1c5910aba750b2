//go:build !linux

package buildcache

// ForbidsExecution is false on this platform, where nothing is measured.
func ForbidsExecution(string) bool { return false }

// Guarded is false on this platform.
func Guarded(string, ...string) bool { return false }

// Lock does nothing on this platform.
func Lock(string) (unlock func()) { return func() {} }
