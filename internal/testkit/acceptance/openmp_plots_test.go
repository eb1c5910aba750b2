//go:build linux && amd64

package acceptance

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderOfPlotsHasLoopsAndTasks(t *testing.T) {
	w := newWorkspace(t).with("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive", "OMP_SCHEDULE=dynamic")
	program := w.compile(libgomp.compiler, "../openmp/examples/sparse-lu.c", "-DSIDE=16", "-lm")
	for way, want := range map[string]map[string]string{
		"loops":  {"chunks": "Chunks: loop at sparse-lu.c:", "iterations": "time per iteration"},
		"depend": {"tasks": "ready tasks", "steals": "The steal tree", "graph": "critical path"},
	} {
		measurement, _ := w.measure(words(program, way), "--trace", "loops,tasks")
		folder := t.TempDir()
		w.run(hpcimb, "plot", measurement, "--format", "svg", "-o", folder)
		for kind, text := range want {
			svg, err := os.ReadFile(filepath.Join(folder, kind+".svg"))
			require.NoError(t, err)
			assert.True(t, bytes.Contains(svg, []byte(text)), "%s lacks %q", kind, text)
		}
	}
}
