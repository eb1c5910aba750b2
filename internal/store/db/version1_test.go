package db

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func TestVersion1GetsItsFactsFromWords(t *testing.T) {
	rank := tp.NewRank(0)
	for _, module := range []string{"/opt/app", "/opt/libgone.so"} {
		rank.Process(0).In(10, rank.Named(0, cct.UnnamedFunction(module, 16)))
	}
	merged := tp.Merge(t, merge.Options{}, rank)
	merged.Run().Warnings = []cct.Warning{{Code: cct.MissingBinary, Message: "/opt/libgone.so cannot be read"},
		{Code: cct.Truncated, Message: "app was killed"}}
	data := encode(t, Contents{Data: merged, Report: &blame.Report{
		Findings: []blame.Finding{{Path: []string{"app+0x10", "loop at a.c:3"}, WaitsIn: [][]string{{"MPI_Wait"}}}}}})
	binary.LittleEndian.PutUint32(data[len(magic):], 1)
	f, err := newFile("old.hpcimb", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	defer f.Close()

	report, err := f.Report()
	require.NoError(t, err)
	assert.Equal(t, cct.Path{{Kind: cct.Function, Unnamed: true, Name: "app+0x10"},
		{Kind: cct.Loop, Name: "loop at a.c:3"}}, report.Findings[0].Frames)
	assert.Equal(t, []cct.Path{{{Kind: cct.Function, Name: "MPI_Wait"}}}, report.Findings[0].WaitFrames)
	stored, err := f.Data()
	require.NoError(t, err)
	assert.Equal(t, []string{"/opt/libgone.so"}, stored.Run().Unreadable)
}
