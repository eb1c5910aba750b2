package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/internal/journal/loops"
)

func TestLoopsGiveTheAnswerFirst(t *testing.T) {
	best := loops.Prediction{Schedule: loops.Schedule{Kind: loops.Dynamic, Chunk: 4}, Threads: 2, Seconds: 2,
		SavingSeconds: 1, Interpolated: true}
	r := &loops.Report{Loops: []*loops.Loop{
		{Rank: 3, Name: "solve\x1b", File: "/src/a.c", Line: 7, Team: 2, Seconds: 3, WasteSeconds: 1,
			WhatIf: []loops.Prediction{best}, Best: &best},
		{Name: "other", Seconds: 1, WasteSeconds: 0.25},
	}}
	for format, want := range map[Format]string{AsText: "~2.00 s", AsMarkdown: "see --top 0", AsCSV: "0,other,,,",
		AsJSON: `"schedule": "dynamic,4"`} {
		var out strings.Builder
		require.NoError(t, Loops(&out, r, format, 1, Options{Width: 200}))
		assert.Contains(t, out.String(), want)
		assert.NotContains(t, out.String(), "\x1b")
		if first, _, _ := strings.Cut(out.String(), "\n"); format == AsText {
			assert.Equal(t, "On rank 3, the loop at a.c:7 loses 1.00 s of its 3.00 s. Under schedule(dynamic,4) it "+
				"would take roughly 2.00 s.", first)
		}
	}
}
