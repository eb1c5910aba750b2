package plots

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func TestTracksShowBandsGapsAndAbsences(t *testing.T) {
	gap := math.NaN()
	h := History{Title: "app", To: 2, Tracks: []Track{
		{Name: "memory", Unit: "MB", Layers: []Layer{{Name: "mean", Values: []float64{2, gap, 3}}},
			Low: []float64{1, gap, 1}, High: []float64{4, gap, 5}, BandName: "extremes"},
		{Name: "power", Remark: "absent: no meter"},
	}}
	var svg bytes.Buffer
	require.NoError(t, Tracks(&svg, "svg", h))
	for _, text := range []string{"memory (MB)", "extremes", "absent: no meter", "time (s)"} {
		assert.Contains(t, svg.String(), ">"+text+"<")
	}
	assert.NotContains(t, svg.String(), "NaN")
	require.NoError(t, Tracks(io.Discard, "pdf", h))

	h.Tracks[0].Low = nil
	require.ErrorContains(t, Tracks(io.Discard, "svg", h), "0 values instead of 3")
	assert.ErrorContains(t, Tracks(io.Discard, "svg", History{To: 1}), "0 tracks")
}

func TestStairsBreakAtGaps(t *testing.T) {
	f := frame{Canvas: draw.Canvas{Rectangle: vg.Rectangle{Max: vg.Point{X: 4}}}, y: func(v float64) vg.Length {
		return vg.Length(v)
	}}
	assert.Equal(t, [][]vg.Point{{{X: 0, Y: 7}, {X: 2, Y: 7}}, {{X: 3, Y: 1}, {X: 4, Y: 1}}},
		f.stairs([]float64{7, 7, math.NaN(), 1}))
}
