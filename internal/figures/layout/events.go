package layout

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/journal/loops"
	"github.com/hpcimb/hpcimb/internal/journal/tasks"
	"github.com/hpcimb/hpcimb/metrics"
)

// Events are the loops and tasks of a run, read when first asked for. What is
// absent gives an [EmptyError]. The functions may be called concurrently.
type Events struct {
	Ranks []int
	Loops func() ([]*loops.Loop, error) // at least one; those that waste most come first
	Graph func(rank int) (*tasks.Graph, error)
}

// NewEvents returns the events of a run.
func NewEvents(data metrics.Data) *Events {
	e := &Events{Loops: sync.OnceValues(func() ([]*loops.Loop, error) { return readLoops(data) })}
	for _, w := range data.Run().Workers {
		e.Ranks = append(e.Ranks, w.Rank)
	}
	e.Ranks = slices.Compact(e.Ranks)
	var mu sync.Mutex
	var last *tasks.Graph // each has several pictures
	e.Graph = func(rank int) (_ *tasks.Graph, err error) {
		mu.Lock()
		defer mu.Unlock()
		if last == nil || last.Rank != rank {
			last, err = readGraph(data, rank)
		}
		return last, err
	}
	return e
}

// absent tells a run without the flag from one in which nothing happened.
func absent(data metrics.Data, stream cct.Stream, what string) error {
	reason := "No OpenMP " + what + " were recorded"
	if slices.Contains(data.Run().Streams, stream) {
		return EmptyError{reason, "none ran, or the OpenMP runtime is linked statically"}
	}
	return EmptyError{reason, "measure with hpcimb run --trace " + what}
}

func readLoops(data metrics.Data) ([]*loops.Loop, error) {
	report, err := loops.Analyse(data, loops.Options{Chunks: true, Brief: true})
	switch {
	case errors.Is(err, loops.ErrNoLoops) || err == nil && len(report.Loops) == 0:
		return nil, absent(data, cct.LoopStream, "loops")
	case err != nil:
		return nil, err
	}
	return report.Loops, nil
}

func readGraph(data metrics.Data, rank int) (*tasks.Graph, error) {
	if journals, ok := data.(metrics.Journalled); ok && slices.Contains(data.Run().Streams, cct.TaskStream) {
		if g, err := tasks.Read(journals, rank); !errors.Is(err, tasks.ErrNoTasks) {
			return g, err
		}
	}
	return nil, absent(data, cct.TaskStream, "tasks")
}

// FirstGraph returns the graph of the first of some ranks that has one.
func (e *Events) FirstGraph(ranks []int) (g *tasks.Graph, err error) {
	for _, rank := range ranks {
		g, err = e.Graph(rank)
		if !errors.As(err, new(EmptyError)) {
			break
		}
	}
	return g, err
}

// Prefix starts a subtitle with a rank, if the run has several.
func (e *Events) Prefix(rank int) string {
	if len(e.Ranks) == 1 {
		return ""
	}
	return fmt.Sprintf("rank %d: ", rank)
}
