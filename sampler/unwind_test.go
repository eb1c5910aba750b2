//go:build linux && amd64

package sampler

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// TestUnwinder runs the C programs of testdata/unwind under the address and
// undefined-behaviour sanitizers.
func TestUnwinder(t *testing.T) {
	testenv.Need(t, "gcc")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, agentSources))
	harness := filepath.Join(dir, "testdata", "unwind")
	require.NoError(t, os.CopyFS(harness, os.DirFS("testdata/unwind")))
	// Older sanitizers cannot start a position-independent program at every address that newer kernels choose.
	gcc := []string{"gcc", "-g", "-O1", "-no-pie", "-D_GNU_SOURCE", "-I../../agent",
		"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}
	sources, objects := []string{"scenes.c", "world.c"}, []string{"scenes.o", "world.o"}
	for _, name := range strings.Fields("base/copy base/memory base/text core/stack unwind/cfi " +
		"unwind/expression unwind/search_x86_64 unwind/unwind") {
		sources, objects = append(sources, "../../agent/"+name+".c"), append(objects, filepath.Base(name)+".o")
	}
	testenv.Run(t, harness, slices.Concat(gcc, []string{"-c"}, sources)...)
	t.Setenv("ASAN_OPTIONS", "detect_leaks=0") // nothing is allocated, and containers forbid what the check needs
	run := func(t *testing.T, program string, args ...string) string {
		testenv.Run(t, harness, slices.Concat(gcc, []string{program + ".c", "-o", program}, objects)...)
		return testenv.Run(t, harness, append([]string{filepath.Join(harness, program)}, args...)...)
	}

	t.Run("exact", func(t *testing.T) {
		assert.Regexp(t, `^[1-9]\d* scenes, 0 failures\n$`, run(t, "exact"))
	})
	t.Run("fuzzed", func(t *testing.T) {
		outcomes := strings.Fields(run(t, "fuzz", "1", "6000"))
		require.Len(t, outcomes, 6)
		for _, outcome := range outcomes {
			count, _ := strconv.Atoi(outcome)
			assert.Greater(t, count, 20,
				"the damage should lead to each kind of partial stack, and to whole ones: %v", outcomes)
		}
	})
}
