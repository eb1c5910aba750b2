//go:build linux && amd64

package acceptance

// Reading back the calls of MPI that a run has recorded.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal"
	"github.com/hpcimb/hpcimb/internal/journal/waits"
	"github.com/hpcimb/hpcimb/internal/pipeline"
)

// recordedRank is what a rank's threads have recorded. The first is its main thread.
type recordedRank struct {
	threads []waits.Thread
	bytes   int
	paths   map[uint64][]string // the functions and regions of each site, outermost first
}

func (w *workspace) recordedRanks(folder string) []recordedRank {
	w.t.Helper()
	return w.recordedStream(folder, cct.MPIStream)
}

func (w *workspace) recordedStream(folder string, stream cct.Stream) (ranks []recordedRank) {
	w.t.Helper()
	options := pipeline.Defaults()
	options.Structure.CacheDir = w.path("structure")
	result, err := pipeline.Open(w.t.Context(), []string{w.path(folder)}, options)
	require.NoError(w.t, err)
	defer func() { require.NoError(w.t, result.Close()) }()
	data, err := result.Data()
	require.NoError(w.t, err)
	require.NoError(w.t, journal.Each(data, stream, nil, func(r journal.Rank) error {
		rank := recordedRank{paths: map[uint64][]string{}}
		first := -1 // the process of the first journal; each numbers its sites anew
		for _, j := range r.Journals.List {
			if j.Stream == stream {
				if first < 0 {
					first = j.Process
				}
				thread, whole := waits.Decode(j)
				assert.True(w.t, whole)
				rank.threads = append(rank.threads, thread)
				rank.bytes += len(j.Data)
			}
		}
		for _, site := range r.Journals.Sites {
			if site.Process != first {
				continue
			}
			for _, f := range site.Path {
				if f.Kind == cct.Function || f.Kind == cct.Region {
					rank.paths[site.Number] = append(rank.paths[site.Number], f.Name)
				}
			}
		}
		ranks = append(ranks, rank)
		return nil
	}))
	return ranks
}

func (r recordedRank) calls() (calls []waits.Call) {
	for _, thread := range r.threads {
		for _, window := range thread.Windows {
			calls = append(calls, window.Calls...)
		}
	}
	return calls
}

// under returns the calls that were made within a function.
func (r recordedRank) under(function string) []waits.Call {
	return slices.DeleteFunc(r.calls(), func(c waits.Call) bool { return !slices.Contains(r.paths[c.Site], function) })
}

var kindNames = []string{"unknown", "send", "buffered", "synchronous", "receive", "probe", "all-to-all", "one-to-all",
	"all-to-one", "collective", "acquire", "release", "access", "file", "collective-file", "wait", "expire", "wake",
	"await", "post", "barrier", "arrive", "lock", "unlock"}

func isCollective(o waits.Operation) bool { return o.Members > 0 }

// listing has a line for each call, below the name of the function of main's in which it was made. A communicator
// without a name gets a letter. Failed polls are left out, since an interrupt decides whether they are recorded.
func (r recordedRank) listing() string {
	names := map[uint64]string{0: "-"}
	for _, c := range r.threads[0].Communicators {
		if c.Name != "" {
			names[c.ID] = strings.ToLower(strings.TrimPrefix(c.Name, "MPI_COMM_"))
		}
	}
	var text strings.Builder
	scene, letter := "", 'A'
	for _, c := range r.calls() {
		name := strings.TrimPrefix(c.Function.String(), "MPI_")
		if len(c.Operations) == 0 && (strings.HasPrefix(name, "Test") || strings.HasSuffix(name, "probe")) {
			continue
		}
		path := r.paths[c.Site]
		if inner := path[slices.Index(path, "main")+1:]; len(inner) > 1 && inner[0] != scene {
			scene = inner[0]
			fmt.Fprintln(&text, scene)
		}
		var operations []string
		for _, o := range c.Operations {
			if names[o.Communicator] == "" {
				names[o.Communicator] = string(letter)
				letter++
			}
			operations = append(operations, describeOperation(o, names[o.Communicator]))
		}
		fmt.Fprintln(&text, strings.TrimRight("  "+name+" "+strings.Join(operations, "; "), " "))
	}
	return text.String()
}

func describeOperation(o waits.Operation, communicator string) string {
	words := []string{kindNames[o.Kind], communicator}
	if !o.Finished {
		words = slices.Insert(words, 0, "start")
	} else if !o.Started {
		words = slices.Insert(words, 0, "finish")
	}
	if o.Kind == waits.Unknown || o.Kind == waits.Receive && !o.Finished {
		return strings.Join(words, " ")
	}
	for _, field := range []struct {
		shown  bool
		format string
		value  any
	}{
		{isCollective(o), "of %d", o.Members}, {o.Peer >= 0, "rank %d", o.Peer}, {o.Tag != 0, "tag %d", o.Tag},
		{true, "#%d", o.Number}, {o.Bytes != 0, "%d B", o.Bytes},
	} {
		if field.shown {
			words = append(words, fmt.Sprintf(field.format, field.value))
		}
	}
	return strings.Join(words, " ")
}

// checkPartners expects every message to have both its ends, with one size, and every collective all its members.
// It returns the number of messages.
func (w *workspace) checkPartners(ranks []recordedRank) int {
	w.t.Helper()
	type message struct {
		communicator, number  uint64
		sender, receiver, tag int
	}
	type collective struct {
		communicator, number uint64
		kind                 waits.Kind
		root, members        int
	}
	sent, received, members := map[message]int64{}, map[message]int64{}, map[collective]int{}
	for rank, r := range ranks {
		started := map[uint64]int{}
		for _, c := range r.calls() {
			for _, o := range c.Operations {
				switch {
				case isCollective(o) && o.Finished:
					members[collective{o.Communicator, o.Number, o.Kind, o.Peer, o.Members}]++
				case o.Kind == waits.Receive && o.Finished:
					key := message{o.Communicator, o.Number, o.Peer, rank, o.Tag}
					assert.NotContains(w.t, received, key)
					received[key] = o.Bytes
				case o.Kind >= waits.Send && o.Kind <= waits.SynchronousSend && o.Started:
					sent[message{o.Communicator, o.Number, rank, o.Peer, o.Tag}] = o.Bytes
				}
				if !o.Finished {
					started[o.Request]++
				}
			}
		}
		for _, c := range r.calls() {
			for _, o := range c.Operations {
				if !o.Started {
					assert.Equal(w.t, 1, started[o.Request], "starts of %+v", o)
				}
			}
		}
	}
	assert.Equal(w.t, sent, received)
	for c, count := range members {
		assert.Equal(w.t, c.members, count, "%+v", c)
	}
	return len(sent)
}
