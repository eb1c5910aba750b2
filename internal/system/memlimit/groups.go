package memlimit

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// noLimit is less than the number by which version 1 says so.
const noLimit = 1 << 62

// group is a control group that limits memory.
type group struct {
	folder   string
	limit    int64
	version1 bool
}

// limitedGroups lists the process's control groups, and those above them, that have a limit on memory.
func limitedGroups(root fs.FS) (groups []group) {
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, name, _ := strings.Cut(rest, ":")
		file, more := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for name = path.Clean("/" + name); more; name, more = path.Dir(name), name != "/" {
			folder := path.Join("sys/fs/cgroup", controller, name)
			if limit, ok := number(root, path.Join(folder, file)); ok && limit < noLimit {
				groups = append(groups, group{folder, limit, controller != ""})
			}
		}
	}
	return groups
}

// number reads a file that holds one. Where version 2 has no limit, it says "max".
func number(root fs.FS, file string) (int64, bool) {
	text, _ := fs.ReadFile(root, file)
	value, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return value, err == nil
}
