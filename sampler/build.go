package sampler

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/input/unzip"
)

//go:embed agent/*.c agent/*.h agent/*.inc agent/*.ld
var agentSources embed.FS

// The observer has no thread-local storage, so no stack protector; and no call
// may slip into libc, or be bound lazily inside the handler.
var agentFlags = []string{"-std=gnu11", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-stack-protector", "-fno-builtin",
	"-fasynchronous-unwind-tables", "-fcf-protection=none", "-U_FORTIFY_SOURCE", "-D_GNU_SOURCE"}

// agentForm is one of the forms in which the agent is built.
type agentForm struct {
	suffix string
	build  func(compiler string, sources []string) [][]string // commands that make "agent"+suffix
}

var sharedAgent = preloadedAgent(false, false)

// preloadedAgent stands in for OpenMP's loop and task calls only if it is tracing, and for the
// allocator only if it samples the heap, so that other runs pay nothing for them.
func preloadedAgent(tracing, heap bool) agentForm {
	var flags []string
	if tracing {
		flags = append(flags, "-DHPCIMB_TRACING")
	}
	if heap {
		flags = append(flags, "-DHPCIMB_HEAP")
	}
	return preloaded(flags...)
}

// agentForms lists every form of the agent.
func agentForms() []agentForm {
	return []agentForm{sharedAgent, preloadedAgent(true, false), preloadedAgent(false, true), preloadedAgent(true, true), linkedAgent}
}

func preloaded(flags ...string) agentForm {
	return agentForm{".so", func(compiler string, sources []string) [][]string {
		return [][]string{slices.Concat([]string{compiler}, agentFlags, flags, []string{"-DHPCIMB_SHARED", "-shared", "-o", "agent.so"},
			sources, []string{"-Wl,-z,now,-z,nodelete,--as-needed,--build-id", "-ldl", "-pthread"})}
	}}
}

// Compiler returns the path of the C compiler: $HPCIMB_CC, or else the first
// of cc, gcc and clang. The error says what to install.
func Compiler() (string, error) {
	if name := os.Getenv("HPCIMB_CC"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("HPCIMB_CC names %s, which cannot be run; unset it, or name a C compiler", name)
		}
		return filepath.Abs(path)
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no C compiler (cc, gcc or clang) is on the PATH, and one is needed to build the sampling agent; " +
		"install it with `apt-get install gcc libc6-dev` or `dnf install gcc`, or load your site's compiler module")
}

// fileName changes with all that the built agent depends on.
func (a agentForm) fileName() string {
	hash := sha256.New()
	entries, _ := agentSources.ReadDir("agent")
	for _, entry := range entries {
		data, _ := agentSources.ReadFile("agent/" + entry.Name())
		fmt.Fprintln(hash, entry.Name(), len(data))
		hash.Write(data)
	}
	fmt.Fprintln(hash, a.build("cc", nil), runtime.GOARCH)
	for _, dir := range []string{"/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/usr/lib"} {
		if libc, err := os.Open(dir + "/libc.so.6"); err == nil {
			_, _ = io.CopyN(hash, libc, 4096) // its headers and build id stand for its version
			_ = libc.Close()
			break
		}
	}
	return fmt.Sprintf("hpcimb-agent-%x%s", hash.Sum(nil)[:8], a.suffix)
}

// cacheFolders lists where the agent may be kept, best first.
func cacheFolders() []string {
	if folder := os.Getenv("HPCIMB_CACHE"); folder != "" {
		folder, _ = filepath.Abs(folder)
		return []string{folder}
	}
	var folders []string
	if cache, err := os.UserCacheDir(); err == nil {
		folders = append(folders, filepath.Join(cache, "hpcimb"))
	}
	for _, shared := range []string{os.TempDir(), "/var/tmp", "/dev/shm"} {
		folders = append(folders, filepath.Join(shared, "hpcimb-"+strconv.Itoa(os.Getuid())))
	}
	return folders
}

// checkLoadable says why the loader could not load a library from an existing folder.
func checkLoadable(folder string) error {
	if strings.ContainsAny(folder, " :$\t\n") {
		return errors.New("LD_PRELOAD cannot name a path with a space, a colon or a dollar sign")
	}
	if forbidsExecution(folder) {
		return errors.New("its file system forbids execution")
	}
	return nil
}

// cached returns the path of the built agent, building it if need be.
func (a agentForm) cached() (string, error) {
	name := a.fileName()
	var refusals []string
	for _, folder := range cacheFolders() {
		path := filepath.Join(folder, name)
		err := prepareCache(folder)
		if err == nil {
			if _, err = os.Stat(path); err == nil {
				return path, nil
			}
			var work string
			if work, err = os.MkdirTemp(folder, ".build-"); err == nil {
				defer func() { _ = os.RemoveAll(work) }()
				return path, a.buildOnce(work, path)
			}
		}
		refusals = append(refusals, fmt.Sprintf("%s: %v", folder, unzip.Cause(err)))
	}
	return "", fmt.Errorf("there is nowhere to keep the sampling agent (%s); set HPCIMB_CACHE to a writable folder",
		strings.Join(refusals, "; "))
}

func prepareCache(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	// Code from here runs as the user. A folder that the user named is the user's choice.
	if os.Getenv("HPCIMB_CACHE") == "" && !isPrivate(folder) {
		return errors.New("others can write to it")
	}
	return checkLoadable(folder)
}

// buildOnce lets one of many ranks compile while the others wait. Where locks
// do not work several compile, and the rename keeps that safe.
func (a agentForm) buildOnce(work, path string) error {
	defer lockFolder(filepath.Dir(path))()
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	compiler, err := Compiler()
	if err != nil {
		return err
	}
	sources, _ := fs.Sub(agentSources, "agent")
	if err := os.CopyFS(work, sources); err != nil {
		return fmt.Errorf("cannot build the sampling agent in %s: %w; free some space, or set HPCIMB_CACHE", work, unzip.Cause(err))
	}
	names, _ := fs.Glob(sources, "*.c")
	for _, words := range a.build(compiler, names) {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = work, append(os.Environ(), "LD_PRELOAD=", "TMPDIR="+work)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s cannot build the sampling agent (%w); install the C library's headers and binutils "+
				"(Debian: libc6-dev), or name gcc or clang in HPCIMB_CC. It said:\n%s", words[0], err, bytes.TrimSpace(output))
		}
	}
	return os.Rename(filepath.Join(work, "agent"+a.suffix), path)
}
