package sampler

// The processes that go on after the program has ended, such as a daemon's child or a job in the background.

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/launcher"
	"github.com/hpcimb/hpcimb/internal/system/proctable"
)

// A helper that only tidies up after its parent, as Python's resource tracker does, ends within survivorPatience.
const (
	survivorPatience = 200 * time.Millisecond
	survivorPoll     = 20 * time.Millisecond
)

// Survivor is a measured process that has outlived the program.
type Survivor struct {
	PID     int
	Program string
}

// Survivors returns those on this host that have lost their parent. It is for after Run.
func (s *Session) Survivors() []Survivor {
	i := slices.IndexFunc(s.env, func(variable string) bool { return strings.HasPrefix(variable, "HPCIMB_RUN=") })
	if i < 0 {
		return nil
	}
	candidates := recentOrphans()
	for end := time.Now().Add(survivorPatience); ; time.Sleep(survivorPoll) {
		var survivors []Survivor
		candidates = slices.DeleteFunc(candidates, func(pid int) bool {
			program, err := os.Readlink(proctable.File(pid, "exe")) // which a process that has ended lacks
			if err != nil || launcher.Is(program) {
				return true
			}
			environment, err := os.ReadFile(proctable.File(pid, "environ"))
			if bytes.Contains(environment, []byte(s.env[i])) {
				survivors = append(survivors, Survivor{pid, filepath.Base(program)})
				return false
			}
			return err != nil || len(environment) > 0 // there is none in the middle of an exec
		})
		if len(candidates) == 0 || time.Now().After(end) {
			return survivors
		}
	}
}

// recentOrphans returns the processes that are no older than this one, and whose parent is one of its ancestors: the
// kernel hands an orphan to one of those.
func recentOrphans() (orphans []int) {
	own, adopters := proctable.Find(os.Getpid()), []int{1}
	for parent := own.Parent; parent > 1 && !slices.Contains(adopters, parent); parent = proctable.Find(parent).Parent {
		adopters = append(adopters, parent)
	}
	for _, p := range proctable.All() {
		if p.PID != own.PID && p.Started >= own.Started && slices.Contains(adopters, p.Parent) {
			orphans = append(orphans, p.PID)
		}
	}
	return orphans
}
