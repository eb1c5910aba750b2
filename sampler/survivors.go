package sampler

// The processes that go on after the program has ended, such as a daemon's child or a job in the background.

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/internal/launcher"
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
			program, err := os.Readlink(procFile(pid, "exe")) // which a process that has ended lacks
			if err != nil || launcher.Is(program) {
				return true
			}
			environment, err := os.ReadFile(procFile(pid, "environ"))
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
	parent, started := lineage(os.Getpid())
	adopters := []int{1}
	for parent > 1 && !slices.Contains(adopters, parent) {
		adopters = append(adopters, parent)
		parent, _ = lineage(parent)
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if parent, start := lineage(pid); start >= started && slices.Contains(adopters, parent) {
			orphans = append(orphans, pid)
		}
	}
	return orphans
}

// lineage returns a process's parent, and when it started in ticks since boot; or zeros.
func lineage(pid int) (parent int, started uint64) {
	const parentField, startField = 1, 19 // after its name
	stat, _ := os.ReadFile(procFile(pid, "stat"))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startField {
		return 0, 0
	}
	parent, _ = strconv.Atoi(fields[parentField])
	started, _ = strconv.ParseUint(fields[startField], 10, 64)
	return parent, started
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }
