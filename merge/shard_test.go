package merge_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/store/db"
	tp "github.com/hpcimb/hpcimb/internal/testkit/testprofile"
	"github.com/hpcimb/hpcimb/merge"
)

// split deals ranks out to shards.
func split(t tp.T, count int, ranks ...*tp.Rank) []*merge.Shard {
	shards := make([]*merge.Shard, count)
	for index := range shards {
		var share []*tp.Rank
		for i := index; i < len(ranks); i += count {
			share = append(share, ranks[i])
		}
		sources, o := tp.Inputs(merge.Options{Jobs: 2}, share...)
		shard, err := merge.Gather(context.Background(), sources,
			merge.Label{Index: index, Count: count, Run: "run"}, o)
		require.NoError(t, err)
		shards[index] = shard
		t.Cleanup(func() { assert.NoError(t, shards[index].Close()) })
	}
	return shards
}

func workingRanks(count int) (ranks []*tp.Rank) {
	for number := range count {
		r := tp.NewRank(number)
		r.Process(0).Do(10, "main;solve").Do(5, fmt.Sprint("main;rare", number))
		ranks = append(ranks, r)
	}
	return ranks
}

func storedWorker(t tp.T, result *merge.Result) []byte {
	var out bytes.Buffer
	require.NoError(t, db.Write(context.Background(), &out, db.Contents{Data: result, Report: &blame.Report{}}, 1))
	return out.Bytes()
}

func finished(t tp.T, whole *merge.Shard, o merge.Options) []byte {
	result, err := whole.Finish(o)
	require.NoError(t, err)
	return storedWorker(t, result)
}

func written(t tp.T, s *merge.Shard) []byte {
	var out bytes.Buffer
	require.NoError(t, s.Write(context.Background(), &out))
	return out.Bytes()
}

func save(t tp.T, folder string, shards ...*merge.Shard) (paths []string) {
	for i, s := range shards {
		paths = append(paths, filepath.Join(folder, fmt.Sprint("part", i)))
		require.NoError(t, os.WriteFile(paths[i], written(t, s), 0o644))
	}
	return paths
}

func combine(t tp.T, strict bool, paths ...string) (*merge.Shard, error) {
	whole, err := merge.Combine(context.Background(), paths, strict, func() {})
	if err == nil {
		t.Cleanup(func() { assert.NoError(t, whole.Close()) })
	}
	return whole, err
}

func TestFilesGiveTheSameDatabase(t *testing.T) {
	folder := t.TempDir()
	tp.Check(t, func(t *rapid.T) {
		ranks, o := tp.Job(t), merge.Options{Threshold: rapid.SampledFrom([]float64{0, 0.05}).Draw(t, "threshold")}
		paths := save(t, folder, split(t, rapid.IntRange(1, 8).Draw(t, "shards"), ranks...)...)
		whole, err := combine(t, true, rapid.Permutation(paths).Draw(t, "order")...)
		require.NoError(t, err)
		require.Equal(t, storedWorker(t, tp.Merge(t, o, ranks...)), finished(t, whole, o))
	})
}

func TestManyFilesShareAFewDescriptors(t *testing.T) {
	ranks := workingRanks(3 * merge.MaxOpen)
	paths := save(t, t.TempDir(), split(t, len(ranks), ranks...)...)
	whole, err := combine(t, true, paths...)
	require.NoError(t, err)
	openFiles := merge.OpenFiles(whole)
	result, err := whole.Finish(merge.Options{})
	require.NoError(t, err)
	assert.Equal(t, storedWorker(t, tp.Merge(t, merge.Options{}, ranks...)), storedWorker(t, result))
	assert.Equal(t, merge.MaxOpen, openFiles())

	for worker := range ranks { // the later files close the first; traces, unlike rows, are read anew
		_, err = result.Trace(worker, 0)
		require.NoError(t, err)
	}
	require.NoError(t, os.Rename(paths[1], paths[0]))
	_, err = result.Trace(0, 0)
	assert.ErrorContains(t, err, "part0 was replaced")
}

