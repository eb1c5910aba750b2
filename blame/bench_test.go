package blame_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/testkit/simulate"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/metrics"
)

// benchmarkJobs reports the time for each of the given number of units, reading them included.
func benchmarkJobs(b *testing.B, data metrics.Data, o blame.Options, units float64, unit string) {
	for o.Jobs = 1; o.Jobs <= 2; o.Jobs++ {
		b.Run(fmt.Sprint("jobs=", o.Jobs), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := blame.Analyse(context.Background(), data, o)
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/units, "ns/"+unit)
		})
	}
}

func BenchmarkRows(b *testing.B) {
	const size, entries = 128, 5000
	random := rand.New(rand.NewPCG(1, 1))
	ranks, threads := job(size)
	for r, thread := range threads {
		left := 5 * entries
		for i := range entries {
			ticks := 1 + random.IntN(3) + r/(size-1)
			thread.Do(ticks, fmt.Sprintf("main;phase%d;part%d;kernel%d", i/500, i/20, i))
			left -= ticks
		}
		thread.Do(left, "main;MPI_Barrier"+forRanks)
	}
	benchmarkJobs(b, tp.Merge(b, profilesAlone, ranks...), blame.Options{}, size*entries, "entry")
}

func BenchmarkTraces(b *testing.B) {
	for _, model := range modelsNamed("fixed", "rotating", "hybrid-both", "halo") {
		b.Run(model.Name, func(b *testing.B) {
			run := simulate.Setup{Model: model, Workers: 2048, Seed: 1, Steps: 400, StepSamples: 20, Noise: 0.02,
				Hosts: 32}.Run()
			data, o := merged(b, run, simulate.Traces)
			benchmarkJobs(b, data, o, float64(run.Workers)*run.Truth.ElapsedSeconds/simulate.Period.Seconds(), "sample")
		})
	}
}
