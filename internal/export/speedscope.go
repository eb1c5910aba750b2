package export

import (
	"bufio"
	"fmt"
	"strconv"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

const (
	// maxSpeedscope is about the longest string that a browser's JavaScript can hold.
	maxSpeedscope = 500e6
	// maxOrdered is the number of samples up to which the order of time is kept.
	maxOrdered = 500_000
)

// writeSpeedscope writes a profile of the type "sampled" for each worker, as
// https://www.speedscope.app/file-format-schema.json describes it.
func writeSpeedscope(out *bufio.Writer, r Request) error {
	run, s := r.Data.Run(), newStacks(r.Data.Tree(), true, quote)
	write := func(out *bufio.Writer, w cct.Worker, row metrics.Row) { speedscopeProfile(out, s, w, sums(s, row)) }
	if err := r.fit("speedscope", maxSpeedscope, write); err != nil {
		return err
	}
	start, end := run.Interval()
	ordered := run.Traced && float64(len(run.Workers))*float64(end-start) <= maxOrdered*float64(run.Period)
	fmt.Fprintf(out, `{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"hpcimb","name":%s,`+
		`"shared":{"frames":[`, quote(run.Program))
	for id, f := range s.Frames() {
		fmt.Fprintf(out, "%s\n"+`{"name":%s`, comma(id), s.text(cct.FrameID(id)))
		if f.Source.Line > 0 {
			fmt.Fprintf(out, `,"file":%s,"line":%d`, quote(f.Source.File), f.Source.Line)
		}
		fmt.Fprint(out, "}")
	}
	fmt.Fprint(out, `]},"profiles":[`)
	workers := r.workers()
	err := r.pass("exporting", len(workers), func(i int) error {
		samples, err := samplesOf(r.Data, s, i, ordered && i < len(run.Workers))
		if err != nil {
			return err
		}
		fmt.Fprintln(out, comma(i))
		speedscopeProfile(out, s, workers[i], samples)
		return failure(out)
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "]}")
	switch {
	case !run.Traced:
		r.notef("this result has no traces, so speedscope's Time Order means nothing; use Left Heavy")
	case !ordered:
		r.notef("there are too many samples to keep their order, so speedscope's Time Order means nothing; " +
			"use Left Heavy, or narrow with --workers, --from and --to")
	}
	return nil
}

// sample is some time in one stack.
type sample struct {
	stack  cct.ContextID
	absent bool // no thread was there, so it has no stack
	wall   int64
}

func sums(s *stacks, row metrics.Row) (samples []sample) {
	row = s.convert(row)
	for i, key := range row.Keys {
		if wall := row.At(i)[cct.Wall]; wall > 0 {
			samples = append(samples, sample{stack: key.Context, wall: wall})
		}
	}
	return samples
}

func samplesOf(data metrics.Data, s *stacks, worker int, ordered bool) (samples []sample, err error) {
	if !ordered {
		row, err := data.Row(worker)
		return sums(s, row), err
	}
	err = metrics.EachSpan(data, worker, func(start cct.Time, span cct.Span) bool {
		next := sample{s.at(span.Context, span.State), span.State == cct.Absent, int64(span.End - start)}
		if last := len(samples) - 1; last >= 0 && samples[last].stack == next.stack {
			samples[last].wall += next.wall
		} else {
			samples = append(samples, next)
		}
		return true
	})
	return samples, err
}

func speedscopeProfile(out *bufio.Writer, s *stacks, w cct.Worker, samples []sample) {
	fmt.Fprintf(out, `{"type":"sampled","name":%s,"unit":"nanoseconds","samples":[`, quote(w.String()))
	var path []cct.ContextID
	for i, sample := range samples {
		path = s.path(path, sample.stack)
		if sample.absent {
			path = path[:0]
		}
		text := append(append(out.AvailableBuffer(), comma(i)...), '[')
		for depth, id := range path {
			text = strconv.AppendUint(append(text, comma(depth)...), uint64(s.FrameID(id)), 10)
		}
		_, _ = out.Write(append(text, ']'))
	}
	fmt.Fprint(out, `],"weights":[`)
	var total int64
	for i, sample := range samples {
		fmt.Fprint(out, comma(i), sample.wall)
		total += sample.wall
	}
	fmt.Fprintf(out, `],"startValue":0,"endValue":%d}`, total)
}

// comma is what precedes the i-th element of a list.
func comma(i int) string {
	if i == 0 {
		return ""
	}
	return ","
}
