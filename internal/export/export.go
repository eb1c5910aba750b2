// Package export writes a merged measurement in formats that other tools read.
//
// Every writer holds the tree and one worker's values at a time. A format whose
// readers load it whole refuses a job that would not fit them, before it writes.
package export

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/atomicfile"
	"github.com/hpcimb/hpcimb/internal/cli/progress"
	"github.com/hpcimb/hpcimb/internal/query/timeline"
	"github.com/hpcimb/hpcimb/internal/rules"
	"github.com/hpcimb/hpcimb/internal/textfmt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Request says what to export.
type Request struct {
	Data     metrics.Data
	Helpers  bool // each rank's other threads follow, as one more thread
	WallOnly bool // Data is a stretch of the traces, which know no other metric
	// Note is told, in a sentence, what the reader of the result must know.
	Note     func(string)
	Progress *progress.Display // may be nil

	// The rest is for formats that are Judged.
	Report *blame.Report
	Rules  *rules.Rules
	Whole  *cct.Run    // of which Data may be a part
	Path   []blame.Leg // the critical path through Whole
}

// Format is a way to write a measurement.
type Format struct {
	Name   string
	Binary bool
	Judged bool // it shows the verdict, which is on the workers alone
	Timed  bool // it shows the traces

	endings []string // of the names that plainly ask for it
	file    func(*bufio.Writer, Request) error
	folder  func(*atomicfile.Folder, Request) error
}

// Formats lists them all, the default first.
func Formats() []Format {
	return []Format{
		{Name: "csv", endings: []string{".csv"}, file: writeCSV},
		{Name: "pprof", endings: []string{".pprof", ".prof", ".pb.gz", ".pprof.gz"}, file: writePprof, Binary: true},
		{Name: "folded", endings: []string{".folded", ".collapsed"}, file: writeFolded, folder: writeFoldedFolder},
		{Name: "speedscope", endings: []string{".speedscope", ".speedscope.json"}, file: writeSpeedscope},
		{Name: "perfetto", endings: []string{".perfetto", ".perfetto.json", ".trace.json"}, file: writePerfetto,
			Judged: true, Timed: true},
		{Name: "hatchet", endings: []string{".hatchet", ".hatchet.json"}, file: writeHatchet, Judged: true},
		{Name: "dot", endings: []string{".dot", ".gv"}, file: writeDot, Judged: true},
		{Name: "tau", endings: []string{".tau"}, folder: writeTAU},
	}
}

// Suits reports whether a path plainly asks for the format.
func (f Format) Suits(path string) bool {
	name := "." + strings.ToLower(filepath.Base(path))
	return slices.ContainsFunc(f.endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// HasFile reports whether Write may be called.
func (f Format) HasFile() bool { return f.file != nil }

// HasFolder reports whether WriteFolder may be called.
func (f Format) HasFolder() bool { return f.folder != nil }

// Write writes the format as one file.
func (f Format) Write(w io.Writer, r Request) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := f.file(out, r); err != nil {
		return err
	}
	return out.Flush()
}

// WriteFolder writes a file for each worker. The folder must be new or empty,
// and appears whole or not at all.
func (f Format) WriteFolder(ctx context.Context, path string, r Request) error {
	return atomicfile.WriteFolder(ctx, path, func(into *atomicfile.Folder) error { return f.folder(into, r) })
}

// failure returns a writer's first error, so that writes need no checks of their own.
func failure(out *bufio.Writer) error {
	_, err := out.Write(nil)
	return err
}

func (r Request) notef(format string, args ...any) {
	if r.Note != nil {
		r.Note(fmt.Sprintf(format, args...))
	}
}

// workers are in the order of their rows.
func (r Request) workers() []cct.Worker {
	run := r.Data.Run()
	if r.Helpers {
		return slices.Concat(run.Workers, run.Helpers)
	}
	return run.Workers
}

// metrics lists those whose values are known.
func (r Request) metrics() []cct.Metric {
	if r.WallOnly {
		return r.Data.Run().Metrics[:cct.Wall+1]
	}
	return r.Data.Run().Metrics
}

func (r Request) eachRow(visit func(cct.Worker, metrics.Row) error) error {
	workers := r.workers()
	return r.pass("exporting", len(workers), func(i int) error {
		row, err := r.Data.Row(i)
		if err != nil {
			return err
		}
		return visit(workers[i], row)
	})
}

// pass calls step for 0 to n-1 or until it fails, with a progress bar.
func (r Request) pass(label string, n int, step func(i int) error) error {
	bar := r.Progress.Start(label, n)
	defer bar.Finish()
	for i := range n {
		if err := step(i); err != nil {
			return err
		}
		bar.Step()
	}
	return nil
}

// fit refuses a job that would take more bytes than a format's readers can load.
// It goes by what write makes of a few workers' rows.
func (r Request) fit(format string, limit float64, write func(*bufio.Writer, cct.Worker, metrics.Row)) error {
	const probes = 8
	run := r.Data.Run()
	var written byteCounter
	out := bufio.NewWriter(&written)
	chosen := timeline.Choose(timeline.All(run), probes, nil)
	for _, i := range chosen {
		row, err := r.Data.Row(i)
		if err != nil {
			return err
		}
		write(out, run.Workers[i], row)
	}
	each := float64(int(written)+out.Buffered()) / float64(len(chosen))
	if size := each * float64(len(run.Workers)); size > limit {
		return fmt.Errorf("%s would take about %s as %s, and more than %s is too much for its readers; "+
			"choose up to %s with --workers, or merge with a higher --threshold",
			textfmt.Count(len(run.Workers), "worker"), textfmt.Bytes(size), format, textfmt.Bytes(limit),
			textfmt.Decimal(max(0.9*limit/each, 1), 0))
	}
	return nil
}

// byteCounter is a writer that only counts bytes.
type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
