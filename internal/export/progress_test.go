package export

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/metrics"
)

// slow takes a second for each row, by the test's clock.
type slow struct{ metrics.Data }

func (s slow) Row(worker int) (metrics.Row, error) {
	time.Sleep(time.Second)
	return s.Data.Row(worker)
}

func TestALongExportShowsItsProgress(t *testing.T) {
	data, dir := slow{uneven(t, 2)}, t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		for _, name := range []string{"csv", "pprof", "folded", "tau"} {
			var terminal strings.Builder
			f, r := named(name), Request{Data: data, Progress: progress.New(&terminal)}
			if f.HasFile() {
				require.NoError(t, f.Write(io.Discard, r))
			} else {
				require.NoError(t, f.WriteFolder(t.Context(), dir, r))
			}
			assert.Regexp(t, `^\rexporting .* 50%, 1s left.*100%.*\r\x1b\[K$`, terminal.String(), name)
		}
	})
}
