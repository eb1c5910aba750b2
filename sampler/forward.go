package sampler

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/internal/launcher"
)

// limitsEnvironment matches the flags by which a launcher passes only some variables to its ranks.
var limitsEnvironment = regexp.MustCompile(`^(--?g?env(none|list)|--export=.*)$`)

// keepPreloaded adds the agent to an LD_PRELOAD that the launcher is told to set,
// and warns of flags that keep the environment from the ranks.
func (s *Session) keepPreloaded(agent string) {
	if !launcher.Is(s.path) {
		return
	}
	s.command = slices.Clone(s.command)
	for i := 1; i < len(s.command) && s.command[i] != launcher.Program(s.command); i++ {
		word, flag := s.command[i], strings.TrimLeft(s.command[i-1], "-")
		switch setsVariable := slices.Contains([]string{"x", "genv", "env"}, flag); {
		case setsVariable && strings.HasPrefix(word, "LD_PRELOAD="):
			s.command[i] = "LD_PRELOAD=" + agent + ":" + strings.TrimPrefix(word, "LD_PRELOAD=")
		case setsVariable && word == "LD_PRELOAD" && flag != "x" && i+1 < len(s.command):
			s.command[i+1] = agent + ":" + s.command[i+1]
		case limitsEnvironment.MatchString(word) && !strings.Contains(word, "=ALL"):
			s.Warnings = append(s.Warnings,
				word+" keeps the agent from the ranks; put hpcimb after the launcher instead, "+
					"as in `"+s.command[0]+" ... hpcimb run -- ./app`")
		}
	}
}

// forwardThroughOpenMPI has mpirun pass the agent's variables to other hosts.
func (s *Session) forwardThroughOpenMPI(folder, agent string) error {
	names := []string{"LD_PRELOAD", "HPCIMB_FOLDER", "HPCIMB_RUN", "HPCIMB_OPTIONS", "ASAN_OPTIONS"}
	if !launcher.CanHoldFile(folder) {
		folder = filepath.Dir(agent)
	}
	c := launcher.Command{Words: s.command, Env: s.env}
	err := c.ForwardBy(names, filepath.Join(folder, launcher.FileName))
	s.command, s.env = c.Words, c.Env
	return err
}
