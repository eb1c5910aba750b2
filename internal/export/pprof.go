package export

import (
	"bufio"
	"cmp"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/metrics"
)

// maxPprof bounds a profile before compression. It is a little under what merge
// expands, and pprof needs many times as much memory.
const maxPprof = 500e6

// Fields of the message Profile in pprof's profile.proto.
const (
	profileSampleType = 1
	profileSample     = 2
	profileMapping    = 3
	profileLocation   = 4
	profileFunction   = 5
	profileString     = 6
	profileTime       = 9
	profileDuration   = 10
	profilePeriodType = 11
	profilePeriod     = 12
	profileDefault    = 14
)

// message is an encoded protocol buffer. pprof's own package would hold every
// sample in memory, where the format lets them stream and the tables follow.
type message []byte

func (m message) varint(value int64) message { return protowire.AppendVarint(m, uint64(value)) }

func (m message) number(field protowire.Number, value int64) message {
	return message(protowire.AppendTag(m, field, protowire.VarintType)).varint(value)
}

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// numbers encodes a message whose fields count from 1. Zeros need no bytes.
func numbers(values ...int64) (m message) {
	for i, value := range values {
		if value != 0 {
			m = m.number(protowire.Number(i+1), value)
		}
	}
	return m
}

func writePprof(out *bufio.Writer, r Request) error {
	p := &pprofWriter{pprofTables: newPprofTables(r.Data.Tree(), r.Data.Run().Program), metrics: r.metrics()}
	if err := r.fit("pprof", maxPprof, p.samples); err != nil {
		return err
	}
	zipped := gzip.NewWriter(out)
	plain := bufio.NewWriterSize(zipped, 64<<10)
	_, _ = plain.Write(p.header(r.Data.Run()))
	err := r.eachRow(func(w cct.Worker, row metrics.Row) error {
		p.samples(plain, w, row)
		return failure(plain)
	})
	if err != nil {
		return err
	}
	_, _ = plain.Write(p.encoded)
	return cmp.Or(plain.Flush(), zipped.Close())
}

type pprofWriter struct {
	*pprofTables
	metrics []cct.Metric
}

func (p *pprofWriter) header(run *cct.Run) (m message) {
	for _, metric := range p.metrics {
		m = m.bytes(profileSampleType, numbers(p.text(metric.Name), p.text(metric.Unit)))
	}
	start, end := run.Interval()
	wall := p.text(p.metrics[cct.Wall].Name)
	return m.number(profileTime, int64(start)).
		number(profileDuration, int64(end-start)).
		number(profileDefault, wall).
		bytes(profilePeriodType, numbers(wall, p.text(cct.Nanoseconds))).
		number(profilePeriod, int64(run.Period))
}

func (p *pprofWriter) samples(out *bufio.Writer, w cct.Worker, row metrics.Row) {
	const stackField, valuesField, labelField = 1, 2, 3
	// pprof drops a numeric label of 0, unless it has a unit.
	numeric := func(key string, n int) message { return numbers(p.text(key), 0, int64(n), p.text(cct.Count)) }
	var labels [cct.NumStates]message
	for state := range cct.NumStates {
		labels[state] = message(nil).
			bytes(labelField, numeric("rank", w.Rank)).
			bytes(labelField, numeric("thread", w.Thread)).
			bytes(labelField, numbers(p.text("activity"), p.text(string(state.Activity())))).
			bytes(labelField, numbers(p.text("state"), p.text(state.String())))
	}
	var sample, list message
	for i, key := range row.Keys {
		list = p.appendStack(list[:0], key.Context)
		sample, list = sample[:0].bytes(stackField, list), list[:0]
		for _, value := range row.At(i)[:len(p.metrics)] {
			list = list.varint(value)
		}
		sample = append(sample.bytes(valuesField, list), labels[key.State]...)
		_, _ = out.Write(message(out.AvailableBuffer()).bytes(profileSample, sample))
	}
}
