package regions

import (
	"errors"
	"fmt"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Warnings tells of the calls by which the given workers, or all for nil, misused regions.
func Warnings(data metrics.Data, workers []int) ([]cct.Warning, error) {
	warnings, err := read(data, workers, func(Share, []path) {})
	if errors.Is(err, errNoRegions) {
		return nil, nil
	}
	return warnings, err
}

type faults struct {
	sum     threadRegions
	damaged int
}

func (f *faults) add(r threadRegions, whole bool) {
	for i, count := range r.faults {
		f.sum.faults[i] += count
	}
	if !whole {
		f.damaged++
	}
}

func (f *faults) warnings() []cct.Warning {
	list := []cct.Warning{}
	warn := func(count int64, code, noun, format string) {
		if count > 0 {
			list = append(list, cct.Warning{Code: code, Message: fmt.Sprintf(format, textfmt.Count(int(count), noun))})
		}
	}
	warn(f.sum.faults[openRegions], "unbalanced_regions", "region",
		"%s never stopped, and took in all that the thread did afterwards; stop each on every way out, "+
			"longjmp and exit included")
	warn(f.sum.faults[strayCalls], "unbalanced_regions", "call",
		"%s to stop, yield or resume found no region in the state for it, and did nothing; stop each region once, "+
			"and resume only one that has yielded")
	warn(f.sum.faults[droppedRegions], "too_many_regions", "region",
		"the time of %s is missing, since too many were open at once; look for a start without a stop")
	warn(f.sum.faults[unnamedRegions], "too_many_regions", "region",
		"[other regions] stands for %s, beyond the 4,096 names and 8,190 nestings that a process can have; "+
			"keep step numbers and the like out of names")
	warn(int64(f.damaged), cct.Truncated, "thread", "the regions of %s were read only in part, "+
		"because their record is damaged; copy the measurement again if it is a copy")
	return list
}