func TestNotesJoinAsInOneProcess(t *testing.T) {
	shards := split(t, 3, workingRanks(2)...)
	merge.AddNote(shards[0], "stale", "app", "b")
	merge.AddNote(shards[0], "stale", "lib", "\xff")
	merge.AddNote(shards[1], "stale", "app", "a")
	merge.AddNote(shards[2], "bad", "app", "c")
	shards[2].Run = ""
	whole, err := combine(t, true, save(t, t.TempDir(), shards...)...)
	require.NoError(t, err)
	assert.Equal(t, []cct.Warning{{Code: "bad", Message: "c"}, {Code: "stale", Message: "a"},
		{Code: "stale", Message: "\xff"}}, whole.Warnings())
}

func TestShardsMustBelongTogether(t *testing.T) {
	for want, change := range map[string]func(*merge.Label){
		"come from different runs":  func(l *merge.Label) { l.Run = "other" },
		"into 2 and 3 shards":       func(l *merge.Label) { l.Count = 3 },
		"are both shard 0/2":        func(l *merge.Label) { l.Index = 0 },
		"differ in --no-traces":     func(l *merge.Label) { l.NoTraces = true },
		"differ in their --rules":   func(l *merge.Label) { l.Rules = []rules.File{{Text: "x"}} },
		"flags (none and --rate 9)": func(l *merge.Label) { l.Reading = "--rate 9" },
	} {
		shards := split(t, 2, workingRanks(2)...)
		change(&shards[1].Label)
		_, err := combine(t, false, save(t, t.TempDir(), shards...)...)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "part1")
	}
}

func TestAMissingShardIsNamed(t *testing.T) {
	paths := save(t, t.TempDir(), split(t, 4, workingRanks(4)...)...)
	whole, err := combine(t, false, paths[:3]...)
	require.NoError(t, err)
	require.Len(t, whole.Warnings(), 1)
	assert.Equal(t, "missing_ranks", whole.Warnings()[0].Code)
	assert.Contains(t, whole.Warnings()[0].Message, "--shard 3/4")

	_, err = combine(t, true, paths[1:]...)
	assert.ErrorContains(t, err, "no partial result for shard 0 ")
}

func TestEveryCutAndEveryChangedByteIsNoticed(t *testing.T) {
	sound := written(t, split(t, 1, workingRanks(1)...)[0])
	require.NoError(t, readAll(sound))
	for i := range sound {
		changed := slices.Clone(sound)
		changed[i] ^= 0x10
		assert.Error(t, readAll(changed), "byte %d", i)
		assert.Error(t, readAll(sound[:i]), "cut at %d", i)
	}
}

func TestADamagedFileIsLeftOut(t *testing.T) {
	paths := save(t, t.TempDir(), split(t, 2, workingRanks(2)...)...)
	require.NoError(t, os.Truncate(paths[0], 100))
	whole, err := combine(t, false, paths...)
	require.NoError(t, err)
	require.Len(t, whole.Warnings(), 2)
	assert.Contains(t, whole.Warnings()[0].Message, "shard 0 ")
	assert.Contains(t, whole.Warnings()[1].Message, "part0 is left out, because it is cut short")

	_, err = combine(t, true, paths...)
	assert.ErrorContains(t, err, "part0: it is cut short")
	_, err = combine(t, false, paths[0])
	assert.ErrorContains(t, err, "no partial result can be read")
}

func readAll(data []byte) error {
	shard, err := merge.OpenShard(data)
	if err != nil {
		return err
	}
	defer shard.Close()
	result, err := shard.Finish(merge.Options{})
	if err != nil {
		return err
	}
	return db.Write(context.Background(), io.Discard, db.Contents{Data: result, Report: &blame.Report{}}, 1)
}

func FuzzFile(f *testing.F) {
	f.Add(written(f, split(f, 1, workingRanks(2)...)[0]))
	f.Fuzz(func(_ *testing.T, data []byte) { _ = readAll(data) })
}

// fabric joins goroutines as MPI does processes, with sends that wait for their receiver.
type fabric struct {
	size    int
	aborted chan struct{}
	links   sync.Map // from a link to its channel
	mu      sync.Mutex
	values  int // the bytes sent with merge.TagValues
	largest int
}

type link struct{ from, to, tag int }

