package pipeline

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/merge"
)

func TestPartialResultsAreFoundByContent(t *testing.T) {
	folder := t.TempDir()
	paths := []string{filepath.Join(folder, "a"), filepath.Join(folder, "b")}
	for _, path := range paths {
		require.NoError(t, os.WriteFile(path, []byte(merge.Magic), 0o644))
	}
	log, empty := filepath.Join(folder, "slurm-1.out"), filepath.Join(folder, "z"+merge.Suffix)
	require.NoError(t, errors.Join(os.WriteFile(log, []byte("the task began"), 0o644), os.WriteFile(empty, nil, 0o644),
		os.Link(paths[0], filepath.Join(folder, ".unfinished"))))
	found, err := findPartials([]string{folder})
	require.NoError(t, err)
	assert.Equal(t, append(paths, empty), found)

	found, err = findPartials([]string{log})
	require.NoError(t, err)
	assert.Empty(t, found)
	_, err = findPartials([]string{paths[0], log})
	assert.ErrorContains(t, err, "slurm-1.out is not")
}
