//go:build linux && amd64

package acceptance

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPausedTimeIsLeftOutOfTheVerdict(t *testing.T) {
	w := newWorkspace(t).with("OMP_WAIT_POLICY=passive")
	program := w.compile("gcc -fopenmp", "pauses.c", includeHeader())
	for _, flags := range [][]string{nil, {"--no-traces"}} {
		folder, _ := w.measure([]string{program}, flags...)
		rows, r := w.export(folder), w.report(folder)
		assert.Empty(t, rows.under("set_up"))
		assert.Empty(t, rows.under("check"))
		assert.InDelta(t, 0.8, rows.under("solve").cpu(), 0.15)
		assert.InDelta(t, 0.62, rows.doing("paused").cpu(), 0.15)
		assert.Greater(t, r.PausedSeconds, 0.75)
	}
}