type node struct {
	*fabric
	rank int
}

var errAborted = errors.New("aborted")

func (n node) Rank() int { return n.rank }
func (n node) Size() int { return n.size }

func (f *fabric) channel(l link) chan []byte {
	if l.tag == merge.TagFailure {
		l.from = merge.AnyRank
	}
	c, _ := f.links.LoadOrStore(l, make(chan []byte))
	return c.(chan []byte)
}

func (n node) Send(ctx context.Context, to, tag int, data []byte) error {
	n.mu.Lock()
	n.largest = max(n.largest, len(data))
	if tag == merge.TagValues {
		n.values += len(data)
	}
	n.mu.Unlock()
	select {
	case n.channel(link{n.rank, to, tag}) <- slices.Clone(data):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-n.aborted:
		return errAborted
	}
}

func (n node) Receive(ctx context.Context, from, tag int, buffer []byte) ([]byte, error) {
	select {
	case data := <-n.channel(link{from, n.rank, tag}):
		return append(buffer, data...), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-n.aborted:
		return nil, errAborted
	}
}

// run returns the error of the first rank to give up, which aborts the job.
func (f *fabric) run(work func(context.Context, node) error) (rank int, err error) {
	f.aborted = make(chan struct{})
	var all sync.WaitGroup
	var once sync.Once
	for r := range f.size {
		all.Go(func() {
			n := node{f, r}
			failed := merge.Together(context.Background(), n, func(ctx context.Context) error { return work(ctx, n) })
			if failed != nil {
				once.Do(func() { rank, err = r, failed; close(f.aborted) })
			}
		})
	}
	all.Wait()
	return rank, err
}

func TestReductionGivesTheSameDatabaseAndSendsValuesOnce(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		ranks, o := tp.Job(t), merge.Options{Threshold: rapid.SampledFrom([]float64{0, 0.05}).Draw(t, "threshold")}
		net := &fabric{size: rapid.IntRange(1, 13).Draw(t, "size")}
		shards := rapid.Permutation(split(t, net.size, ranks...)).Draw(t, "shares")
		var values int64
		for _, s := range shards[1:] {
			values += merge.PartialOf(s).ValuesSize()
		}
		_, err := net.run(func(ctx context.Context, n node) error { return merge.Reduce(ctx, n, shards[n.rank]) })
		require.NoError(t, err)
		require.Equal(t, storedWorker(t, tp.Merge(t, o, ranks...)), finished(t, shards[0], o))
		require.EqualValues(t, values, net.values)
	})
}

func TestRankZeroTellsOfAnyFailure(t *testing.T) {
	tp.Check(t, func(t *rapid.T) {
		net := &fabric{size: rapid.IntRange(1, 9).Draw(t, "size")}
		failing, shards := rapid.IntRange(0, net.size-1).Draw(t, "failing"), split(t, net.size, workingRanks(4)...)
		rank, err := net.run(func(ctx context.Context, n node) error {
			if n.rank == failing {
				return errors.New("no disk")
			}
			return merge.Reduce(ctx, n, shards[n.rank])
		})
		require.Zero(t, rank)
		require.ErrorContains(t, err, "no disk")
		if failing > 0 {
			require.EqualError(t, err, fmt.Sprintf("MPI rank %d: no disk", failing))
		}
	})
}

func TestAStreamTravelsInBoundedMessages(t *testing.T) {
	for _, size := range []int{0, 1, merge.MaxMessage, 2*merge.MaxMessage + 1} {
		net, sent := &fabric{size: 2}, bytes.Repeat([]byte("abc"), size)[:size]
		var got bytes.Buffer
		_, err := net.run(func(ctx context.Context, n node) error {
			if n.rank == 0 {
				return merge.ReceiveStream(ctx, n, 1, merge.TagValues, &got)
			}
			return merge.SendStream(ctx, n, 0, merge.TagValues, func(w io.Writer) error {
				_, err := w.Write(sent)
				return err
			})
		})
		require.NoError(t, err)
		assert.True(t, bytes.Equal(sent, got.Bytes()))
		assert.LessOrEqual(t, net.largest, merge.MaxMessage)
	}
}
