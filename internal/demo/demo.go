// Package demo builds and measures a small program with a known imbalance.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/hpcimb/hpcimb/sampler"
)

//go:embed example/galaxy.c
var source []byte

// Measure builds the example in a new or empty folder and runs it under the
// agent. It returns the measurement folder. The steps, and what the example
// prints, go to log.
func Measure(ctx context.Context, folder string, log io.Writer) (string, error) {
	compiler, err := sampler.Compiler()
	if err != nil {
		return "", err
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty; remove it, or name another folder with -o", folder)
	}
	if err = os.MkdirAll(folder, 0o777); err == nil {
		err = os.WriteFile(filepath.Join(folder, "galaxy.c"), source, 0o666)
	}
	if err != nil {
		return "", fmt.Errorf("%w; name a writable folder with -o", err)
	}
	fmt.Fprintf(log, "Building %s\n", filepath.Join(folder, "galaxy.c"))
	build := exec.CommandContext(ctx, compiler, "-O2", "-g", "-fno-math-errno", "-pthread", "galaxy.c", "-o", "galaxy", "-lm")
	build.Dir = folder
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s cannot build the example (%w); install the C library's headers (Debian: libc6-dev). It said:\n%s",
			compiler, err, bytes.TrimSpace(output))
	}

	program, err := filepath.Abs(filepath.Join(folder, "galaxy"))
	if err != nil {
		return "", err
	}
	threads := min(max(runtime.NumCPU(), 2), 4)
	fmt.Fprintf(log, "Measuring it on %d threads\n", threads)
	session, err := sampler.Prepare([]string{program, strconv.Itoa(threads)},
		sampler.Options{Folder: filepath.Join(folder, "galaxy"+sampler.FolderSuffix)})
	if err != nil {
		return "", err
	}
	exit, err := session.Run(log)
	if err == nil && exit.Status != 0 {
		err = fmt.Errorf("the example ended with status %d", exit.Status)
	}
	return session.Folder, err
}
