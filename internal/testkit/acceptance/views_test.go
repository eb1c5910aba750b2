//go:build linux && amd64

package acceptance

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// twoRanks writes folded stacks, which count at 100 Hz, and returns the command that reports on them.
func twoRanks(w *workspace) []string {
	w.write("rank0.folded", "main;solve;walk;walk;leaf 3000\nmain;io;leaf 100\nmain;=cmd 50\n")
	w.write("rank1.folded", "main;solve;walk;leaf 1000\nmain;io;leaf 300\nmain;=cmd 50\n")
	return []string{hpcimb, "report", "rank0.folded", "rank1.folded"}
}

func TestEveryViewInEveryFormat(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t).with("COLUMNS=80")
	report := twoRanks(w)
	for _, view := range []string{"imbalance", "blame", "top-down", "bottom-up", "flat", "workers"} {
		as := func(format string) string { return w.run(words(report, "--view", view, "--format", format)...).stdout }
		assert.True(t, json.Valid([]byte(as("json"))), view)
		assert.Contains(t, as("markdown"), "\n| --: |", view)
		records, err := csv.NewReader(strings.NewReader(as("csv"))).ReadAll()
		require.NoError(t, err, view)
		assert.Greater(t, len(records), 1, view)
		for _, record := range records {
			assert.NotContains(t, record, "=cmd", view)
		}
		for line := range strings.SplitSeq(as("text"), "\n") {
			assert.True(t, len(line) <= 80 || strings.Contains(line, "hpcimb plot"), line)
		}
	}
	assert.NotContains(t, w.run(report...).stdout, "not started yet")
}

func TestViewsJoinContextsExactly(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	report := twoRanks(w)
	text := func(flags ...string) string { return w.run(words(report, flags)...).stdout }
	assert.Regexp(t, `22\.0 s +\d+% +31\.0 s +0 .* leaf`, text("--view", "flat"))
	assert.Regexp(t, `20\.0 s +30\.0 s .* walk`, text("--view", "flat", "--top", "0", "--internals"))
	assert.Regexp(t, `9\.00 s .* leaf`,
		text("--view", "flat", "--derive", "most=max(wall)", "--derive", "excess=most-mean(wall)"))
	assert.Regexp(t, `3\.00 s +100% .* leaf`, text("--view", "bottom-up", "--focus", "io", "--workers", "1"))
	assert.NotContains(t, text("--view", "top-down", "--hide", "walk", "--hot-path"), "  walk")
}

func TestViewsRefuseWhatTheyDoNotKnow(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	report := twoRanks(w)
	for flags, want := range map[string]string{
		"--view tree":                   "top-down, bottom-up, flat, workers",
		"--view flat --metric flops":    "choose one of wall, cpu",
		"--view flat --sort size":       "choose one of mean, max",
		"--view workers --sort size":    "choose one of worker, work",
		"--view flat --focus solv":      "did you mean solve?",
		"--view flat --derive x=wall-":  "ends too soon",
		"--view flat --top -1":          "negative",
		"--view top-down --by file":     "--by does not apply to the top-down view; use it with --view flat",
		"--view workers --depth 2":      "--depth does not apply",
		"--view messages --from 1":      "counts the calls of the whole run",
		"--view messages --group 0":     "--group does not apply to the messages view",
		"--hot-path":                    "does not apply to the imbalance view",
		"--view blame --derive x=2*cpu": "does not apply to the blame view",
	} {
		o := w.try(words(report, strings.Fields(flags))...)
		assert.Equal(t, []any{2, ""}, []any{o.status, o.stdout}, flags)
		assert.Contains(t, o.stderr, want, flags)
	}
}
