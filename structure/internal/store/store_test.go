package store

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
	a, b := Open(path, "stamp"), Open(path, "stamp")
	a.Put(1, []byte("one"))
	b.Put(1<<40, []byte("two"))
	require.NoError(t, a.Save())
	require.NoError(t, b.Save())
	assert.Equal(t, map[uint64][]byte{1: []byte("one"), 1 << 40: []byte("two")}, Open(path, "stamp").saved)
	assert.Nil(t, Open(path, "other").Get(1))
}

func TestDamageIsNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	s := Open(path, "stamp")
	s.Put(1, []byte("one"))
	require.NoError(t, s.Save())
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			assert.Empty(t, Open(path, "stamp").saved)
		}
	}
}
