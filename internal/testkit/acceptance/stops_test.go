//go:build linux && amd64

package acceptance

import (
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
)

func TestStopsAreToldFromSleep(t *testing.T) {
	for name, c := range map[string]struct {
		stops  int
		length time.Duration
	}{"long": {1, time.Second}, "short": {10, 100 * time.Millisecond}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			program := w.compile("gcc -pthread", waitsProgram("stopped.c"))
			wait := w.start(w.command(hpcimb, "run", "--quiet", "-o", "m", "--", program))
			require.Eventually(t, func() bool { return len(w.glob("pid")) > 0 }, time.Minute, time.Millisecond)
			pid := int(w.number(w.read("pid")))
			var stopped float64
			for range c.stops {
				start := time.Now()
				require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
				time.Sleep(c.length)
				require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
				stopped += time.Since(start).Seconds()
				time.Sleep(c.length / 2)
			}
			require.NoError(t, os.Remove(w.path("pid")))
			require.Zero(t, wait().status)

			assert.InEpsilon(t, 2*stopped, secondsByMarker(w.profileIn("m"))["stopped"], 0.5, "both threads")
			r := w.report("m")
			i := slices.IndexFunc(r.OtherWaiting, func(o blame.Waiting) bool { return o.Kind == blame.Stopped })
			require.NotEqual(t, -1, i)
			assert.InEpsilon(t, stopped, r.OtherWaiting[i].Seconds, 0.5)
			assert.Greater(t, r.ElapsedSeconds-r.ReplayedSeconds, stopped/2)
			assert.Zero(t, r.PausedSeconds)
		})
	}
}
