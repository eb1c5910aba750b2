//go:build linux && amd64

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
)

// underLimit returns the words that run a command under `ulimit` with a flag and so many MiB.
func underLimit(flag string, mebibytes int) []string {
	return words("sh", "-c", fmt.Sprintf(`ulimit %s %d && exec "$@"`, flag, mebibytes<<10), "sh")
}

// Left to itself, the Go runtime fails wherever one more of its reservations only just fits.
func TestRunStartsUnderEveryLimitOnAddressSpace(t *testing.T) {
	t.Parallel()
	inBothBuilds(t, func(t *testing.T, command string) {
		w := newWorkspace(t).with("GOMAXPROCS=32")
		w.run(command, "run", "-q", "--", "true") // the compiler needs more
		for limit := 400; limit <= 2000; limit += 32 {
			o := w.try(words(underLimit("-v", limit), command, "run", "-q", "--", "sh", "-c", "ulimit -v")...)
			assert.Equal(t, outcome{stdout: fmt.Sprintln(limit << 10)}, o)
		}
		assert.Regexp(t, "^hpcimb: .*too little memory.*raise `ulimit -v`.*\n$",
			w.try(words(underLimit("-v", 120), command, "version")...).stderr)
	})
}

func TestACommandThatRunsOutOfMemorySaysSo(t *testing.T) {
	t.Parallel()
	inBothBuilds(t, func(t *testing.T, command string) {
		w := newWorkspace(t)
		w.write("small", "main;solve 1\n")
		// Rules are read whole, and no reader's budget refuses these first.
		w.run("truncate", "-s", "1G", "rules")
		for _, flag := range []string{"-v", "-d"} {
			for _, verb := range []string{"merge", "report"} {
				o := w.try(words(underLimit(flag, 500), command, verb, "small", "--rules", "rules", "-o", "out.md")...)
				assert.Equal(t, 1, o.status)
				assert.Contains(t, o.stderr, "hpcimb: out of memory; raise `ulimit -v`")
				assert.Equal(t, 1, strings.Count(o.stderr, "\n"), o.stderr)
			}
		}
		assert.Equal(t, []string{"rules", "small"}, w.glob("*"))
	})
}

// The control group is made up, in a mount namespace: no test may change the machine's own.
func TestAMergeEndsBeforeItsControlGroupWouldKillIt(t *testing.T) {
	t.Parallel()
	const fullGroup = `set -e
		mount -t tmpfs tmpfs /sys/fs/cgroup
		(cd /sys/fs/cgroup
		mkdir memory
		echo 1000000000 | tee memory.max memory/memory.limit_in_bytes >memory/memory.memsw.limit_in_bytes
		echo 0 >memory.swap.max
		printf 'anon 999000000\ntotal_rss 999000000\n' | tee memory.stat >memory/memory.stat)
		exec "$@"`
	testenv.Need(t, "unshare")
	w, enter := newWorkspace(t), words("unshare", "-rm", "sh", "-c", fullGroup, "sh")
	if w.try(words(enter, "true")...).status != 0 {
		t.Skip("mounting is not allowed here")
	}
	w.run("mkfifo", "rules") // so the merge cannot finish first
	o := w.try(words(enter, hpcimb, "merge", w.write("small", "main;solve 1\n"), "--rules", "rules")...)
	assert.Equal(t, 1, o.status)
	assert.Contains(t, o.stderr, "out of memory; raise `ulimit -v` or the job's memory")
	assert.Equal(t, 42, w.try(words(enter, hpcimb, "run", "--", "sh", "-c", "sleep 0.1; exit 42")...).status)
}
