package sampler

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindTakesTheOldestBuildThatLoads(t *testing.T) {
	folder := t.TempDir()
	library, object := sharedAgent.stem(), linkedAgent.stem()
	for _, name := range []string{library + "17.so", library + "34.so", library + "9.so.tmp", object + "28.o",
		agentPrefix + "0-glibc2.2.so"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o666))
	}
	assert.Empty(t, sharedAgent.find(folder, 16))
	assert.Equal(t, filepath.Join(folder, library+"17.so"), sharedAgent.find(folder, 17))
	assert.Equal(t, filepath.Join(folder, library+"17.so"), sharedAgent.find(folder, 39))
	assert.Equal(t, filepath.Join(folder, object+"28.o"), linkedAgent.find(folder, 28))
	assert.Empty(t, linkedAgent.find(folder, 39))
}
