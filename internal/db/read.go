package db

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/codec"
	"github.com/hpcimb/hpcimb/internal/excerpt"
	"github.com/hpcimb/hpcimb/metrics"
)

// File is an open database. Each block is checked as it is read.
type File struct {
	name     string
	in       io.ReaderAt
	size     uint64
	decoder  *zstd.Decoder
	sections map[string][]block
}

// Is reports whether path is a file that starts as a database does.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(file, head)
	return err == nil && string(head) == magic
}

// Open reads a database's index. The caller must close it.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	var f *File
	if err == nil {
		f, err = newFile(path, file, info.Size())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func newFile(name string, in io.ReaderAt, size int64) (*File, error) {
	f := &File{name: name, in: in, size: uint64(size)}
	header, footer := make([]byte, headerSize), make([]byte, footerSize)
	if n, _ := in.ReadAt(header, 0); n < len(magic) || string(header[:len(magic)]) != magic {
		return nil, fmt.Errorf("%s is not an hpcimb database; name a file that `hpcimb merge` wrote", name)
	}
	version := binary.LittleEndian.Uint32(header[len(magic):])
	if version > Version {
		return nil, fmt.Errorf("%s has format version %d, and this hpcimb reads up to %d; use a newer hpcimb", name, version, Version)
	}
	_, err := in.ReadAt(footer, max(size-int64(footerSize), 0))
	index, ok := readFooter(footer)
	if err != nil || !ok {
		return nil, f.damaged(errors.New("it is cut short"))
	}
	if version == 0 {
		return nil, f.damaged(errors.New("its version is 0"))
	}
	if f.decoder, err = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlock), zstd.WithDecoderConcurrency(0)); err != nil {
		return nil, err
	}
	data, err := f.read(index)
	if err != nil {
		return nil, err
	}
	if f.sections, ok = readIndex(data); !ok {
		return nil, f.damaged(errMalformed)
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error {
	f.decoder.Close()
	if file, ok := f.in.(io.Closer); ok {
		return file.Close()
	}
	return nil
}

func (f *File) damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s is damaged: %w; copy it again, or merge the measurement again", f.name, err)
}

func (f *File) read(b block) ([]byte, error) {
	if b.offset > f.size || uint64(b.size) > f.size-b.offset {
		return nil, f.damaged(errors.New("a block lies beyond its end"))
	}
	data := make([]byte, b.size)
	if _, err := f.in.ReadAt(data, int64(b.offset)); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	if checksum(data) != b.sum {
		return nil, f.damaged(fmt.Errorf("the block at byte %d fails its checksum", b.offset))
	}
	data, err := f.decoder.DecodeAll(data, nil)
	return data, f.damaged(err)
}

func (f *File) section(name string, number int) ([]byte, error) {
	if number >= len(f.sections[name]) {
		return nil, f.damaged(fmt.Errorf("the section %q is missing or short", name))
	}
	return f.read(f.sections[name][number])
}

func (f *File) json(name string, value any) error {
	data, err := f.section(name, 0)
	if err != nil {
		return err
	}
	return f.damaged(json.Unmarshal(data, value))
}

// Report returns the verdict that the merge stored. It reads nothing else.
func (f *File) Report() (*blame.Report, error) {
	report := &blame.Report{}
	return report, f.json(reportSection, report)
}

// Rules returns the site's rules that the data was merged with.
func (f *File) Rules() (rules []blame.RuleFile, err error) {
	err = f.json(rulesSection, &rules)
	return rules, err
}

// Sources returns the source lines around the hot contexts.
func (f *File) Sources() (sources excerpt.Sources, err error) {
	err = f.json(sourcesSection, &sources)
	return sources, err
}

// Data is the measurement in a database. It implements [metrics.Data].
type Data struct {
	file *File
	run  cct.Run
	tree *cct.Tree
}

// Data reads the description of the run and its tree. Values are read on demand.
func (f *File) Data() (*Data, error) {
	d := &Data{file: f}
	if err := f.json(runSection, &d.run); err != nil {
		return nil, err
	}
	if err := d.run.Validate(); err != nil {
		return nil, f.damaged(err)
	}
	data, err := f.section(treeSection, 0)
	if err != nil {
		return nil, err
	}
	d.tree, err = readTree(data)
	return d, f.damaged(err)
}

// Run describes the measurement.
func (d *Data) Run() *cct.Run { return &d.run }

// Tree returns the calling-context tree.
func (d *Data) Tree() *cct.Tree { return d.tree }

// Row reads a worker's exclusive costs.
func (d *Data) Row(worker int) (metrics.Row, error) {
	data, err := d.file.section(rowsSection, worker)
	if err != nil {
		return metrics.Row{}, err
	}
	row, err := codec.Row(data, len(d.run.Metrics), d.run.Period)
	if err == nil {
		err = row.Validate(d.tree.Len())
	}
	return row, d.file.damaged(err)
}

// Trace reads one block of a worker's trace, or nothing after the last.
func (d *Data) Trace(worker, block int) ([]cct.Span, error) {
	blocks := d.file.sections[traceSection+strconv.Itoa(worker)]
	if block >= len(blocks) {
		return nil, nil
	}
	data, err := d.file.read(blocks[block])
	if err != nil {
		return nil, err
	}
	spans, err := codec.Trace(data, d.tree.Len(), d.run.Period)
	return spans, d.file.damaged(err)
}

// Summary reads the statistics of every context over the workers.
func (d *Data) Summary() (*metrics.Summary, error) {
	data, err := d.file.section(summarySection, 0)
	if err != nil {
		return nil, err
	}
	summary, err := readSummary(data, &d.run, d.tree.Len())
	return summary, d.file.damaged(err)
}
