package blame_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

func TestTheLongCompileOfABuildIsItsOneFinding(t *testing.T) {
	rank := testprofile.NewRank(0)
	compile := func(file string, start, ticks int) {
		job := rank.Process(start).Do(ticks/4, "main;parse").Do(ticks-ticks/4, "main;optimise")
		job.Command = &cct.Command{Program: "/usr/bin/cc1", Arguments: []string{file}}
	}
	for i := range 8 {
		compile(fmt.Sprint(i, ".c"), i/2*400, 400)
	}
	compile("src/long.c", 1600, 2000)
	report := verdictOn(t, profilesAlone, rank)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, []string{"cc1 long.c"}, report.Findings[0].Path)
	assert.InDelta(t, 1.0, report.Findings[0].WasteSeconds, 0.01)
	assert.Contains(t, report.Findings[0].Advice, "start it first")
}
