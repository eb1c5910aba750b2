package loops

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/internal/testkit/testprofile"
)

// plainly simulates one iteration at a time.
func plainly(s Schedule, threads int, costs []float64, overhead float64) float64 {
	clocks := make([]float64, threads)
	for turn := 0; len(costs) > 0; turn++ {
		thread, size := turn%threads, int(s.Chunk)
		if s.Kind != Static {
			thread = slices.Index(clocks, slices.Min(clocks))
			clocks[thread] += overhead
		}
		if s.Kind == Guided {
			size = max(size, (len(costs)+threads-1)/threads)
		} else if size == 0 {
			size = (len(costs) + threads - turn - 1) / (threads - turn)
		}
		for ; size > 0 && len(costs) > 0; size, costs = size-1, costs[1:] {
			clocks[thread] += costs[0]
		}
	}
	return slices.Max(clocks)
}

func TestShortcutsAgreeWithAPlainSimulation(t *testing.T) {
	testprofile.Check(t, func(t *rapid.T) {
		var p profile
		var costs []float64
		for range rapid.IntRange(1, 8).Draw(t, "spans") {
			size, each := rapid.IntRange(1, 200).Draw(t, "size"), float64(rapid.IntRange(1, 9).Draw(t, "each"))
			p.spans = append(p.spans, span{uint64(len(costs)), uint64(len(costs) + size), each * float64(size)})
			costs = append(costs, slices.Repeat([]float64{each}, size)...)
		}
		schedule := Schedule{Kind(rapid.IntRange(1, 3).Draw(t, "kind")),
			rapid.Uint64Range(0, 5).Draw(t, "chunk")}.usual()
		threads, slack := rapid.IntRange(1, 6).Draw(t, "threads"), 1e-6
		if schedule.Kind != Static {
			slack += 9*float64(schedule.Chunk) + 1 // threads that tie may swap a chunk
		}
		s := simulation{Schedule: schedule, threads: uint64(threads), overhead: 1}
		assert.InDelta(t, plainly(schedule, threads, costs, 1), s.run(&p), slack)
	})
}

func TestEachRuntimeCutsGuidedLoopsItsOwnWay(t *testing.T) {
	p := &profile{spans: []span{{0, 50, 50}, {50, 100, 0}}}
	for libomp, want := range map[bool]float64{false: 50, true: 25} {
		s := simulation{Schedule: Schedule{Guided, 1}, threads: 2, libomp: libomp}
		assert.InDelta(t, want, s.run(p), 1e-9)
	}
}

func TestVastLoopsAreSimulatedInFewSteps(t *testing.T) {
	for _, kind := range []Kind{Static, Dynamic, Guided} {
		s := simulation{Schedule: Schedule{kind, 1}, threads: 4}
		assert.InDelta(t, 25, s.run(&profile{spans: []span{{0, 1 << 60, 100}}}), 1e-6)
	}
}

func TestParseSchedule(t *testing.T) {
	for text, want := range map[string]string{"static": "static", "Dynamic": "dynamic,1", "guided, 8": "guided,8"} {
		s, err := ParseSchedule(text)
		require.NoError(t, err)
		assert.Equal(t, want, s.String())
	}
	for _, text := range []string{"", "auto", "static,0", "dynamic,-1", "fast"} {
		_, err := ParseSchedule(text)
		assert.ErrorContains(t, err, "is no schedule")
	}
}
