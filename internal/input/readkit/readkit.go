// Package readkit is what the readers of other tools' formats share: their entry
// in the table of package input, a builder of profiles, the ranks in files'
// names, the states of timed calls, and the wording of damage.
package readkit

import (
	"errors"
	"fmt"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/unzip"
	"github.com/hpcimb/hpcimb/merge"
)

// HeadSize is how much of a file is shown to [Format.IsFile].
const HeadSize = 16 << 10

// Format is one row of the table of formats. It has IsFolder, IsFile or both.
type Format struct {
	// Name completes "the file holds ...", as in "folded stacks".
	Name string
	// IsFolder reports whether a folder as a whole is an input in this format.
	IsFolder func(path string) bool
	// IsFile recognises a file by its first HeadSize bytes, after any gzip is undone.
	IsFile func(head []byte) bool
	// MayBeFile is a weaker test, tried only if no file passes any IsFile. It may be nil.
	MayBeFile func(head []byte) bool
	// Many says that a run may consist of several paths. Otherwise Open gets exactly one.
	Many bool
	// Open reads as little as it can, and leaves the rest to its sources.
	Open func(Request) (*Contents, error)
}

// Request is what a format is asked to open.
type Request struct {
	// Paths is sorted. For a format of Many it includes files that were not
	// recognised but are named like the others, which are probably damaged.
	// Files are read through package unzip.
	Paths       []string
	RankPattern string  // for [Workers]
	Rate        float64 // samples a second, for counts without a unit; 0 if not given
}

// Contents is a whole run. Package input takes a share of it.
type Contents struct {
	// Sources holds one for each rank, in the order of the ranks.
	Sources  []merge.Source
	Warnings []cct.Warning
}

// Source makes a function a [merge.Source]. Sources are loaded concurrently, once each.
type Source func() (*cct.Profile, error)

// Load calls s.
func (s Source) Load() (*cct.Profile, error) { return s() }

// Codes of warnings about what an input cannot tell.
const (
	codeCPUOnly     = "cpu_only"
	CodeAssumedRate = "assumed_rate"
	CodeMixedRuns   = "mixed_runs"
)

// NoOrder is the warning of every input without traces; what is a plural, such as "folded stacks".
func NoOrder(what string) cct.Warning {
	return cct.Warning{Code: cct.NoOrder,
		Message: what + " do not tell the order of events, so an imbalance that moves " +
			"between workers is not seen, nor who holds a lock; `hpcimb run` records it"}
}

// CPUOnly is the warning of an input that has no elapsed time.
func CPUOnly() cct.Warning {
	return cct.Warning{Code: codeCPUOnly,
		Message: "the input holds CPU time only, so time asleep or in I/O is not seen, " +
			"and the run is taken to last as long as its busiest worker"}
}

// defaultRate is the rate of most profilers that write bare counts.
const defaultRate = 100

// Period returns the nanoseconds that a bare count stands for, and the warning that says so.
func (r Request) Period() (float64, cct.Warning) {
	rate, remedy := r.Rate, "as --rate says"
	if rate == 0 {
		rate, remedy = defaultRate, "which scales all seconds but no percentage; give the true rate with --rate"
	}
	return float64(time.Second) / rate, cct.Warning{Code: CodeAssumedRate,
		Message: fmt.Sprintf("the counts have no unit, and are taken as samples at %g Hz, %s", rate, remedy)}
}

// fatalError is a fault that ends the merge, where damage only skips a file.
type fatalError struct{ error }

// FatalError returns an error that ends the merge. Its text gives the cause and the remedy.
func FatalError(format string, args ...any) error { return fatalError{fmt.Errorf(format, args...)} }

// IsFatal reports whether err is from [FatalError], or says that a file is too large.
func IsFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal || errors.Is(err, unzip.ErrTooLarge)
}

// LeftOut is the warning for a damaged file.
func LeftOut(path string, cause error) cct.Warning {
	return cct.Warning{Code: cct.Truncated,
		Message: fmt.Sprintf("%s is left out, because %v; copy it again if it is a copy", path, cause)}
}
