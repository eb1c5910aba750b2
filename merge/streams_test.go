package merge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/db"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

func device(name string) []cct.Unit { return []cct.Unit{{Level: "device", Name: name}} }

// withStreams is a rank whose thread and streams work one after another, as threads that share a slot do.
func withStreams(number int) *cct.Profile {
	rank := tp.NewRank(number)
	rank.Process(0).Do(10, "main;launch")
	rank.Thread(10).Do(10, "second")
	rank.Thread(20).Do(10, "first")
	p, _ := rank.Load()
	p.Host, p.Architecture = "node", "aarch64"
	p.Threads[1].Kind, p.Threads[1].Within, p.Threads[1].Number = cct.DeviceStream, device("1"), 7
	p.Threads[2].Kind, p.Threads[2].Within, p.Threads[2].Number = cct.DeviceStream, device("0"), 3
	return p
}

func TestKindsPlacesAndTheArchitectureReachTheDatabase(t *testing.T) {
	var shards []*merge.Shard
	for number := range 2 {
		shard, err := merge.Gather(t.Context(), []merge.Source{withStreams(number)},
			merge.Label{Index: number, Count: 2}, merge.Options{Classifier: tp.ByLeaf{}})
		require.NoError(t, err)
		defer shard.Close()
		shards = append(shards, shard)
	}
	whole, err := combine(t, true, save(t, t.TempDir(), shards...)...)
	require.NoError(t, err)
	result, err := whole.Finish(merge.Options{})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "streams.hpcimb")
	require.NoError(t, os.WriteFile(path, storedWorker(t, result), 0o600))
	file, err := db.Open(path)
	require.NoError(t, err)
	defer file.Close()
	data, err := file.Data()
	require.NoError(t, err)

	workers := data.Run().Workers
	assert.Equal(t, "aarch64", data.Run().Architecture)
	require.Len(t, workers, 6)
	assert.Equal(t, "[rank 1 thread 0 rank 1 stream 1 rank 1 stream 2]", fmt.Sprint(workers[3:]))
	assert.Equal(t, []cct.Unit{{Level: cct.HostLevel, Name: "node"}, {Level: cct.RankLevel, Name: "1"}, device("0")[0]},
		workers[4].Place())
	assert.Equal(t, [][]int{{0, 1, 2, 3, 4, 5}}, cct.Partition(workers, cct.HostLevel))
	assert.Equal(t, [][]int{{0, 1, 2}, {3, 4, 5}}, cct.Partition(workers, cct.RankLevel))
	assert.Equal(t, [][]int{{1}, {2}, {4}, {5}}, cct.Partition(workers, "device"))
}
