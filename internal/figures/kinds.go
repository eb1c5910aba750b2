package figures

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/usage"
	"github.com/hpcimb/hpcimb/plots"
)

// plotKind is one value of --kind.
type plotKind struct {
	name, about string
	traced      bool // it has time along an axis
	// The set that explains a run has this kind for so many findings or, with 0, once
	// for the whole run; but only from a number of workers on.
	findings, fromWorkers int
	figure                preparer
}

// plotKinds starts with the default.
var plotKinds = []plotKind{
	{"scatter", "a context's value on each worker", false, 5, 0, kindOf(Request.series, plots.Scatter)},
	{"sorted", "the same values, largest first", false, 1, 16, kindOf(Request.series, plots.Sorted)},
	{"histogram", "how many workers have which value", false, 1, 16, kindOf(Request.series, plots.Histogram)},
	{"breakdown", "each worker's time by activity", false, 0, 0, kindOf(Request.breakdown, plots.Bars)},
	{"timeline", "activities over time, with the critical path", true, 0, 0, kindOf(Request.timeline, plots.Timeline)},
	{"concurrency", "workers at work over time, by function", true, 0, 0,
		laterKindOf(Request.concurrency, plots.Areas)},
	{"heatmap", "a context's share of each worker's time, over time", true, 1, 0,
		laterKindOf(Request.heatmap, plots.Heatmap)},
	{"steps", "the length and the waste of each marked step", false, 0, 0, kindOf(Request.steps, plots.Shapes)},
	{"value", "a context's time against a named value", false, 5, 0, kindOf(Request.against, plots.Shapes)},
	{"counters", "memory, CPU use, I/O and energy below the timeline", false, 0, 0,
		kindOf(Request.counters, plots.Tracks)},
	{"chunks", "an OpenMP loop's chunks on a timeline", false, 0, 0, kindOf(Request.chunks, plots.Shapes)},
	{"iterations", "an OpenMP loop's cost by iteration", false, 0, 0, kindOf(Request.iterations, plots.Shapes)},
	{"tasks", "running and ready OpenMP tasks over time", false, 0, 0, kindOf(Request.tasks, plots.Shapes)},
	{"steals", "the steal tree: who took which tasks from whom", false, 0, 0, kindOf(Request.steals, plots.Shapes)},
	{"graph", "the task graph against time", false, 0, 0, kindOf(Request.graph, plots.Shapes)},
}

// Kinds lists the names of the kinds of picture, the default first, and what each shows.
func Kinds() (names, about []string) {
	for _, k := range plotKinds {
		names, about = append(names, k.name), append(about, k.about)
	}
	return names, about
}

// plotStreams has the kinds that show what hpcimb run --trace records.
var plotStreams = map[string]cct.Stream{
	"chunks": cct.LoopStream, "iterations": cct.LoopStream, "tasks": cct.TaskStream, "steals": cct.TaskStream,
	"graph": cct.TaskStream,
}

func (k plotKind) ofOpenMP() bool {
	_, ok := plotStreams[k.name]
	return ok
}

// zooms reports whether a narrower scope shows a part of the same picture.
func (k plotKind) zooms() bool { return k.traced || k.ofOpenMP() || k.name == "counters" }

func (k plotKind) takesValue() bool {
	return slices.Contains([]string{"scatter", "sorted", "histogram", "value"}, k.name)
}

// drawing writes a figure whose data is at hand.
type drawing func(w io.Writer, format string) error

// preparer does all for a figure but read the traces that it may share with others.
type preparer func(Request, context.Context) (Later[drawing], error)

// kindOf joins a way to make a figure with a way to draw it.
func kindOf[T any](build func(Request, context.Context) (T, error), draw func(io.Writer, string, T) error) preparer {
	return laterKindOf(func(r Request, ctx context.Context) (Later[T], error) {
		figure, err := build(r, ctx)
		return func() (T, error) { return figure, nil }, err
	}, draw)
}

// laterKindOf is kindOf for a figure that reads all traces.
func laterKindOf[T any](begin func(Request, context.Context) (Later[T], error),
	draw func(io.Writer, string, T) error) preparer {
	return func(r Request, ctx context.Context) (Later[drawing], error) {
		finish, err := begin(r, ctx)
		return func() (drawing, error) {
			figure, err := finish()
			return func(w io.Writer, format string) error { return draw(w, format, figure) }, err
		}, err
	}
}

func kindNamed(name string) plotKind {
	return plotKinds[slices.IndexFunc(plotKinds, func(k plotKind) bool { return k.name == name })]
}

func (k plotKind) prepare(ctx context.Context, r Request) (Later[drawing], error) {
	if k.traced && !r.Data.Run().Traced {
		return nil, fmt.Errorf("--kind %s needs traces, but %w", k.name, r.Data.Run().NeedTraces())
	}
	if r.Value != "" && !k.takesValue() {
		return nil, usage.Errorf("--value does not apply to --kind %s; choose scatter, sorted, histogram or value",
			k.name)
	}
	return k.figure(r, ctx)
}
