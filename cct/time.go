package cct

import "time"

// Time is an instant, in nanoseconds since 1970 by the clock of one host.
type Time int64

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Span is a stretch of a trace. It starts where the one before it ends, and
// describes best the instant at which it ends: that is when it was sampled.
type Span struct {
	End Time
	// Context is an index into Nodes in a Profile, and a context after merging.
	Context ContextID
	State   State // set by merging
	// NoCore says that the thread could have run but had no core. No sample falls into such a span, which has the
	// context and state of the next sample, or else the state [WaitCore].
	NoCore bool
}
