package launcher

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// wrappers only start the command that follows their own arguments.
var wrappers = []string{"env", "nice", "nohup", "numactl", "stdbuf", "taskset", "time", "timeout"}

// optionValues counts the values of those options of launchers whose values can
// name a program, or be named like one: `--bind-to socket`, `-launcher ssh`.
var optionValues = map[string]int{
	"mca": 2, "gmca": 2, "omca": 2, "pmixmca": 2, "prtemca": 2, "env": 2, "genv": 2,
	"bind-to": 1, "map-by": 1, "rank-by": 1, "host": 1, "hosts": 1, "H": 1, "hostfile": 1, "machinefile": 1,
	"launcher": 1, "launcher-exec": 1, "bootstrap": 1, "bootstrap-exec": 1, "launch-agent": 1,
	"J": 1, "job-name": 1, "partition": 1, "prolog": 1, "epilog": 1, "task-prolog": 1, "task-epilog": 1,
}

// Program guesses which word of a command names the program of interest:
// the first that can be run, and is no launcher or wrapper.
func Program(command []string) string {
	for i := 0; i < len(command); i++ {
		word := command[i]
		if strings.HasPrefix(word, "-") {
			i += optionValues[strings.TrimLeft(word, "-")]
			continue
		}
		path := lookUp(word)
		if path == "" { // launchers look in the current folder too
			word = "./" + word
			path = lookUp(word)
		}
		if path != "" && !Is(path) && !slices.Contains(wrappers, filepath.Base(path)) {
			return word
		}
	}
	return command[0]
}

// lookUp returns the path of the program that a shell would run, or "".
func lookUp(name string) string {
	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return ""
	}
	return path
}
