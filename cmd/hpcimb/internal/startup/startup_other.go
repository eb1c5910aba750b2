//go:build !(linux && amd64)

package startup

// OnOutOfMemory does nothing on this platform.
func OnOutOfMemory(string, int) {}
