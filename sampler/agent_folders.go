package sampler

// Where built agents are kept: in shared folders, filled ahead of time and only read
// afterwards, or else in the user's cache.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/internal/system/buildcache"
	"github.com/hpcimb/hpcimb/internal/system/cc"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// agentPrefix begins the name of every built agent.
const agentPrefix = "hpcimb-agent-"

// namedAgentFolder returns the absolute path of the shared folder that the user chose, or "".
func namedAgentFolder() string {
	folder := os.Getenv("HPCIMB_AGENTS")
	if folder != "" {
		folder, _ = filepath.Abs(folder)
	}
	return folder
}

// installedAgentFolder returns the shared folder that belongs to this executable, and the executable.
func installedAgentFolder() (folder, executable string) {
	executable, err := os.Executable()
	if err != nil {
		return "", ""
	}
	folder = filepath.Dir(executable)
	if filepath.Base(folder) == "bin" {
		return filepath.Join(filepath.Dir(folder), "lib", "hpcimb"), executable
	}
	return filepath.Join(folder, "hpcimb-agents"), executable
}

// agentFolders lists the folders whose code is trusted, best first.
func agentFolders() []string {
	folders := []string{namedAgentFolder()}
	if installed, executable := installedAgentFolder(); buildcache.Guarded(installed, executable) {
		folders = append(folders, installed)
	}
	folders = slices.Concat(folders, []string{buildcache.Named()},
		slices.DeleteFunc(buildcache.Folders(), func(f string) bool { return !buildcache.Trusted(f) }))
	return slices.Compact(slices.DeleteFunc(folders, func(f string) bool { return f == "" }))
}

// find returns the build in a folder that suits a system of the given glibc level, or "". Of several
// libraries it takes the oldest, which the most other hosts of a job can load too. An object
// file is bound to the headers that it was compiled with.
func (a agentForm) find(folder string, system int) (path string) {
	entries, _ := os.ReadDir(folder)
	stem, best := a.stem(), 0
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), stem)
		level, err := strconv.Atoi(strings.TrimSuffix(rest, a.suffix))
		suits := level == system || a.suffix == ".so" && (level < system || system == 0)
		if ok && err == nil && suits && (path == "" || level < best) {
			path, best = filepath.Join(folder, entry.Name()), level
		}
	}
	return path
}

// cached returns the path of the built agent, building it if need be.
func (a agentForm) cached() (string, error) {
	system, unloadable := systemLevel(), ""
	for _, folder := range agentFolders() {
		path := a.find(folder, system)
		if path != "" && buildcache.CheckLoadable(folder) == nil {
			return path, nil
		}
		unloadable = cmp.Or(unloadable, path)
	}
	if _, err := cc.Find(); err != nil && unloadable == "" {
		return "", a.notBuilt(err, system)
	}
	work, err := buildcache.Scratch()
	if err != nil {
		return "", fmt.Errorf("there is nowhere to keep the sampling agent (%w); "+
			"set HPCIMB_CACHE to a writable folder that allows execution and has no space in its path", err)
	}
	defer func() { _ = os.RemoveAll(work) }()
	// One of many ranks compiles while the others wait. Where locks do not
	// work several compile, and the rename keeps that safe.
	folder := filepath.Dir(work)
	defer buildcache.Lock(folder)()
	if path := a.find(folder, system); path != "" {
		return path, nil
	}
	if unloadable != "" {
		return copyAgent(unloadable, folder)
	}
	return a.compile(context.Background(), work)
}

// notBuilt explains that there is neither a compiler nor a build for this system.
func (a agentForm) notBuilt(noCompiler error, system int) error {
	const command = "`hpcimb build-agent`"
	for _, folder := range agentFolders() {
		if other := a.find(folder, 0); other != "" {
			return fmt.Errorf("%w. %s needs a newer glibc than this node's 2.%d, "+
				"so run %s on a system as old as this one", noCompiler, other, system, command)
		}
	}
	if named := namedAgentFolder(); named != "" {
		return fmt.Errorf("%w. HPCIMB_AGENTS names %s, which holds no readable agent of this version of hpcimb, "+
			"so run %s on a node that has a compiler", noCompiler, named, command)
	}
	return fmt.Errorf("%w. For nodes without a compiler, run %s once on a node that has one", noCompiler, command)
}

// copyAgent returns the path of an agent's copy in a folder, which may be there already.
func copyAgent(agent, folder string) (string, error) {
	data, err := os.ReadFile(agent)
	if err != nil {
		return "", fmt.Errorf("cannot read the sampling agent: %w; ask its owner to make it readable", err)
	}
	path := filepath.Join(folder, filepath.Base(agent))
	err = writeNew(path, data)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return path, err
}

// InstallAgents builds every form of the agent into a folder that all users can read, for nodes
// without a compiler, and returns the files. Builds for other systems and versions stay.
//
// Measuring looks in the folder that $HPCIMB_AGENTS names, and then in the executable's own: PREFIX/lib/hpcimb
// for one in PREFIX/bin, and otherwise hpcimb-agents beside it. An empty folder means the first of these.
// found says whether it would look in the folder that was filled.
func InstallAgents(ctx context.Context, folder string) (files []string, found bool, err error) {
	if err := checkPlatform(); err != nil {
		return nil, false, err
	}
	if _, err := cc.Find(); err != nil {
		return nil, false, err
	}
	installed, _ := installedAgentFolder()
	if folder, err = filepath.Abs(cmp.Or(folder, namedAgentFolder(), installed)); err != nil {
		return nil, false, err
	}
	forms := agentForms()
	files = make([]string, len(forms))
	unwritable := func(err error) error {
		return fmt.Errorf("cannot keep the agent in %s: %w; name a writable folder with -o", folder, err)
	}
	if err := makeReadable(folder); err != nil {
		return nil, false, unwritable(err)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, form := range forms {
		group.Go(func() error {
			work, err := os.MkdirTemp(folder, ".build-")
			if err != nil {
				return unwritable(textfmt.Cause(err))
			}
			defer func() { _ = os.RemoveAll(work) }()
			files[i], err = form.compile(ctx, work)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, false, err
	}
	return files, slices.Contains(agentFolders(), folder), nil
}

// makeReadable makes the missing folders of a path, open to all whatever the umask.
func makeReadable(folder string) error {
	if _, err := os.Stat(folder); err == nil || filepath.Dir(folder) == folder {
		return nil
	}
	if err := makeReadable(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return textfmt.Cause(err)
	}
	_ = os.Chmod(folder, 0o755) // some file systems have no permissions
	return nil
}
