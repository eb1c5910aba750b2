package tau

// What `hpcimb export --format tau` writes looks like timers, but is mostly samples.

import (
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/readkit"
)

// exportedPeriod is what the export notes, in nanoseconds, or 0 for a file of TAU's own.
func (f *file) exportedPeriod() time.Duration {
	return min(max(time.Duration(number(f.metadata["hpcimb Period"])), 0), time.Hour)
}

var unescape = strings.NewReplacer(`\x22`, `"`, `=\x3e`, "=>", `\x2e`+application[1:], application)

func exportedFrame(timer string) cct.Frame { return readkit.TimerFrame(unescape.Replace(timer)) }

// addExported leaves out the calls, which the export makes up.
func (t *thread) addExported(shares []entry) {
	for _, e := range shares {
		node, state := t.find(e)
		wall, samples := e.exclusive*microsecond, 0.0
		if t.period() != cct.Exact {
			samples = wall / float64(t.period())
		}
		t.AddIn(state, node, readkit.Cost(wall), 0, readkit.Cost(samples))
	}
}
