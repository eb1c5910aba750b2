package report

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/journal/tasks/replay"
)

func someWhatIf() replay.WhatIf {
	const s = time.Second
	return replay.WhatIf{Recorded: 4 * s, RecordedWorkers: 2, TaskCost: time.Microsecond,
		Predictions: []replay.Prediction{
			{Workers: 2, Greedy: 4 * s, Stealing: 5 * s, Strict: 6 * s, Relaxed: 7 * s, Least: 3 * s, Most: 8 * s},
			{Workers: 4, Greedy: 2 * s, Stealing: 2 * s, Strict: 6 * s, Relaxed: 7 * s, Least: 2 * s,
				Most: 3 * s, Hopeful: true},
		}}
}

func TestTheWhatIfOfTasksSaysWhichAssumptionsMatter(t *testing.T) {
	words := func(w replay.WhatIf) string {
		var out strings.Builder
		require.NoError(t, replayTable(w).write(&out, AsText, Options{}))
		return strings.Join(strings.Fields(out.String()), " ")
	}
	w := someWhatIf()
	assert.Contains(t, words(w), "the 4.00 s on 2 threads, simulated with a cost of 1.00 us a task")
	assert.Contains(t, words(w),
		"2 4.00 s 5.00 s 3.00 s to 8.00 s 6.00 s 7.00 s 4 ~2.00 s ~2.00 s 2.00 s to 3.00 s - - ~ is the best case")
	assert.Len(t, replayNotes(w), 1)

	w.Recorded, w.Rough, w.OutsideShare = 6*time.Second, true, 0.3
	for _, note := range []string{"are rough", "took 50% longer", "30% of the work lies outside tasks"} {
		assert.Contains(t, words(w), note)
	}
}

func TestTheWhatIfOfTasksJoinsTheAnalysisInJSON(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Tasks(&out, &tasks.Analysis{Totals: tasks.Totals{Tasks: 9}}, someWhatIf(), AsJSON, 1, Options{}))
	var got struct {
		Tasks  int
		WhatIf struct{ Predictions []json.RawMessage } `json:"what_if"`
	}
	require.NoError(t, json.Unmarshal([]byte(out.String()), &got))
	assert.Equal(t, 9, got.Tasks)
	require.Len(t, got.WhatIf.Predictions, 2)
	assert.JSONEq(t,
		`{"threads": 2, "greedy_seconds": 4, "stealing_seconds": 5, "strict_seconds": 6, "relaxed_seconds": 7,
		"least_seconds": 3, "most_seconds": 8, "hopeful": false}`, string(got.WhatIf.Predictions[0]))
}
