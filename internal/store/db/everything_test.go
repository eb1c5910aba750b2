package db_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/counters"
	"github.com/hpcimb/hpcimb/internal/journal/heap"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/regions"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/internal/journal/values"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/metrics"
)

// The counts are those of testdata/formats/everything.c.
func TestEveryRecordOfEveryVersionIsRead(t *testing.T) {
	for _, k := range []kept{{"v1", 645, 3.95612, 0.26234}, {"v2", 664, 3.735312, 0.26300}} {
		for _, name := range []string{"everything.measurement", "everything.parts", "everything.hpcimb"} {
			t.Run(k.folder+" "+name, func(t *testing.T) {
				result := k.open(t, name)
				data, err := result.Data()
				require.NoError(t, err)
				assert.Contains(t, data.Run().Metrics, cct.Metric{Name: "context-switches", Unit: cct.Count})
				checkAnnotations(t, data)
				checkOpenMP(t, data)
				ruleSet, err := result.Rules()
				require.NoError(t, err)
				checkResources(t, data, ruleSet)

				report, err := result.Report()
				require.NoError(t, err)
				assert.Greater(t, report.PausedSeconds, 0.04)
				require.NotNil(t, report.Steps)
				assert.EqualValues(t, 4, report.Steps.Count)
				if filepath.Ext(name) != ".measurement" { // whose verdict depends on the binaries at hand
					assert.InEpsilon(t, k.waste, report.WasteSeconds, 0.1)
				}
			})
		}
	}
}

func checkAnnotations(t *testing.T, data metrics.Data) {
	named, err := regions.Analyse(data, nil)
	require.NoError(t, err)
	require.Len(t, named.Regions, 1)
	assert.Equal(t, []string{"solve"}, named.Regions[0].Path)
	assert.EqualValues(t, 8, named.Regions[0].Count)

	recorded, err := values.Read(data, nil)
	require.NoError(t, err)
	cells, err := recorded.Named("cells")
	require.NoError(t, err)
	means, _ := cells.Known("mean")
	assert.Equal(t, []float64{100, 400}, means)
}

func checkOpenMP(t *testing.T, data metrics.Data) {
	traced, err := loops.Analyse(data, loops.Options{})
	require.NoError(t, err)
	require.Len(t, traced.Loops, 2)
	for _, l := range traced.Loops {
		assert.EqualValues(t, 4, l.Instances)
		assert.EqualValues(t, 16, l.ChunkCount)
	}
	graph, _, err := tasks.Analyse(data.(metrics.Journalled), []int{0, 1})
	require.NoError(t, err)
	assert.EqualValues(t, 24, graph.Tasks)
}

func checkResources(t *testing.T, data metrics.Data, ruleSet *rules.Rules) {
	readings, err := counters.Analyse(t.Context(), data, counters.Options{})
	require.NoError(t, err)
	assert.NotEmpty(t, readings.Counters)
	assert.NotEmpty(t, readings.Placements)

	memory, err := heap.Analyse(data, ruleSet, nil)
	require.NoError(t, err)
	assert.InEpsilon(t, 64<<20, memory.MeanPeakBytes, 0.1)
}
