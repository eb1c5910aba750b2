package structure

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecordsOfTwoWritersAddUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	a, b := openCacheFile(path, "stamp"), openCacheFile(path, "stamp")
	a.put(1, []byte("one"))
	b.put(1<<40, []byte("two"))
	require.NoError(t, a.write())
	require.NoError(t, b.write())
	assert.Equal(t, map[uint64][]byte{1: []byte("one"), 1 << 40: []byte("two")}, openCacheFile(path, "stamp").saved)
	assert.Nil(t, openCacheFile(path, "other").get(1))
}

func TestDamageToACacheFileIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	s := openCacheFile(path, "stamp")
	s.put(1, []byte("one"))
	require.NoError(t, s.write())
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			assert.Empty(t, openCacheFile(path, "stamp").saved)
		}
	}
}
