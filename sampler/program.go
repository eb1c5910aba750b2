package sampler

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hpcimb/hpcimb/internal/system/buildcache"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// StartError reports a program that cannot be started.
type StartError struct {
	// Status is what a shell would exit with: 127 if the program is missing, else 126.
	Status int
	Err    error
}

func (e *StartError) Error() string { return e.Err.Error() }
func (e *StartError) Unwrap() error { return e.Err }

// findProgram looks a command up as a shell does.
func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return path, nil
	case errors.Is(err, exec.ErrNotFound):
		remedy := "check its name, or give its path"
		if _, err := os.Stat(name); err == nil {
			remedy = "write ./" + name + " for the one in this folder"
		}
		return "", &StartError{127, fmt.Errorf("cannot run %s: it is not on the PATH; %s", name, remedy)}
	case errors.Is(err, fs.ErrNotExist):
		return "", &StartError{127, fmt.Errorf("cannot run %s: there is no such file; check its path", name)}
	case errors.Is(err, fs.ErrPermission) && buildcache.ForbidsExecution(name):
		return "", &StartError{126,
			fmt.Errorf("cannot run %s: its file system forbids execution; move it to another", name)}
	case errors.Is(err, fs.ErrPermission):
		return "", &StartError{126, fmt.Errorf("cannot run %s: it is not executable; try chmod +x", name)}
	}
	return "", &StartError{126, fmt.Errorf("cannot run %s: %w; name a program", name, textfmt.Cause(err))}
}

// startError explains why the kernel refused a file that exists.
func startError(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &StartError{127,
			fmt.Errorf("cannot run %s: its interpreter is missing; check its #! line, or its loader with ldd", name)}
	}
	if errors.Is(err, syscall.EAGAIN) {
		return &StartError{126, fmt.Errorf("cannot run %s: no more processes are allowed; raise `ulimit -u`", name)}
	}
	return &StartError{126, fmt.Errorf("cannot run %s: %w; check that it is a program for this machine, "+
		"or a script with a #! line", name, textfmt.Cause(err))}
}

// linkedSection is in every program that `hpcimb link` has made.
const linkedSection = "hpcimb_code"

// checkPreload explains why the agent cannot be loaded into a program, if it cannot.
func checkPreload(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return checkScript(path)
	}
	defer file.Close()
	dynamic := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	isLoader := strings.HasPrefix(filepath.Base(path), "ld-") || filepath.Base(path) == "ld.so"
	switch {
	case file.Machine != elf.EM_X86_64 || file.Class != elf.ELFCLASS64:
		return fmt.Errorf("%s is not an x86-64 program, and the agent measures no other; rebuild it for x86-64", path)
	case file.Section(linkedSection) != nil:
		return nil
	case !dynamic && !isLoader:
		return fmt.Errorf("%s is statically linked, so the agent cannot be loaded into it; "+
			"link it dynamically, or with `hpcimb link -- cc ...`", path)
	case gainsPrivileges(path, info):
		return fmt.Errorf("%s is setuid, setgid or has capabilities, so the loader will not load the agent into it; "+
			"measure a plain copy of it (cp does not keep those)", path)
	}
	return nil
}

// checkScript finds the commonest fault of a script before a folder is made for it.
func checkScript(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil // it may be executable all the same
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	if bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r")) {
		return &StartError{126,
			fmt.Errorf("cannot run %s: it has Windows line endings; convert it with dos2unix", path)}
	}
	return nil
}
