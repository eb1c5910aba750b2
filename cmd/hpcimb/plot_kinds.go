package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/figures"
	"github.com/hpcimb/hpcimb/internal/human"
	"github.com/hpcimb/hpcimb/internal/plots"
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
	{"scatter", "a context's value on each worker", false, 5, 0, kindOf(figures.Request.Series, plots.Scatter)},
	{"sorted", "the same values, largest first", false, 1, 16, kindOf(figures.Request.Series, plots.Sorted)},
	{"histogram", "how many workers have which value", false, 1, 16, kindOf(figures.Request.Series, plots.Histogram)},
	{"breakdown", "each worker's time by activity", false, 0, 0, kindOf(figures.Request.Breakdown, plots.Bars)},
	{"timeline", "activities over time, with the critical path", true, 0, 0, kindOf(figures.Request.Timeline, plots.Timeline)},
	{"concurrency", "workers at work over time, by function", true, 0, 0, laterKindOf(figures.Request.Concurrency, plots.Areas)},
	{"heatmap", "a context's share of each worker's time, over time", true, 1, 0, laterKindOf(figures.Request.Heatmap, plots.Heatmap)},
	{"steps", "the length and the waste of each marked step", false, 0, 0, kindOf(figures.Request.Steps, plots.Shapes)},
	{"value", "a context's time against a named value", false, 5, 0, kindOf(figures.Request.Against, plots.Shapes)},
	{"counters", "memory, CPU use, I/O and energy below the timeline", false, 0, 0, kindOf(figures.Request.Counters, plots.Tracks)},
	{"chunks", "an OpenMP loop's chunks on a timeline", false, 0, 0, kindOf(figures.Request.Chunks, plots.Shapes)},
	{"iterations", "an OpenMP loop's cost by iteration", false, 0, 0, kindOf(figures.Request.Iterations, plots.Shapes)},
	{"tasks", "running and ready OpenMP tasks over time", false, 0, 0, kindOf(figures.Request.Tasks, plots.Shapes)},
	{"steals", "the steal tree: who took which tasks from whom", false, 0, 0, kindOf(figures.Request.Steals, plots.Shapes)},
	{"graph", "the task graph against time", false, 0, 0, kindOf(figures.Request.Graph, plots.Shapes)},
}

// plotStreams has the kinds that show what hpcimb run --trace records.
var plotStreams = map[string]cct.Stream{
	"chunks": cct.LoopStream, "iterations": cct.LoopStream, "tasks": cct.TaskStream, "steals": cct.TaskStream, "graph": cct.TaskStream,
}

func (k plotKind) ofOpenMP() bool {
	_, ok := plotStreams[k.name]
	return ok
}

func (k plotKind) takesValue() bool {
	return slices.Contains([]string{"scatter", "sorted", "histogram", "value"}, k.name)
}

// drawing writes a figure whose data is at hand.
type drawing func(w io.Writer, format string) error

// preparer does all for a figure but read the traces that it may share with others.
type preparer func(figures.Request, context.Context) (figures.Later[drawing], error)

// kindOf joins a way to make a figure with a way to draw it.
func kindOf[T any](build func(figures.Request, context.Context) (T, error), draw func(io.Writer, string, T) error) preparer {
	return laterKindOf(func(r figures.Request, ctx context.Context) (figures.Later[T], error) {
		figure, err := build(r, ctx)
		return func() (T, error) { return figure, nil }, err
	}, draw)
}

// laterKindOf is kindOf for a figure that reads all traces.
func laterKindOf[T any](begin func(figures.Request, context.Context) (figures.Later[T], error), draw func(io.Writer, string, T) error) preparer {
	return func(r figures.Request, ctx context.Context) (figures.Later[drawing], error) {
		finish, err := begin(r, ctx)
		return func() (drawing, error) {
			figure, err := finish()
			return func(w io.Writer, format string) error { return draw(w, format, figure) }, err
		}, err
	}
}

func plotKindNamed(name string) plotKind {
	return plotKinds[slices.IndexFunc(plotKinds, func(k plotKind) bool { return k.name == name })]
}

func (k plotKind) prepare(ctx context.Context, r figures.Request) (figures.Later[drawing], error) {
	if k.traced && !r.Data.Run().Traced {
		return nil, fmt.Errorf("--kind %s needs traces, but %w", k.name, r.Data.Run().NeedTraces())
	}
	if r.Value != "" && !k.takesValue() {
		return nil, usageErrorf("--value does not apply to --kind %s; choose scatter, sorted, histogram or value", k.name)
	}
	return k.figure(r, ctx)
}

