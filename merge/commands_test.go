package merge_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// start adds a process with a command line.
func start(r *tp.Rank, at int, program string, arguments ...string) *tp.Thread {
	t := r.Process(at)
	t.Command = &cct.Command{Program: "/usr/bin/" + program, Arguments: arguments}
	return t
}

func commandsOf(tree *cct.Tree) map[string]cct.Kind {
	commands := map[string]cct.Kind{}
	for _, f := range tree.Frames() {
		if f.Kind.IsCommand() {
			commands[f.Name] = f.Kind
		}
	}
	return commands
}

func TestCommandsThatWorkSideBySideAreContexts(t *testing.T) {
	withAndWithoutTraces(t, "a build", func(r *tp.Rank) {
		start(r, 0, "make").Do(1000, join)
		start(r, 0, "cc1", "src/long.c").Do(1000, "main")
		start(r, 0, "cc1", "a.c", "a.c").Do(200, "main")
		start(r, 200, "cc1", "b\xff.c").Do(100, "main")
	}, func(t *testing.T, result *merge.Result) {
		assert.Equal(t, []ticks{{"cc1 long.c;main": 1000},
			{"cc1 a.c;main": 200, "cc1 b\uFFFD.c;main": 100}}, tp.Ticks(t, result))
	})
}

func TestOneProgramKeepsItsPaths(t *testing.T) {
	withAndWithoutTraces(t, "forked workers under a script", func(r *tp.Rank) {
		start(r, 0, "sh", "job.sh").Do(1200, join)
		start(r, 0, "tee", "log").Do(1200, idle)
		start(r, 0, "gunzip", "input.gz").Do(200, "main")
		parent := start(r, 200, "app", "input").Do(1000, "main")
		r.Process(200).Do(400, "main").Command = parent.Command
	}, func(t *testing.T, result *merge.Result) {
		assert.Len(t, result.Run().Workers, 2)
		assert.Empty(t, commandsOf(result.Tree()))
	})
}

func TestACommandWithSeveralWorkersIsParallel(t *testing.T) {
	r := tp.NewRank(0)
	start(r, 0, "gzip").Do(1000, "main")
	app := start(r, 0, "app").Do(1000, "main")
	r.Thread(0).Do(500, "run").Command = app.Command
	assert.Equal(t, map[string]cct.Kind{"gzip": cct.Job, "app": cct.ParallelJob},
		commandsOf(tp.Merge(t, merge.Options{}, r).Tree()))
}

func TestThousandsOfCommandsShareFrames(t *testing.T) {
	r := tp.NewRank(0)
	start(r, 0, "cc1", "long.c").Do(40_000, "main")
	for i := range 3000 {
		start(r, 10*i, "cc1", fmt.Sprint(i, ".c")).Do(10, "main")
	}
	commands := commandsOf(tp.Merge(t, merge.Options{}, r).Tree())
	assert.Len(t, commands, 201)
	assert.Contains(t, commands, "cc1 long.c")
	assert.Contains(t, commands, "cc1 "+cct.OtherProcesses)
}

func TestUnmeasuredChildrenFillTheSlotsThatTheirLoadNeeds(t *testing.T) {
	r := tp.NewRank(0)
	parent := r.Process(0)
	for range 200 {
		parent.Do(1, "main").Do(9, join)
	}
	r.Unmeasured = []cct.Usage{{Start: tp.At(0), End: tp.At(1000), CPU: 900 * time.Millisecond},
		{Start: tp.At(1000), End: tp.At(2000), CPU: 1700 * time.Millisecond}}
	got := tp.Ticks(t, tp.Merge(t, merge.Options{}, r))
	require.Len(t, got, 2)
	assert.Equal(t, 200, got[0]["main"])
	assert.InDelta(t, 1800, got[0][cct.UnmeasuredProcesses], 1)
	assert.InDelta(t, 1000, got[1][cct.UnmeasuredProcesses], 1)
}
