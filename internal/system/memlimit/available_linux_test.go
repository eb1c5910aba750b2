package memlimit

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheLowestLimitOfTheControlGroupsCounts(t *testing.T) {
	for want, files := range map[int64]map[string]string{
		math.MaxInt64: {"proc/self/cgroup": "0::/user\n", "sys/fs/cgroup/user/memory.max": "max\n"},
		1000:          {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1000\n"},
		2000: {"proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/memory.max": "2000\n"},
		3000: {"proc/self/cgroup": "5:cpuset:/other\n4:memory:/job\n",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "3000\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":     "9223372036854771712\n"},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, want, groupLimit(root))
	}
}
