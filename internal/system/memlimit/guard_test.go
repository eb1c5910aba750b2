package memlimit

import (
	"context"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheGuardActsJustBeforeAGroupWouldKill(t *testing.T) {
	const mb = 1 << 20
	version2 := func(anon, shared int) map[string]string {
		return map[string]string{"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.max": "max\n",
			"sys/fs/cgroup/job/memory.max":  fmt.Sprintln(10000 * mb),
			"sys/fs/cgroup/job/memory.stat": fmt.Sprintf("anon %d\nfile %d\nshmem %d\n", anon*mb, 9000*mb, shared*mb)}
	}
	version1 := map[string]string{"proc/self/cgroup": "4:memory:/job\n",
		"sys/fs/cgroup/memory/job/memory.limit_in_bytes": fmt.Sprintln(10000 * mb),
		"sys/fs/cgroup/memory/job/memory.stat":           fmt.Sprintf("rss 0\ntotal_rss %d\n", 9800*mb)}
	const swap = "SwapTotal: 1000 kB\n"
	for name, c := range map[string]struct {
		group, more map[string]string
		ownMB       int
		full        bool
	}{
		"no group":              {ownMB: 9800},
		"full of cached files":  {group: version2(1000, 0), ownMB: 1000},
		"full of our own":       {group: version2(9800, 0), ownMB: 9800, full: true},
		"full with other ranks": {group: version2(9000, 950), ownMB: 2000, full: true},
		"room for a small one":  {group: version2(9800, 0), ownMB: 100},
		"version 1":             {group: version1, ownMB: 9800, full: true},
		"it can swap":           {group: version2(9800, 0), ownMB: 9800, more: map[string]string{"proc/meminfo": swap}},
		"it may not swap": {group: version2(9800, 0), ownMB: 9800, full: true,
			more: map[string]string{"proc/meminfo": swap, "sys/fs/cgroup/job/memory.swap.max": "0\n"}},
	} {
		root := fstest.MapFS{"proc/self/status": {Data: fmt.Appendf(nil, "RssAnon:\t%d kB\n", c.ownMB<<10)}}
		for _, files := range []map[string]string{c.group, c.more} {
			for file, text := range files {
				root[file] = &fstest.MapFile{Data: []byte(text)}
			}
		}
		oneLook, cancel := context.WithCancel(t.Context())
		cancel()
		full := false
		watch(oneLook, root, func() { full = true })
		assert.Equal(t, c.full, full, name)
	}
}
