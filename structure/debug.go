package structure

import (
	"sync"
	"sync/atomic"

	"github.com/hpcimb/hpcimb/structure/internal/debugfile"
	"github.com/hpcimb/hpcimb/structure/internal/debuginfo"
	"github.com/hpcimb/hpcimb/structure/internal/elfimage"
	"github.com/hpcimb/hpcimb/structure/internal/names"
)

// debugData is the way from one binary to its DWARF. The file is found when the
// binary is indexed, since it may hold the symbols, and is read only when a
// function that is not in the cache needs it.
type debugData struct {
	ranAt    string // the binary's path during the run
	search   debugfile.Search
	warnings *warnings

	names    *names.Memo     // shared with the symbol table
	own      *debugfile.File // the binary itself
	found    debugfile.Found
	info     func() *debuginfo.Info
	troubled atomic.Bool // some debug data was missing or damaged
}

func newDebugData(ranAt string, own *debugfile.File, o Options, w *warnings) *debugData {
	d := &debugData{ranAt: ranAt, own: own,
		search: debugfile.Search{Dirs: o.DebugDirs, MapPath: o.MapPath}, warnings: w}
	d.info = sync.OnceValue(d.open)
	return d
}

// debug returns the binary's debug data, or nil if there is none.
func (b *binaryFile) debug() *debuginfo.Info {
	if b.debugData == nil {
		return nil
	}
	return b.debugData.info()
}

// find looks for the file with the DWARF. If the binary was stripped of its full
// symbol table, that file's is added to symbols.
func (d *debugData) find(buildID string, symbols *elfimage.Symbols, memo *names.Memo) {
	if d == nil {
		return
	}
	if err := d.own.ReadSections(); err != nil {
		d.report(&debugfile.Error{Path: d.own.Path, Err: err})
		return
	}
	d.names = memo
	var refused *debugfile.Error
	d.found, refused = d.search.Find(d.own, d.ranAt, buildID)
	if refused != nil {
		d.warnings.debugFile(d.ranAt, refused)
	}
	if d.found.Separate && !d.own.HasSymtab {
		if err := symbols.AddSeparate(d.found, d.found.Size()); err != nil {
			d.report(&debugfile.Error{Path: d.found.Path, Err: err})
		}
	}
}

func (d *debugData) open() *debuginfo.Info {
	if d.found.File == nil {
		return nil
	}
	if problem := d.found.Verify(); problem != nil {
		d.report(problem)
		return nil
	}
	return debuginfo.New(d.found.File, d.own.Path, d.search, d.names, d.report)
}

func (d *debugData) report(problem *debugfile.Error) {
	d.troubled.Store(true)
	d.warnings.debugFile(d.ranAt, problem)
}
