package sampler

// Getting the agent and its settings through a launcher. MPICH and Slurm pass on
// all variables unasked; Open MPI must be told.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	openMPIFile = "openmpi.conf"
	listSetting = "mca_base_env_list"
	splitsPaths = ", :" // for Open MPI
)

// keepPreloaded adds the agent to an LD_PRELOAD that the launcher is told to set,
// and warns of flags that keep the environment from the ranks.
func (s *Session) keepPreloaded(agent string) {
	if !isLauncher(s.path) {
		return
	}
	s.command = slices.Clone(s.command)
	for i := 1; i < len(s.command) && s.command[i] != measuredProgram(s.command); i++ {
		word, flag := s.command[i], strings.TrimLeft(s.command[i-1], "-")
		switch setsVariable := slices.Contains([]string{"x", "genv", "env"}, flag); {
		case setsVariable && strings.HasPrefix(word, "LD_PRELOAD="):
			s.command[i] = "LD_PRELOAD=" + agent + ":" + strings.TrimPrefix(word, "LD_PRELOAD=")
		case setsVariable && word == "LD_PRELOAD" && flag != "x" && i+1 < len(s.command):
			s.command[i+1] = agent + ":" + s.command[i+1]
		case regexp.MustCompile(`^(--?g?env(none|list)|--export=.*)$`).MatchString(word) && !strings.Contains(word, "=ALL"):
			s.Warnings = append(s.Warnings, word+" keeps the agent from the ranks; put hpcimb after the launcher instead, "+
				"as in `"+s.command[0]+" ... hpcimb run -- ./app`")
		}
	}
}

// forwardThroughOpenMPI has mpirun pass the agent's variables to other hosts.
func (s *Session) forwardThroughOpenMPI(folder, agent string) error {
	names := []string{"LD_PRELOAD", "HPCIMB_FOLDER", "HPCIMB_RUN", "HPCIMB_OPTIONS", "ASAN_OPTIONS"}
	if strings.ContainsAny(folder, splitsPaths) {
		folder = filepath.Dir(agent)
	}
	return s.forward(names, filepath.Join(folder, openMPIFile))
}

// Forward changes a command and its environment, for a run without the agent, so that
// Open MPI passes the named variables to other hosts. It may leave a file in folder.
func Forward(command, env, names []string, folder string) (newCommand, newEnv []string, err error) {
	if len(names) == 0 {
		return command, env, nil
	}
	s := &Session{command: slices.Clone(command), env: slices.Clone(env)}
	s.path, _ = findProgram(command[0]) // starting it will tell
	if strings.ContainsAny(folder, splitsPaths) {
		if folder, err = os.UserCacheDir(); err != nil {
			return command, env, nil
		}
		folder = filepath.Join(folder, "hpcimb")
		_ = os.MkdirAll(folder, 0o700) // writing will tell
	}
	sum := sha256.Sum256([]byte(strings.Join(names, " ")))
	err = s.forward(names, filepath.Join(folder, fmt.Sprintf("%x-%s", sum[:8], openMPIFile)))
	return s.command, s.env, err
}

// forward has mpirun pass variables to other hosts, wherever below us it is started.
//
// Open MPI refuses its list of variables together with any -x flag. So ours go
// into that list if the user has one, and otherwise into a file of -x flags at path.
func (s *Session) forward(names []string, path string) error {
	const list, files = "OMPI_MCA_" + listSetting, "OMPI_MCA_mca_base_envar_file_prefix"
	separator := s.openMPISetting(listSetting + "_delimiter")
	if separator == "" {
		separator = ";"
	}
	if theirs := s.openMPISetting(listSetting); theirs != "" {
		both := theirs + separator + strings.Join(names, separator)
		if i := s.settingFlag(listSetting); i > 0 {
			s.command[i] = both
		} else {
			s.setenv(list, both)
		}
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		err = writeNew(path, []byte("-x "+strings.Join(names, "\n-x ")+"\n"))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	s.setenv(files, strings.TrimPrefix(os.Getenv(files)+","+path, ","))
	return nil
}

// settingFlag returns the place of VALUE in a launcher's "--mca NAME VALUE", or 0.
func (s *Session) settingFlag(name string) int {
	if i := slices.Index(s.command, name); i > 1 && i+1 < len(s.command) && strings.HasSuffix(s.command[i-1], "mca") && isLauncher(s.path) {
		return i + 1
	}
	return 0
}

// openMPISetting looks where Open MPI does: in the command, the environment, and
// the user's and the site's files.
func (s *Session) openMPISetting(name string) string {
	if i := s.settingFlag(name); i > 0 {
		return s.command[i]
	}
	if value := os.Getenv("OMPI_MCA_" + name); value != "" {
		return value
	}
	home, _ := os.UserHomeDir()
	files := []string{filepath.Join(home, ".openmpi", "mca-params.conf")}
	onPath, _ := exec.LookPath("mpirun")
	for _, launcher := range []string{s.path, onPath} {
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
