package memlimit

import (
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// available returns the least of the machine's memory, the limit of a batch job or container, and what
// `ulimit -v` and `ulimit -d` leave for the heap.
func available() int64 {
	root := os.DirFS("/")
	least := groupLimit(root)
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil {
		least = min(least, int64(machine.Totalram)*int64(machine.Unit))
	}
	const allPages, dataPages = 0, 5 // columns of statm
	statm, _ := fs.ReadFile(root, "proc/self/statm")
	pages := strings.Fields(string(statm))
	for resource, column := range map[int]int{unix.RLIMIT_AS: allPages, unix.RLIMIT_DATA: dataPages} {
		var r unix.Rlimit
		if unix.Getrlimit(resource, &r) != nil || r.Cur > math.MaxInt64 {
			continue
		}
		var mapped int64
		if column < len(pages) {
			mapped, _ = strconv.ParseInt(pages[column], 10, 64)
		}
		least = min(least, int64(r.Cur), int64(r.Cur)-mapped*int64(os.Getpagesize())+heap())
	}
	return max(least, 0)
}

// groupLimit returns the lowest limit on memory of the process's control groups and of those above them.
func groupLimit(root fs.FS) int64 {
	least := int64(math.MaxInt64)
	for _, g := range limitedGroups(root) {
		least = min(least, g.limit)
	}
	return least
}
