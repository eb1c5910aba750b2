package gosampler

import (
	"debug/buildinfo"
	"runtime/debug"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/store/measurement"
	"github.com/hpcimb/hpcimb/sampler/internal/perfring"
)

// schedule runs goroutines with the given ticks of work on two slots, in time slices.
func schedule(kinds []string, work ...int) (ticks [][]activity) {
	const slice = 5
	queue := []int{0, 1, 2, 3}
	for len(queue) > 0 {
		var tick []activity
		for _, g := range queue[:min(2, len(queue))] {
			work[g]--
			tick = append(tick, activity{goroutine: goroutine{1, uint64(g)}, kind: kinds[g]})
		}
		ticks = append(ticks, tick)
		if len(ticks)%slice == 0 {
			queue = append(queue[1:], queue[0])
		}
		queue = slices.DeleteFunc(queue, func(g int) bool { return work[g] == 0 })
	}
	return ticks
}

func TestOnlyTheLateFunctionIsUneven(t *testing.T) {
	for heavy := range 4 {
		kinds, work := []string{"light", "light", "light", "light"}, []int{200, 200, 200, 200}
		kinds[heavy], work[heavy] = "heavy", 800
		ticks := schedule(kinds, work...)
		assignSlots(ticks, 2, 0)
		lead := map[string]int{}
		for _, tick := range ticks {
			for slot, a := range tick {
				lead[a.kind] += 1 - 2*slot
			}
		}
		assert.InDelta(t, 600, lead["heavy"], 20)
		assert.InDelta(t, 0, lead["light"], 20)
	}
}

func TestTheLateGoroutineOfOneFunctionKeepsTheFirstSlot(t *testing.T) {
	ticks := schedule([]string{"f", "f", "f", "f"}, 50, 50, 200, 50)
	assignSlots(ticks, 2, 0)
	for _, tick := range ticks {
		assert.Zero(t, count(tick[1:], func(a activity) bool { return a.goroutine.id == 2 }))
	}
}

func TestOnlyEqualGoroutinesHaveLeftovers(t *testing.T) {
	excused := func(work ...int) (excused, idle int) {
		ticks, l := schedule([]string{"f", "f", "f", "f"}, work...), leftovers{}
		for i, tick := range ticks {
			idle += 2 - len(tick)
			if l.next(ticks[i:], 2, 10) {
				excused++
			}
		}
		require.Positive(t, idle)
		return excused, idle
	}
	got, idle := excused(43, 41, 40, 41)
	assert.Equal(t, idle, got)
	for _, work := range [][]int{{92, 23, 23, 23}, {20, 12, 12, 12}} {
		got, _ = excused(work...)
		assert.Zero(t, got, work)
	}
}

func TestSlotsGrowWithWhatIsSeen(t *testing.T) {
	ticks := slices.Repeat([][]activity{{{}, {}, {class: helping}, {queued: true}}}, 100)
	assert.Equal(t, 2, slotsInUse(ticks))
	for i := range 10 {
		assert.Equal(t, 2, slotsInUse(ticks))
		ticks[i] = make([]activity, 3)
	}
	assert.Equal(t, 3, slotsInUse(ticks))
}

func TestTicksFollowSwitchesAndLosses(t *testing.T) {
	r := newRecorder(Settings{Period: 10 * time.Nanosecond})
	r.join(&process{measured: true}, &perfring.Record{PID: 1, TID: 1})
	r.next = 10
	for _, e := range []perfring.Record{{Kind: perfring.Switch, Time: 5},
		{Kind: perfring.Switch, Time: 15, Out: true, Preempted: true}, {Kind: perfring.Switch, Time: 25},
		{Kind: perfring.Switch, Time: 35, Out: true}, {Kind: perfring.Switch, Time: 45},
		{Kind: perfring.Lost, Time: 55, Count: 3}, {Kind: perfring.Exit, Time: 65}} {
		e.PID, e.TID = 1, 1
		r.add(&e)
	}
	r.advance(100)
	var states []string
	for _, seen := range r.ticks {
		state := "blocked"
		for _, s := range seen {
			state = map[bool]string{false: "running", true: "queued"}[s.queued]
		}
		states = append(states, state)
	}
	assert.Equal(t, []string{"running", "queued", "running", "blocked", "running", "blocked"}, states)
	assert.EqualValues(t, 3, r.out.losses[measurement.LossBufferFull])
}

func TestMaxProcs(t *testing.T) {
	const v2, v1 = "0::/job/step\n", "0::/\n3:cpu,cpuacct:/box\n"
	for _, c := range []struct {
		release, built, environment, cgroup, limit string
		want                                       int
	}{
		{"go1.26.1", "", "", v2, "max 100000", 10},
		{"go1.26.1", "", "", v2, "350000 100000", 4},
		{"go1.26.1", "", "", v2, "50000 100000", 2},
		{"go1.26.1", "", "", v1, "", 3},
		{"go1.26.1", "", "GOMAXPROCS=33", v1, "", 33},
		{"go1.26.1", "", "GOMAXPROCS=0", v1, "", 3},
		{"go1.24.9", "", "", v1, "", 10},
		{"go1.26.1", "containermaxprocs=0", "", v1, "", 10},
		{"go1.26.1", "containermaxprocs=0", "GODEBUG=containermaxprocs=1", v1, "", 3},
	} {
		root := fstest.MapFS{}
		for name, text := range map[string]string{
			"p/environ": "A=b\x00" + c.environment + "\x00", "p/status": "Name:\tx\nCpus_allowed_list:\t0-7,16-17\n",
			"p/cgroup": c.cgroup,
			"p/mountinfo": "1 1 0:1 / /v2 rw - cgroup2 cgroup2 rw\n" +
				"2 1 0:2 /box /v1 rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n",
			"v2/job/step/cpu.max": c.limit, "v1/cpu.cfs_quota_us": "300000\n", "v1/cpu.cfs_period_us": "100000\n",
		} {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		build := &buildinfo.BuildInfo{GoVersion: c.release,
			Settings: []debug.BuildSetting{{Key: "DefaultGODEBUG", Value: c.built}}}
		assert.Equal(t, c.want, maxProcsIn(root, "p", build), "%+v", c)
	}
}
