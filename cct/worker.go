package cct

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Time is an instant, in nanoseconds since 1970 by the clock of one host.
type Time int64

// Sub returns the time from u to t.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Add returns the instant d after t.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

// Worker is a slot in which the threads of a rank compute, one at a time.
type Worker struct {
	Rank   int    `json:"rank"`
	Thread int    `json:"thread"` // the slot's number within the rank
	Host   string `json:"host"`
	CPUs   string `json:"cpus,omitempty"` // where it was allowed to run, as in "0-3,8"
	Start  Time   `json:"start"`
	End    Time   `json:"end"`
	// Queued is the time for which it could have run but had no CPU.
	Queued time.Duration `json:"queued"`
	// Waking is the part of its time blocked that came after it had been woken.
	Waking time.Duration `json:"waking"`
}

func (w Worker) String() string { return fmt.Sprintf("rank %d thread %d", w.Rank, w.Thread) }

// Metric names a kind of cost.
type Metric struct {
	Name string `json:"name"`
	Unit string `json:"unit"` // Nanoseconds, Count or Bytes
}

// Units of metrics.
const (
	Nanoseconds = "nanoseconds"
	Count       = "count"
	Bytes       = "bytes"
)

// Every list of metrics starts with these three.
const (
	Wall    = iota // elapsed time
	CPU            // time on a processor
	Samples        // samples, and observations of blocked threads
)

// BaseMetrics returns the metrics [Wall], [CPU] and [Samples].
func BaseMetrics() []Metric {
	return []Metric{{"wall", Nanoseconds}, {"cpu", Nanoseconds}, {"samples", Count}}
}

// Span is a stretch of a trace. It starts where the one before it ends, and
// describes best the instant at which it ends: that is when it was sampled.
type Span struct {
	End Time
	// Context is an index into Nodes in a Profile, and a context after merging.
	Context ContextID
	State   State // set by merging
}

// Run describes a whole merged measurement.
type Run struct {
	Program string   `json:"program"`
	Job     string   `json:"job,omitempty"`
	Metrics []Metric `json:"metrics"`
	// Architecture is that of the first rank that states one; see [Profile].
	Architecture string `json:"architecture,omitempty"`
	// Period is the time between samples.
	Period time.Duration `json:"period"`
	// Ranks is the size of the job, measured or not.
	Ranks int `json:"ranks"`
	// Workers is sorted by rank, then thread.
	Workers []Worker `json:"workers"`
	// Helpers are the threads that are no workers. Each rank's are pooled in one
	// entry, whose Thread follows the rank's last worker.
	Helpers []Worker `json:"helpers"`
	// Traced says whether every worker has a trace.
	Traced bool `json:"traced"`
	// Streams lists, in order, those of which some thread kept a journal.
	Streams []Stream `json:"streams,omitempty"`
	// Unreadable lists, in order, the paths of the binaries that were missing, damaged or changed.
	Unreadable []string  `json:"unreadable,omitempty"`
	Quality    Quality   `json:"quality"`
	Warnings   []Warning `json:"warnings"`
}

// Interval returns the first and last instant at which a worker was measured.
func (r *Run) Interval() (start, end Time) {
	for i, w := range r.Workers {
		if i == 0 {
			start, end = w.Start, w.End
		}
		start, end = min(start, w.Start), max(end, w.End)
	}
	return start, end
}

// Validate reports the first way in which r breaks the rules of the model.
func (r *Run) Validate() error {
	if err := validateMetrics(r.Metrics); err != nil {
		return err
	}
	if r.Period <= 0 || len(r.Workers) == 0 {
		return fmt.Errorf("a period of %v and %d workers make no run", r.Period, len(r.Workers))
	}
	for i, w := range r.Workers {
		if w.Rank < 0 || w.Thread < 0 || w.End < w.Start {
			return fmt.Errorf("%v has a negative number or lifetime", w)
		}
		before := r.Workers[max(i-1, 0)]
		if i > 0 && cmp.Or(cmp.Compare(before.Rank, w.Rank), cmp.Compare(before.Thread, w.Thread)) >= 0 {
			return fmt.Errorf("%v is out of order", w)
		}
	}
	return nil
}

func validateMetrics(metrics []Metric) error {
	if base := BaseMetrics(); len(metrics) < len(base) || !slices.Equal(metrics[:len(base)], base) {
		return errors.New("the metrics do not start with wall, cpu and samples")
	}
	return nil
}

// Exact is the Period of times that were taken by timers, and not by samples.
const Exact = time.Nanosecond

// Timed reports whether the run's times come from timers, and so have no sampling noise.
func (r *Run) Timed() bool { return r.Period == Exact && r.Quality.Samples == 0 }

// Quality counts what a measurement holds and what it lost.
type Quality struct {
	Samples         int64 `json:"samples"`
	Partial         int64 `json:"partial"` // samples whose stacks do not reach the root
	ExcludedThreads int   `json:"excluded_threads"`
	// Lost counts lost or cut samples and unmeasured threads by cause.
	Lost map[string]int64 `json:"lost"`
	// DroppedContexts were folded into their callers by the threshold filter. In a
	// tree of more than 65,536 it is an estimate, good to about 0.4% of the whole.
	DroppedContexts int `json:"dropped_contexts"`
}

// NoOrder is the code of the warning about an input that can have no traces.
const NoOrder = "no_order"

// Unordered reports whether the run has the warning [NoOrder].
func (r *Run) Unordered() bool {
	return slices.ContainsFunc(r.Warnings, func(w Warning) bool { return w.Code == NoOrder })
}

// ErrNoTraces is the cause of every error of [Run.NeedTraces].
var ErrNoTraces = errors.New("this result has no traces")

// NeedTraces returns nil if the run has traces, and otherwise an error that says how to get them.
func (r *Run) NeedTraces() error {
	switch {
	case r.Traced:
		return nil
	case r.Unordered():
		return fmt.Errorf("%w, as its input does not tell the order of events; measure with `hpcimb run`", ErrNoTraces)
	}
	return fmt.Errorf("%w; measure and merge without --no-traces", ErrNoTraces)
}
