package sampler

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

var errTaken = errors.New("the folder is taken")

// claimFolder makes the folder of a new run, or joins the one that another rank
// of the same launch has made. Without a name it takes the first that is free.
// It returns the folder and the id of the run.
func claimFolder(folder string, want measurement.Manifest, rank int) (string, string, error) {
	want.Run = rand.Text()
	if folder != "" {
		if isNoFolder(folder) {
			return "", "", fmt.Errorf("%s exists and is no folder; name a new or empty folder with -o", folder)
		}
		run, err := claim(folder, want, rank)
		if errors.Is(err, errTaken) {
			err = fmt.Errorf("%s is not empty, and measurements are never overwritten or mixed; "+
				"remove it, or name another folder with -o", folder)
		}
		return folder, run, err
	}
	stem := folderStem(want.Command)
	for n := 1; ; n++ {
		folder = stem + measurement.FolderSuffix
		if n > 1 {
			folder = fmt.Sprintf("%s-%d%s", stem, n, measurement.FolderSuffix)
		}
		if run, err := claim(folder, want, rank); !errors.Is(err, errTaken) {
			return folder, run, err
		}
	}
}

// folderStem names a folder after the program. The ranks of a launch must agree on it.
func folderStem(command []string) string {
	if programs, _ := strconv.Atoi(os.Getenv("OMPI_NUM_APP_CTX")); programs > 1 { // mpirun A : B
		return "mpmd"
	}
	return strings.TrimLeft(filepath.Base(launcher.Program(command)), ".") // never a hidden folder
}

// isNoFolder reports whether a name is taken by a file, or by a link that leads nowhere.
func isNoFolder(path string) bool {
	if _, err := os.Lstat(path); err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || !info.IsDir()
}

func claim(folder string, want measurement.Manifest, rank int) (string, error) {
	if isNoFolder(folder) {
		return "", errTaken
	}
	unwritable := func(err error) error {
		return fmt.Errorf("cannot write to %s: %w; name a writable folder with -o", folder, textfmt.Cause(err))
	}
	above, _ := filepath.Split(strings.TrimRight(folder, "/"))
	_ = os.MkdirAll(above+".", 0o777) // if that fails, so does the next
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", unwritable(err)
	}
	have, err := measurement.ReadManifest(folder)
	if err != nil && isEmpty(folder) {
		makePrivate(folder)
		err = atomicfile.Write(filepath.Join(folder, measurement.ManifestName), false, func(w io.Writer) error {
			return json.NewEncoder(w).Encode(want)
		})
		if err == nil {
			return want.Run, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", unwritable(err)
		}
	}
	if err != nil { // another rank may have come first
		have, err = measurement.ReadManifest(folder)
	}
	if err != nil || want.Launch == "" || have.Launch != want.Launch {
		return "", errTaken
	}
	if _, err := os.Stat(filepath.Join(folder, fmt.Sprintf("rank-%d%s", rank, measurement.FileSuffix))); err == nil {
		return "", errTaken
	}
	return have.Run, nil
}

// makePrivate closes a folder that the user made. One with the sticky bit is a common place such as /tmp, and
// another's cannot be changed; there the files' own permissions must do.
func makePrivate(folder string) {
	const others = 0o077
	if info, err := os.Stat(folder); err == nil && info.Mode()&others != 0 && info.Mode()&fs.ModeSticky == 0 {
		_ = os.Chmod(folder, info.Mode()&^others)
	}
}

// isEmpty overlooks hidden files, such as the manifests that other ranks are writing.
func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), ".")
	})
}
