package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/diff"
	"github.com/hpcimb/hpcimb/internal/report"
)

func everyChange() *diff.Comparison {
	change := func(status, path string, before, after float64) diff.Change {
		c := diff.Change{Status: status, Place: place(path, "/src/ocean.c", 40),
			Kind: blame.Imbalance, ChangeSeconds: after - before, ChangeErrorSeconds: 0.1,
			NewCode: status == diff.Appeared}
		if before > 0 {
			c.Before = &diff.Waste{WasteSeconds: before}
		}
		if after > 0 {
			c.After = &diff.Waste{WasteSeconds: after}
		}
		return c
	}
	return &diff.Comparison{Verdict: diff.Worse, Elapsed: diff.Rose, Waste: diff.Fell,
		Before: diff.Run{Input: "old.hpcimb", Program: "ocean", Ranks: 4, Workers: 4, ElapsedSeconds: 20,
			ReplayedSeconds: 20, WorkSeconds: 10, WasteSeconds: 9,
			Efficiency: blame.Efficiency{Parallel: 0.5, LoadBalance: 0.625, Communication: 0.8, Error: 0.03}},
		After: diff.Run{Input: "new.hpcimb", Program: "ocean", Ranks: 4, Workers: 8, ElapsedSeconds: 25,
			ReplayedSeconds: 19, WorkSeconds: 18, WasteSeconds: 5,
			Efficiency: blame.Efficiency{Parallel: 0.72, LoadBalance: 0.9, Communication: 0.8, Error: 0.04}},
		ElapsedChangeSeconds: 5, WasteChangeSeconds: -4, WasteChangeErrorSeconds: 0.2,
		Findings: []diff.Change{change(diff.Went, "main;advect;loop at ocean.c:40", 4, 0),
			change(diff.Shrank, "main;mix<double>", 3, 1), change(diff.Appeared, "=ice|2", 0, 2),
			change(diff.CodeGone, "main;ice", 1.5, 0), change(diff.Unclear, "main;tide;mix<double>", 0.25, 0)},
		Warnings: []cct.Warning{{Code: "oversubscribed", Message: "new.hpcimb: 8 workers share 4 cores on n1"}}}
}

func place(path, file string, line int) diff.Place {
	return diff.Place{Path: names(path), Frames: cct.ParsePath(names(path)), File: file, Line: line}
}

func TestDiff(t *testing.T) {
	scaling, short := everyChange(), everyChange()
	scaling.Scaling = &diff.Scaling{Expectation: diff.Strong, ExpectedSeconds: 10, Efficiency: 0.4, ExcessSeconds: 15,
		ExcessWorkSeconds: 13, ExcessWaitingSeconds: 2}
	for i, kind := range []string{diff.Work, blame.Serial, blame.Communication} {
		scaling.Scaling.Losses = append(scaling.Scaling.Losses,
			diff.Loss{Place: place("main;step;"+[]string{"search", "output", "MPI_Send"}[i], "", 0),
				Kind: kind, ExcessSeconds: 4 - float64(i), ExcessErrorSeconds: 0.1, ExpectedSeconds: 1,
				Seconds: 5 - float64(i)})
	}
	short.Verdict, short.After.TooShort, short.Findings = diff.TooShort, true, nil
	for name, c := range map[string]*diff.Comparison{"diff": everyChange(), "diff-scaling": scaling,
		"diff-short": short} {
		var text strings.Builder
		for _, format := range []report.Format{report.AsText, report.AsMarkdown, report.AsCSV} {
			text.WriteString("==== " + string(format) + "\n")
			require.NoError(t, report.Diff(&text, c, format, report.Options{}))
		}
		checkGolden(t, name, text.String())
	}
}
