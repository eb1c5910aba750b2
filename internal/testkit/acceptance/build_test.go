//go:build linux && amd64

package acceptance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// builds has, for each command line, the function that runs it once.
var builds sync.Map

// buildOnce runs a compiler's command line, with NAME=VALUE settings and "-o PATH" in place of "-o", once for all
// tests. It returns PATH, which ends in the name and must not be changed.
func buildOnce(name string, settings []string, argv ...string) (string, error) {
	key := strings.Join(words(name, settings, argv), "\x00")
	build, _ := builds.LoadOrStore(key, sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(scratch, "built-")
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, name)
		argv := slices.Insert(slices.Clone(argv), slices.Index(argv, "-o")+1, path)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), settings...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
		}
		return path, nil
	}))
	return build.(func() (string, error))()
}

// buildCommand builds hpcimb with NAME=VALUE settings and flags for `go build`, and returns its path.
func buildCommand(settings []string, flags ...string) (string, error) {
	return buildOnce("hpcimb", settings,
		words("go", "build", "-C", checkout, "-buildvcs=false", flags, "-o", "./cmd/hpcimb")...)
}

// inBothBuilds runs a test on the usual build and on that of the archives, whose package startup differs.
func inBothBuilds(t *testing.T, test func(t *testing.T, command string)) {
	t.Run("usual", func(t *testing.T) { test(t, hpcimb) })
	t.Run("without cgo", func(t *testing.T) {
		command, err := buildCommand([]string{"CGO_ENABLED=0"})
		require.NoError(t, err)
		test(t, command)
	})
}

// source returns the path of a file in testdata/programs.
func source(name string) string { return filepath.Join(checkout, "testdata", "programs", name) }

func includeHeader() string { return "-I" + filepath.Join(checkout, "internal", "annotations") }

// compile builds a file of testdata/programs at -O2 -g, once for all tests, and
// returns the path of the result, which is named after the file and must not be
// changed. The compiler may have flags, as in "gcc -fopenmp"; more follow the file.
func (w *workspace) compile(compiler, name string, flags ...string) string {
	w.t.Helper()
	argv := strings.Fields(compiler)
	testenv.Need(w.t, argv[0])
	path, err := buildOnce(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), nil,
		words(argv[0], "-O2", "-g", argv[1:], source(name), flags, "-o")...)
	require.NoError(w.t, err)
	return path
}

func goSource(name string) string { return filepath.Join(checkout, "testdata", "go", name, "main.go") }

// buildGo builds a program of testdata/go, once for all tests.
func (w *workspace) buildGo(name string, flags ...string) string {
	w.t.Helper()
	path, err := buildOnce(name, nil, words("go", "build", flags, "-o", goSource(name))...)
	require.NoError(w.t, err)
	return path
}

// library returns the path of an installed library. Without it the test is skipped, or fails in CI.
func (w *workspace) library(name string) string {
	w.t.Helper()
	path := strings.TrimSpace(w.run("cc", "-print-file-name="+name).stdout)
	if !filepath.IsAbs(path) {
		testenv.Need(w.t, name) // which is no program either
	}
	return path
}
