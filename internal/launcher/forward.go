package launcher

// Getting variables through a launcher. MPICH and Slurm pass on all of them unasked;
// Open MPI must be told.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/atomicfile"
)

// FileName ends the name of the file that tells it.
const FileName = "openmpi.conf"

const listSetting = "mca_base_env_list"

// CanHoldFile is false for a folder whose path Open MPI would split.
func CanHoldFile(folder string) bool { return !strings.ContainsAny(folder, ", :") }

// Command is a program's words and environment. Its methods replace the lists, and never change them.
type Command struct{ Words, Env []string }

// WithVariable returns a copy of an environment, with one variable set. Its settings keep their places.
func WithVariable(env []string, name, value string) []string {
	env, found := slices.Clone(env), false
	for i, entry := range env {
		if strings.HasPrefix(entry, name+"=") {
			env[i], found = name+"="+value, true
		}
	}
	if found {
		return env
	}
	return append(env, name+"="+value)
}

// Forward is [Command.ForwardBy] with a file in folder or, if that will not do, in the user's cache.
func (c *Command) Forward(names []string, folder string) error {
	if len(names) == 0 {
		return nil
	}
	if !CanHoldFile(folder) {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil // the ranks on this host still get them
		}
		folder = filepath.Join(cache, "hpcimb")
		_ = os.MkdirAll(folder, 0o700) // writing will tell
	}
	sum := sha256.Sum256([]byte(strings.Join(names, " ")))
	return c.ForwardBy(names, filepath.Join(folder, fmt.Sprintf("%x-%s", sum[:8], FileName)))
}

// ForwardBy has mpirun pass variables to other hosts, wherever below us it is started.
//
// Open MPI refuses its list of variables together with any -x flag. So ours go
// into that list if the user has one, and otherwise into a file of -x flags at path.
func (c *Command) ForwardBy(names []string, path string) error {
	const list, files = "OMPI_MCA_" + listSetting, "OMPI_MCA_mca_base_envar_file_prefix"
	separator := c.openMPISetting(listSetting + "_delimiter")
	if separator == "" {
		separator = ";"
	}
	if theirs := c.openMPISetting(listSetting); theirs != "" {
		both := theirs + separator + strings.Join(names, separator)
		if i := c.settingFlag(listSetting); i > 0 {
			c.Words = slices.Clone(c.Words)
			c.Words[i] = both
		} else {
			c.Env = WithVariable(c.Env, list, both)
		}
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		err = atomicfile.Write(path, false, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, "-x", strings.Join(names, "\n-x "))
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	c.Env = WithVariable(c.Env, files, strings.TrimPrefix(os.Getenv(files)+","+path, ","))
	return nil
}

// settingFlag returns the place of VALUE in a launcher's "--mca NAME VALUE", or 0.
func (c *Command) settingFlag(name string) int {
	i := slices.Index(c.Words, name)
	if i > 1 && i+1 < len(c.Words) && strings.HasSuffix(c.Words[i-1], "mca") && Is(lookUp(c.Words[0])) {
		return i + 1
	}
	return 0
}

// openMPISetting looks where Open MPI does: in the command, the environment, and
// the user's and the site's files.
func (c *Command) openMPISetting(name string) string {
	if i := c.settingFlag(name); i > 0 {
		return c.Words[i]
	}
	if value := os.Getenv("OMPI_MCA_" + name); value != "" {
		return value
	}
	home, _ := os.UserHomeDir()
	files := []string{filepath.Join(home, ".openmpi", "mca-params.conf")}
	onPath, _ := exec.LookPath("mpirun")
	for _, launcher := range []string{lookUp(c.Words[0]), onPath} {
		if launcher, err := filepath.EvalSymlinks(launcher); err == nil {
			files = append(files, filepath.Join(launcher, "..", "..", "etc", "openmpi-mca-params.conf"))
		}
	}
	setting := regexp.MustCompile(`(?m)^\s*` + name + `\s*=[ \t]*"?(.*?)"?\s*$`)
	for _, file := range append(files, "/etc/openmpi/openmpi-mca-params.conf") {
		text, _ := os.ReadFile(file)
		if match := setting.FindSubmatch(text); match != nil {
			return string(match[1])
		}
	}
	return ""
}
