// Package plots draws one value for each worker, as PNG, SVG or PDF.
//
// Each function takes the format "png", "svg" or "pdf", and writes nothing if that
// is unknown or its input breaks the rules of [Series]. A picture needs no installed
// font and no other program, and the same input always gives the same bytes. The
// functions may be called concurrently.
//
// The drawing is done by internal/plots, which also has the pictures that only the
// command makes.
package plots

import (
	"io"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/plots"
)

// Series is one value for each worker, with the words that describe them. All
// its strings are plain text, never markup; what is too long is shortened.
type Series struct {
	Title    string // usually a context's name
	Subtitle string // optional; usually its path or source position
	Metric   string // what the values are, as in "work time"
	Unit     string // "s" for seconds, which are scaled to ms or less; "bytes", scaled to kB or more; "" for counts
	// Workers is not empty, and is sorted by rank, then thread, without repeats.
	Workers []cct.Worker
	// Values holds a finite number for each worker.
	Values []float64
}

// Scatter writes a plot of each worker's value. It draws the mean as a line, marks and names
// the heaviest worker, and shades the gap between the two, which perfect balance would save.
func Scatter(w io.Writer, format string, s Series) error {
	return plots.Scatter(w, format, plots.Series(s))
}

// Sorted is like [Scatter], but puts the workers in the order of their values, which
// shows whether a few are heavy or many.
func Sorted(w io.Writer, format string, s Series) error {
	return plots.Sorted(w, format, plots.Series(s))
}

// Histogram writes a plot of how many workers have which value. A class of one worker
// among thousands still shows, with its count, and outliers are named.
func Histogram(w io.Writer, format string, s Series) error {
	return plots.Histogram(w, format, plots.Series(s))
}
