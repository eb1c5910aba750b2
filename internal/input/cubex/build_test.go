package cubex

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// sample is a file to be written. Its call tree is
//
//	0 app > 1 main > 2 parallel > 3 loop > 4 barrier
//	               > 5 step     > 6 MPI_Recv
//
// and each of its ranks has two threads.
type sample struct {
	order           binary.ByteOrder
	packed, badSums bool
	ranks           int
	metrics         []sampleMetric
}

type sampleMetric struct {
	name, kind, dtype, unit string
	index                   []uint32 // nil for a dense one
	rows                    []any    // for binary.Write
}

// twoRanks has rows in the order that Cube's writer gives them.
func twoRanks() sample {
	return sample{order: binary.LittleEndian, ranks: 2, metrics: []sampleMetric{
		{name: "time", kind: inclusive, dtype: "DOUBLE", unit: "sec", rows: []any{
			[]float64{10, 4, 10, 0}, []float64{10, 4, 10, 0}, // app, main
			[]float64{4, 4, 4, 4}, []float64{6, 0, 6, 0}, // parallel, step
			[]float64{4, 4, 4, 4}, []float64{0, 1, 0, 0}, []float64{0, 0, 4, 0}, // loop, barrier, MPI_Recv
		}},
		{name: "bytes_received", kind: "EXCLUSIVE", dtype: "UINT64", unit: "bytes", index: []uint32{6},
			rows: []any{[]uint64{0, 0, 512, 0}}},
		{name: "max_time", kind: "EXCLUSIVE", dtype: "MAXDOUBLE", unit: "sec", index: []uint32{0},
			rows: []any{[]float64{10, 0, 10, 0}}},
	}}
}

func (s sample) anchor() []byte {
	var b bytes.Buffer
	b.WriteString(`<?xml version="1.0" encoding="UTF-8"?><cube version="4.4"><metrics>`)
	for id, m := range s.metrics {
		fmt.Fprintf(&b, `<metric id="%d" type="%s"><uniq_name>%s</uniq_name><dtype>%s</dtype><uom>%s</uom></metric>`,
			id, m.kind, m.name, m.dtype, m.unit)
	}
	b.WriteString(`</metrics><program>`)
	for id, r := range []string{"app,measurement,artificial", "main,compiler,function", "parallel,openmp,parallel",
		"loop,openmp,loop", "barrier,openmp,implicit barrier", "step,compiler,function", "MPI_Recv,mpi,point2point"} {
		f := strings.Split(r, ",")
		fmt.Fprintf(&b, `<region id="%d" mod="" `+
			`begin="-1"><name>%s</name><paradigm>%s</paradigm><role>%s</role></region>`, id, f[0], f[1], f[2])
	}
	b.WriteString(`<cnode id="0" calleeId="0"><cnode id="1" calleeId="1"><cnode id="4" calleeId="2"><cnode id="5" ` +
		`calleeId="3">` +
		`<cnode id="6" calleeId="4"/></cnode></cnode><cnode id="2" calleeId="5"><cnode id="3" ` +
		`calleeId="6"/></cnode></cnode></cnode>` +
		`</program><system><systemtreenode><name>node n1</name>`)
	for rank := range s.ranks {
		fmt.Fprintf(&b, `<locationgroup><rank>%d</rank><type>process</type>`, rank)
		for thread := range 2 {
			fmt.Fprintf(&b, `<location Id="%d"><rank>%d</rank><type>thread</type></location>`, 2*rank+thread, thread)
		}
		b.WriteString(`</locationgroup>`)
	}
	return append(b.Bytes(), `</systemtreenode></system></cube>`...)
}

func (s sample) encode(values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, s.order, v)
	}
	return data
}

func compress[W io.WriteCloser](writer func(io.Writer) W, data []byte) []byte {
	var b bytes.Buffer
	w := writer(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func (s sample) data(m sampleMetric) []byte {
	if !s.packed {
		return s.encode([]byte(plainMagic), s.encode(m.rows...))
	}
	head, body := s.encode([]byte(packedMagic), uint64(len(m.rows))), []byte(nil)
	for i, row := range m.rows {
		packed := compress(zlib.NewWriter, s.encode(row))
		head = s.encode(head, uint64(i*binary.Size(row)), uint64(len(body)), uint64(len(packed)))
		body = append(body, packed...)
	}
	return append(head, body...)
}

func (s sample) bytes() []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	add := func(name string, data []byte) {
		_ = w.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))})
		if s.badSums {
			copy(b.Bytes()[b.Len()-block+148:], "000001")
		}
		_, _ = w.Write(data)
	}
	for id, m := range s.metrics {
		index := s.encode([]byte(indexMagic), uint32(1), uint16(0), uint8(3))
		if m.index != nil {
			index = s.encode(index[:len(index)-1], uint8(1), uint32(len(m.index)), m.index)
		}
		add(fmt.Sprint(id, ".data"), s.data(m))
		add(fmt.Sprint(id, ".index"), index)
	}
	if s.packed {
		add(anchorName, compress(gzip.NewWriter, s.anchor()))
	} else {
		add(anchorName, s.anchor())
	}
	_ = w.Close()
	return b.Bytes()
}
