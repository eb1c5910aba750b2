package design

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reachesOut matches the calls by which a test runs a program or uses the cache.
var reachesOut = regexp.MustCompile(`testenv\.(Need|Run)\(|exec\.Command|pipeline\.Defaults\(|sampler\.Prepare\(`)

func TestTestsThatReachOutAreIsolated(t *testing.T) {
	for _, p := range list(t, module+"...") {
		files, err := filepath.Glob(filepath.Join(p.Dir, "*_test.go"))
		require.NoError(t, err)
		var all []byte
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			all = append(all, text...)
		}
		if reachesOut.Match(all) {
			isolated := regexp.MustCompile(`\bIsolate\(`).Match(all)
			assert.True(t, isolated, "the TestMain of %s must call testenv.Isolate", p.ImportPath)
		}
	}
}
