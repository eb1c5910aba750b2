//go:build linux && amd64

package acceptance

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// Set once by TestMain.
var (
	hpcimb   string // the built command
	checkout string // the top of the source tree
	scratch  string // lasts as long as the tests: the agent's cache, and built programs
)

func TestMain(m *testing.M) {
	os.Exit(testenv.Isolate(func() int {
		if err := setUp(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		defer removeOpenMPLeftovers(openMPLeftovers())
		return m.Run()
	}))
}

// openMPLeftovers lists the files by which LLVM's OpenMP runtime registers this user's processes, whatever TMPDIR says.
func openMPLeftovers() []string {
	files, _ := filepath.Glob(fmt.Sprintf("/dev/shm/__KMP_REGISTERED_LIB_*_%d", os.Getuid()))
	return files
}

// removeOpenMPLeftovers removes the new ones whose process is gone. A process that is killed leaves its own.
func removeOpenMPLeftovers(old []string) {
	for _, file := range openMPLeftovers() {
		fields := strings.Split(file, "_")
		pid, err := strconv.Atoi(fields[len(fields)-2])
		if err == nil && !slices.Contains(old, file) && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.Remove(file)
		}
	}
}

func setUp() (err error) {
	// In the background or under nohup, the commands would inherit that these are ignored.
	for _, number := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(number) {
			signal.Notify(make(chan os.Signal, 1), number)
		}
	}
	if checkout, err = filepath.Abs("../../.."); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "scratch-"); err != nil {
		return err
	}
	hpcimb, err = buildCommand(nil)
	return err
}

// noteSources makes `go test` drop its cached result when any source changes. It
// knows only of the files that the tests themselves look at.
var noteSources = sync.OnceValue(func() error {
	return filepath.WalkDir(checkout, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != checkout && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	})
})
