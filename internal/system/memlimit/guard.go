package memlimit

import (
	"context"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// collectAt is the share of the memory from which garbage is collected early. The rest is for fragments.
	collectAt = 0.8
	// fastestGrowth, in bytes a second, is about what the kernel can clear for a few threads.
	fastestGrowth = 4 << 30
	// A process may grow by this much, or by this share of its size, before a busy guard gets to look again.
	leastMargin, marginShare = 16 << 20, 0.05
)

// Guard makes the process use the memory that it has sparingly as that runs out. Beyond a control group's limit
// the kernel kills without a word, so until ctx ends Guard also watches that, and calls full just before.
func Guard(ctx context.Context, full func()) {
	if debug.SetMemoryLimit(-1) == math.MaxInt64 { // GOMEMLIMIT is not set
		debug.SetMemoryLimit(int64(collectAt * float64(available())))
	}
	go watch(ctx, os.DirFS("/"), full)
}

func watch(ctx context.Context, root fs.FS, full func()) {
	groups := killingGroups(root)
	for len(groups) > 0 {
		room := int64(math.MaxInt64)
		for _, g := range groups {
			room = min(room, g.limit-g.held(root))
		}
		own := sum(root, "proc/self/status", "RssAnon:") << 10
		if room < max(leastMargin, int64(marginShare*float64(own))) {
			full()
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Duration(min(float64(room)/fastestGrowth, 1) * float64(time.Second))):
		}
	}
}

// killingGroups lists the groups that cannot swap when they reach their limit.
func killingGroups(root fs.FS) (groups []group) {
	hasSwap := sum(root, "proc/meminfo", "SwapTotal:") > 0
	for _, g := range limitedGroups(root) {
		swap, swapLimited := number(root, path.Join(g.folder, "memory.swap.max"))
		both, bothLimited := number(root, path.Join(g.folder, "memory.memsw.limit_in_bytes"))
		if !hasSwap || swapLimited && swap == 0 || bothLimited && both <= g.limit {
			groups = append(groups, g)
		}
	}
	return groups
}

// held returns the bytes of a group that the kernel cannot take back, by the names of version 2 and of version 1.
func (g group) held(root fs.FS) int64 {
	names := []string{"anon", "shmem"}
	if g.version1 {
		names = []string{"total_rss", "total_shmem"}
	}
	return sum(root, path.Join(g.folder, "memory.stat"), names...)
}

// sum adds the numbers that follow some names in a file with a name on each line.
func sum(root fs.FS, file string, names ...string) (total int64) {
	text, _ := fs.ReadFile(root, file)
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) > 1 && slices.Contains(names, fields[0]) {
			value, _ := strconv.ParseInt(fields[1], 10, 64)
			total += value
		}
	}
	return total
}
