//go:build !(linux && amd64)

package perfevent

import (
	"errors"
	"time"
)

// Tick is zero on this platform.
func Tick() time.Duration { return 0 }

// Probe fails on this platform.
func Probe(Event) error { return errors.New("perf events need Linux on x86-64") }