// plotFile is one picture for a folder.
type plotFile struct {
	kind    plotKind
	request figures.Request
	stem    string
}

var unfitForFileNames = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// fileWord makes a name of code a short part of a file's name, on any system.
func fileWord(name string) string {
	const longest = 56
	return strings.Trim(unfitForFileNames.ReplaceAllString(human.ShortName(name, longest), "-"), "-")
}

// namedPlot names a picture after all that was asked for, so that another does not replace it.
func namedPlot(k plotKind, r figures.Request, about ...string) plotFile {
	if about == nil {
		about = []string{r.Context}
	}
	metric := r.Metric
	if metric == "" && len(r.Definitions) > 0 {
		metric, _, _ = strings.Cut(r.Definitions[len(r.Definitions)-1], "=")
	}
	var words []string
	for _, part := range slices.Concat(about, []string{metric, r.Value, r.Statistic, k.name}) {
		if word := fileWord(part); word != "" {
			words = append(words, word)
		}
	}
	return plotFile{k, r, strings.Join(words, "-")}
}

// plotSet lists the pictures that explain the findings, or the context if one is named.
func plotSet(r figures.Request) (set []plotFile) {
	r.Pass = &figures.Pass{}
	for _, k := range plotKinds {
		findings := r.Report.Findings[:min(k.findings, len(r.Report.Findings))]
		switch {
		case r.WorkerCount() < k.fromWorkers:
		case k.name == "counters" && !slices.Contains(r.Data.Run().Streams, cct.CounterStream):
		case k.ofOpenMP() && !slices.Contains(r.Data.Run().Streams, plotStreams[k.name]):
		case r.Value != "" && !k.takesValue(), k.name == "steps" && r.Report.Steps == nil:
		case k.name == "value" && r.Value == "":
			set = append(set, valuePlots(k, r, findings)...)
		case len(findings) == 0 || r.Value != "" || r.Context != "" || r.Metric != "" || r.Definitions != nil:
			set = append(set, namedPlot(k, r))
		default:
			for i, f := range findings {
				one := r
				one.Context = fmt.Sprint(f.Context)
				set = append(set, namedPlot(k, one, fmt.Sprint("finding-", i+1), r.FindingName(i)))
			}
		}
	}
	return set
}

// valuePlots has a picture for each finding that follows a value.
func valuePlots(k plotKind, r figures.Request, findings []blame.Finding) (set []plotFile) {
	for i, f := range findings {
		if one := r; f.Follows != nil && r.Context == "" {
			one.Context = fmt.Sprint(f.Context)
			set = append(set, namedPlot(k, one, fmt.Sprint("finding-", i+1), r.FindingName(i)))
		}
	}
	return set
}

// writePlots writes pictures into a folder and lists them. Of several, it leaves
// out those that the data or the metric does not allow, and says why.
func writePlots(ctx context.Context, files []plotFile, folder, format string) error {
	var reasons []string
	left := map[string][]string{}                          // kinds, by reason
	drawings := make([]figures.Later[drawing], len(files)) // all are prepared first, so that they can share a pass
	for i, f := range files {
		draw, err := f.kind.prepare(ctx, f.request)
		if errors.Is(err, cct.ErrNoTraces) && len(files) > 1 {
			err = figures.UnfitError(f.request.Data.Run().NeedTraces().Error())
		}
		if unfit, ok := errors.AsType[figures.UnfitError](err); ok && f.stem != files[0].stem {
			if left[string(unfit)] = append(left[string(unfit)], f.kind.name); !slices.Contains(reasons, string(unfit)) {
				reasons = append(reasons, string(unfit))
			}
			continue
		} else if err != nil {
			return err
		}
		drawings[i] = draw
	}
	for i, draw := range drawings {
		if draw == nil {
			continue
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return fmt.Errorf("%w; name a writable folder with -o", err)
		}
		path := filepath.Join(folder, files[i].stem+"."+format)
		if err := writePicture(path, draw); err != nil {
			return err
		}
	}
	for _, reason := range reasons {
		say("left out %s: %s", strings.Join(left[reason], ", "), reason)
	}
	return nil
}
