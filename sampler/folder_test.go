//go:build linux

package sampler

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/internal/store/measurement"
)

func TestDefaultFoldersSkipWhatIsTaken(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("app.measurement", nil, 0o600))
	require.NoError(t, os.Symlink("nowhere", "app-2.measurement"))
	for _, want := range []string{"app-3.measurement", "app-4.measurement"} {
		folder, _, err := claimFolder("", measurement.Manifest{Command: []string{"bin/.app"}}, 0)
		require.NoError(t, err)
		assert.Equal(t, want, folder)
		assert.True(t, measurement.Is(folder))
	}
	_, _, err := claimFolder("app.measurement", measurement.Manifest{}, 0)
	assert.ErrorContains(t, err, "is no folder")
}

func TestRacingLaunchesGetOneFolderEach(t *testing.T) {
	t.Chdir(t.TempDir())
	launches := []string{"first", "second"}
	folders, runs := make([]string, 32), make([]string, 32)
	var group errgroup.Group
	for i := range folders {
		group.Go(func() (err error) {
			folders[i], runs[i], err = claimFolder("",
				measurement.Manifest{Launch: launches[i%2], Command: []string{"app"}}, i/2)
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.ElementsMatch(t, []string{"app.measurement", "app-2.measurement"}, folders[:2])
	assert.NotEqual(t, runs[0], runs[1])
	for i := range folders {
		assert.Equal(t, folders[i%2], folders[i])
		assert.Equal(t, runs[i%2], runs[i])
	}
}

func TestARankNeverJoinsAFolderTwice(t *testing.T) {
	folder, launch := t.TempDir(), measurement.Manifest{Launch: "same"}
	_, _, err := claimFolder(folder, launch, 3)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(folder+"/rank-3"+measurement.FileSuffix, nil, 0o600))
	_, _, err = claimFolder(folder, launch, 3)
	assert.ErrorContains(t, err, "never overwritten or mixed")
}

func TestFolderStem(t *testing.T) {
	t.Chdir(t.TempDir())
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for _, name := range []string{bin + "/mpirun.mpich", bin + "/env", bin + "/socket", bin + "/lmp",
		"app", "login.sh"} {
		require.NoError(t, os.WriteFile(name, nil, 0o700))
	}
	for _, c := range []struct {
		want    string
		command []string
	}{
		{"app", []string{"./app", "lmp"}},
		{"app", []string{"env", "A=1", "./app"}},
		{"app", []string{"mpirun.mpich", "-n", "2", "app"}},
		{"lmp", []string{"mpirun.mpich", "--bind-to", "socket", "env", "lmp", "./app"}},
		{"app", []string{"mpirun.mpich", "--mca", "plm_rsh_agent", "./login.sh", "./app"}},
		{"app", []string{"mpirun.mpich", "-launcher-exec", "./login.sh", "./app"}},
		{"mpirun.mpich", []string{"mpirun.mpich", "./missing", "--mca"}},
	} {
		assert.Equal(t, c.want, folderStem(c.command), c.command)
	}
	t.Setenv("OMPI_NUM_APP_CTX", "2")
	assert.Equal(t, "mpmd", folderStem([]string{"./app"}))
}
