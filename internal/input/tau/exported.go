package tau

// What `hpcimb export --format tau` writes looks like timers, but is mostly samples.

import (
	"fmt"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/input/format"
	"github.com/hpcimb/hpcimb/internal/input/timed"
)

// usualRate is the default of `hpcimb run`.
const usualRate = 250

// exported goes by the depth that the export declares; TAU always gives its version.
func (f *file) exported() bool {
	return f.metadata["TAU Version"] == "" && number(f.metadata["TAU_CALLPATH_DEPTH"]) > cct.MaxDepth
}

var unescape = strings.NewReplacer(`\x22`, `"`, `=\x3e`, "=>", `\x2e`+application[1:], application)

func exportedFrame(timer string) cct.Frame { return timed.Function(unescape.Replace(timer)) }

func assumedRate(period time.Duration) cct.Warning {
	return cct.Warning{Code: format.CodeAssumedRate, Message: fmt.Sprintf("these profiles were exported by hpcimb, and do not keep "+
		"the rate of samples, so the verdict allows for the noise of %.6g Hz; give the true rate with --rate, or 1e9 for timers", 1/period.Seconds())}
}

// addExported leaves out the calls, which the export makes up.
func (t *thread) addExported(shares []entry) {
	for _, e := range shares {
		node, state := t.find(e)
		t.AddIn(state, node, format.Cost(e.exclusive*microsecond), 0, format.Cost(e.exclusive*microsecond/float64(t.period())))
	}
}
