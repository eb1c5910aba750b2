package plots

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/hpcimb/hpcimb/cct"
)

// Series is one value for each worker, with the words that describe them. All
// its strings are plain text, never markup; what is too long is shortened.
type Series struct {
	Title    string // usually a context's name
	Subtitle string // optional; usually its path or source position
	Metric   string // what the values are, as in "work time"
	Unit     string // "s" for seconds, which are scaled to ms or less; "" for counts
	// Workers is not empty, and is sorted by rank, then thread, without repeats.
	Workers []cct.Worker
	// Values holds a finite number for each worker.
	Values []float64
}

// maxMagnitude is far beyond any measurement, and leaves room to add values up
// and to extend an axis without overflow.
const maxMagnitude = 1e100

func (s Series) validate() error {
	if len(s.Workers) == 0 {
		return errors.New("there are no workers")
	}
	if len(s.Values) != len(s.Workers) {
		return fmt.Errorf("the numbers of values (%d) and workers (%d) differ", len(s.Values), len(s.Workers))
	}
	for i, w := range s.Workers {
		if v := s.Values[i]; math.IsNaN(v) || math.Abs(v) > maxMagnitude {
			return fmt.Errorf("the value of %v is %v", w, v)
		}
		if w.Rank < 0 || w.Thread < 0 {
			return fmt.Errorf("%v has a negative number", w)
		}
		if i == 0 {
			continue
		}
		if before := s.Workers[i-1]; cmp.Or(cmp.Compare(before.Rank, w.Rank), cmp.Compare(before.Thread, w.Thread)) >= 0 {
			return fmt.Errorf("the workers are not sorted: %v follows %v", w, before)
		}
	}
	return nil
}
