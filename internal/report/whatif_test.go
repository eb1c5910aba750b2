package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/report"
)

// crowdedRun is a verdict by replay on two coupled codes, whose ranks shared cores.
func crowdedRun() *blame.Report {
	whole := cct.ParsePath([]string{"[program]"})
	return &blame.Report{Program: "climate", Ranks: 16, Workers: 16, Method: blame.ByReplay, ElapsedSeconds: 80,
		ReplayedSeconds: 10, WasteSeconds: 0.05, WasteErrorSeconds: 0.02, RegroupSeconds: 3,
		Groups: []blame.GroupSummary{{Name: "ocean", Workers: 8, Ranks: 8, BestRanks: 12, MeanSeconds: 9},
			{Name: "air", Workers: 8, Ranks: 8, BestRanks: 4, MeanSeconds: 3}},
		OtherWaiting: []blame.Waiting{{Kind: blame.NoCore, Frames: whole, Seconds: 70, ErrorSeconds: 0.3}},
		Efficiency:   blame.Efficiency{Parallel: 0.6, LoadBalance: 2.0 / 3, Communication: 0.9, Error: 0.01},
		Quality: blame.Quality{Samples: 40000, Unwound: 1, RateHz: 250,
			Replay: &blame.Replay{CoveredSeconds: 20, MismatchSeconds: 0.002, Events: 123456, Unmatched: 3}}}
}

func TestAVerdictByReplay(t *testing.T) {
	var out strings.Builder
	require.NoError(t, report.Text(&out, crowdedRun(), report.Options{}))
	checkGolden(t, "replayed", out.String())
}

func TestWhatIf(t *testing.T) {
	solve, save := cct.ParsePath([]string{"main", "solve"}), cct.ParsePath([]string{"main", "=save|<b>"})
	change := blame.Change{Edits: []blame.Edit{{Balance: true, Factor: 1}, {Factor: 1.5}}, IdealNetwork: true}
	var out strings.Builder
	write := func(p blame.Prediction, formats ...report.Format) {
		p.Verdict, p.Edited, p.ErrorSeconds = crowdedRun(), []cct.Path{solve, save}, 0.1
		for _, format := range formats {
			require.NoError(t, report.WhatIf(&out, &p, change, format, report.Options{}))
			out.WriteString("\n")
		}
	}
	all := []report.Format{report.AsText, report.AsMarkdown, report.AsCSV, report.AsJSON}
	write(blame.Prediction{SavingSeconds: 2}, all...)
	write(blame.Prediction{SavingSeconds: -1}, report.AsText)
	write(blame.Prediction{SavingSeconds: 0.05}, report.AsText)
	write(blame.Prediction{Ranking: []blame.Candidate{}}, report.AsText)
	write(blame.Prediction{Ranking: []blame.Candidate{
		{Path: save, Context: 7, SavingSeconds: 2.5, ErrorSeconds: 0.1, CriticalSeconds: 5, MeanSeconds: 0.3},
		{Path: solve, Context: 9, SavingSeconds: 1, ErrorSeconds: 0.1, CriticalSeconds: 2, MeanSeconds: 2}}}, all...)
	checkGolden(t, "whatif", out.String())
}
