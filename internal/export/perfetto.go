package export

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/query/timeline"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

const (
	// maxPerfetto leaves room below the gigabyte at which Perfetto fails in a browser.
	maxPerfetto = 200e6
	// maxTracks is more than anyone scrolls through; more would cost each its detail.
	maxTracks = 128
)

func writePerfetto(out *bufio.Writer, r Request) error {
	return perfetto(out, r, maxTracks, maxPerfetto)
}

// perfetto writes Chrome's trace events. Their times are whole microseconds from
// the start of the run, so that no reader's rounding can upset the nesting.
func perfetto(out *bufio.Writer, r Request, tracks, budget int) error {
	run := r.Data.Run()
	if err := run.NeedTraces(); err != nil {
		return fmt.Errorf("perfetto shows traces, but %w, or choose --format speedscope", err)
	}
	origin, _ := r.Whole.Interval()
	s := &slicer{stacks: newStacks(r.Data.Tree(), false, quote), data: r.Data, origin: origin}
	shown := timeline.Choose(timeline.All(run), tracks, notable(r))
	shortest, err := s.shortest(r, shown, budget)
	if err != nil {
		return err
	}
	omitted := omissions(len(shown), len(run.Workers), shortest)
	fmt.Fprintf(out, `{"displayTimeUnit":"ms","otherData":{"program":%s,"omitted":%s},"traceEvents":[`+"\n",
		quote(run.Program), quote(omitted))
	criticalPath(out, r, omitted)
	pid := 0
	err = r.pass("exporting", len(shown), func(i int) error {
		worker := shown[i]
		w, tid := run.Workers[worker], i+pathTrack+1 // ids are unique, as on one host; Perfetto reserves 0
		if i == 0 || w.Rank != run.Workers[shown[i-1]].Rank {
			pid = tid
			name := strings.TrimSuffix(fmt.Sprintf("rank %d on %s", w.Rank, w.Host), " on ")
			nameTrack(out, "process", pid, tid, name)
		}
		nameTrack(out, "thread", pid, tid, w.String())
		kept, err := s.atLeast(worker, shortest)
		if err != nil {
			return err
		}
		for _, slice := range kept {
			writeSlice(out, pid, tid, s.text(s.FrameID(slice.stack)), slice.from, slice.to)
		}
		return failure(out)
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "\n]}")
	if omitted != "" {
		r.notef("%s", omitted)
	}
	return nil
}

// notable lists the workers that must have a track, by their places in the request's data.
func notable(r Request) (workers []int) {
	part := r.Data.Run().Workers
	for _, i := range timeline.Notable(r.Whole, r.Report.Findings, r.Path) {
		w := r.Whole.Workers[i]
		at := slices.IndexFunc(part, func(p cct.Worker) bool { return p.Rank == w.Rank && p.Thread == w.Thread })
		if at >= 0 {
			workers = append(workers, at)
		}
	}
	return workers
}

func omissions(shown, workers int, shortest int64) string {
	var parts []string
	if shown < workers {
		parts = append(parts, textfmt.Count(workers-shown, "worker")+" (the heaviest and an even spread are kept)")
	}
	if shortest > 1 {
		parts = append(parts, "calls shorter than "+textfmt.Seconds(float64(shortest)/1e6))
	}
	if parts == nil {
		return ""
	}
	return "left out to keep the file small: " + strings.Join(parts, " and ") +
		"; narrow with --workers, --from and --to to see more"
}

const pathTrack = 1

// criticalPath writes the first track, with a slice for each leg that names its worker.
func criticalPath(out *bufio.Writer, r Request, omitted string) {
	fmt.Fprintf(out, `{"ph":"M","pid":%d,"tid":%[1]d,"name":"process_labels","args":{"labels":%s}}`,
		pathTrack, quote(omitted))
	nameTrack(out, "process", pathTrack, pathTrack, r.Whole.Program)
	nameTrack(out, "thread", pathTrack, pathTrack, "critical path")
	origin, _ := r.Whole.Interval()
	start, end := r.Data.Run().Interval()
	for _, leg := range timeline.Clip(r.Path, start.Sub(origin), max(end.Sub(origin), time.Nanosecond)) {
		if from, to := leg.From.Microseconds(), leg.To.Microseconds(); from < to {
			writeSlice(out, pathTrack, pathTrack, quote(r.Whole.Workers[leg.Worker].String()), from, to)
		}
	}
}

// nameTrack names a process or a thread, and keeps it in the order of its id.
func nameTrack(out *bufio.Writer, kind string, pid, tid int, name string) {
	const event = ",\n" + `{"ph":"M","pid":%d,"tid":%d,"name":"%s_%s","args":{"%[4]s":%v}}`
	fmt.Fprintf(out, event, pid, tid, kind, "name", quote(name))
	fmt.Fprintf(out, event, pid, tid, kind, "sort_index", tid)
}

// sliceBytes is about what writeSlice adds to a name.
const sliceBytes = 64

func writeSlice(out *bufio.Writer, pid, tid int, quoted string, from, to int64) {
	fmt.Fprintf(out, ",\n"+`{"ph":"X","pid":%d,"tid":%d,"ts":%d,"dur":%d,"name":%s}`, pid, tid, from, to-from, quoted)
}
