package hpctoolkit_test

// Databases that HPCToolkit wrote, from the tests of hpcviewer, Hatchet and Pipit.

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/testkit/testenv"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func published(t *testing.T, name string, o merge.Options) *merge.Result {
	return merged(t, testenv.Data(t, "hpctoolkit-"+name), o)
}

// seconds returns the time in and below a function, or all time for "", for each worker and helper.
func seconds(t *testing.T, data *merge.Result, name string) (each []float64, sum float64) {
	for _, row := range tp.Rows(t, data) {
		var wall int64
		for i, key := range row.Keys {
			if name == "" || slices.ContainsFunc(data.Tree().Path(key.Context), func(f cct.Frame) bool {
				return f.Name == name
			}) {
				wall += row.At(i)[cct.Wall]
			}
		}
		each, sum = append(each, float64(wall)/1e9), sum+float64(wall)/1e9
	}
	return each, sum
}

func TestPublishedSmallRuns(t *testing.T) {
	cpi := published(t, "cpi-4", merge.Options{})
	_, total := seconds(t, cpi, "")
	main, _ := seconds(t, cpi, "main")
	reduce, _ := seconds(t, cpi, "PMPI_Reduce")
	assert.InDelta(t, 0.325975, total, 1e-9)
	assert.InDeltaSlice(t, []float64{0.088, 0.058}, []float64{main[0], reduce[0]}, 0.0005)
	assert.Len(t, cpi.Run().Workers, 4)

	each, _ := seconds(t, published(t, "pingpong-2", merge.Options{}), "")
	assert.Equal(t, []float64{0.131009, 0.131061}, each)
}

func TestPublishedLULESH(t *testing.T) {
	for _, noTraces := range []bool{false, true} {
		data := published(t, "lulesh-27x5", merge.Options{NoTraces: noTraces})
		assert.Len(t, data.Run().Workers, 81)
		assert.Equal(t, !noTraces, data.Run().Traced)
		for name, want := range map[string][2]float64{"": {638.016958, 1e-9}, "<omp barrier wait>": {183.4027, 5e-5},
			"LagrangeLeapFrog": {624.0236, 5e-5}} {
			_, sum := seconds(t, data, name)
			assert.InDelta(t, want[0], sum, want[1], name)
		}
		r, err := blame.Analyse(context.Background(), data, blame.Options{})
		require.NoError(t, err)
		// The busiest worker computes for 7.233 s and the mean one for 5.067 s.
		assert.InDelta(t, 7.233-5.067, r.WasteSeconds, r.WasteErrorSeconds)
		var serial int
		for _, f := range r.Findings {
			assert.Contains(t, f.Path, "LagrangeLeapFrog")
			if f.Kind == blame.Serial && strings.HasPrefix(f.Path[len(f.Path)-1], "Release") {
				serial++
			}
		}
		assert.Equal(t, 3, serial, "three routines free their arrays on one thread")
	}
}
