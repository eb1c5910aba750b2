package db

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strconv"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/internal/excerpt"
	"github.com/hpcimb/hpcimb/metrics"
)

// Contents is all that a database holds.
type Contents struct {
	Data    metrics.Data
	Report  *blame.Report
	Sources excerpt.Sources
	Rules   []blame.RuleFile // the site's own, that Data was merged with
}

// batch is how many workers each job encodes between writes.
const batch = 16

type writer struct {
	out     io.Writer
	encoder *zstd.Encoder
	offset  uint64
	index   []byte
	err     error
}

// encoded is one worker's compressed blocks.
type encoded struct {
	row   []byte
	trace [][]byte
}

// Write encodes a database, using the given number of jobs, or one for each CPU.
// The bytes depend on the contents alone.
func Write(ctx context.Context, out io.Writer, c Contents, jobs int) error {
	if err := c.Data.Run().Validate(); err != nil {
		return err
	}
	if jobs <= 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(jobs), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	w := &writer{out: out, encoder: encoder}
	w.block(binary.LittleEndian.AppendUint32([]byte(magic), Version))
	w.json(reportSection, c.Report)
	w.json(runSection, c.Data.Run())
	w.json(rulesSection, c.Rules)
	w.json(sourcesSection, c.Sources)
	w.section(treeSection, appendTree(nil, c.Data.Tree()))
	summary, err := w.workers(ctx, c.Data, jobs)
	if err != nil {
		return err
	}
	w.section(summarySection, appendSummary(nil, summary))
	w.block(appendFooter(nil, w.block(encoder.EncodeAll(w.index, nil))))
	return w.err
}

func (w *writer) block(data []byte) block {
	b := block{w.offset, uint32(len(data)), checksum(data)}
	if w.offset += uint64(len(data)); w.err == nil {
		_, w.err = w.out.Write(data)
	}
	return b
}

func (w *writer) section(name string, data []byte) {
	if len(data) > maxBlock && w.err == nil {
		w.err = fmt.Errorf("the section %q would take %d bytes, and a database holds at most %d; merge with a higher --threshold",
			name, len(data), maxBlock)
	}
	w.index = appendSection(w.index, name, []block{w.block(w.encoder.EncodeAll(data, nil))})
}

func (w *writer) json(name string, value any) {
	data, err := json.Marshal(value)
	if w.section(name, data); w.err == nil {
		w.err = err
	}
}

// workers writes the rows and traces, and returns their statistics.
func (w *writer) workers(ctx context.Context, data metrics.Data, jobs int) (*metrics.Summary, error) {
	run := data.Run()
	total := len(run.Workers) + len(run.Helpers)
	jobs = min(jobs, total)
	summaries, scratch := make([]*metrics.Summary, jobs), make([]*metrics.Inclusive, jobs)
	for j := range jobs {
		summaries[j], scratch[j] = metrics.NewSummary(data.Tree().Len(), len(run.Metrics)), metrics.NewInclusive(data.Tree(), len(run.Metrics))
	}
	var rows []block
	for first := 0; first < total && w.err == nil; first += jobs * batch {
		done := make([]encoded, min(jobs*batch, total-first))
		var group errgroup.Group
		for j := range jobs {
			group.Go(func() (err error) {
				for i := j; i < len(done) && err == nil; i += jobs {
					done[i], err = w.encode(data, first+i, summaries[j], scratch[j])
				}
				return cmp.Or(err, ctx.Err())
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for i, e := range done {
			rows = append(rows, w.block(e.row))
			var blocks []block
			for _, data := range e.trace {
				blocks = append(blocks, w.block(data))
			}
			w.index = appendSection(w.index, traceSection+strconv.Itoa(first+i), blocks)
		}
	}
	w.index = appendSection(w.index, rowsSection, rows)
	for _, s := range summaries[1:] {
		summaries[0].Merge(s)
	}
	return summaries[0], nil
}

func (w *writer) encode(data metrics.Data, worker int, summary *metrics.Summary, scratch *metrics.Inclusive) (e encoded, err error) {
	run := data.Run()
	row, err := data.Row(worker)
	if err != nil {
		return e, err
	}
	e.row = w.encoder.EncodeAll(codec.AppendRow(nil, row, run.Period), nil)
	if worker >= len(run.Workers) {
		return e, nil
	}
	summary.Add(worker, row, scratch)
	for {
		spans, err := data.Trace(worker, len(e.trace))
		if err != nil || len(spans) == 0 {
			return e, err
		}
		e.trace = append(e.trace, w.encoder.EncodeAll(codec.AppendTrace(nil, spans, run.Period), nil))
	}
}
