package db

import (
	"cmp"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/store/codec"
)

// report writes the verdict as users get it in JSON, and apart from that the frames of its paths.
func (w *writer) report(r *blame.Report) {
	w.json(reportSection, r)
	var all []cct.Frame
	if r != nil {
		r.EachPath(func(_ []string, frames *cct.Path) { all = append(all, *frames...) })
	}
	w.section(framesSection, codec.AppendFrames(nil, all))
}

// Report returns the verdict that the merge stored, without its critical path. It reads neither the tree nor
// any values.
func (f *File) Report() (*blame.Report, error) {
	report := &blame.Report{Unknown: []blame.Unknown{}} // older files lack the list
	if err := f.json(reportSection, report); err != nil {
		return nil, err
	}
	report.ReplayedSeconds = cmp.Or(report.ReplayedSeconds, report.ElapsedSeconds) // in files that lack the field
	if f.version == 1 {
		upgradeReport(report)
		return report, nil
	}
	data, err := f.section(framesSection)
	if err != nil {
		return nil, err
	}
	rest, err := codec.Frames(data)
	report.EachPath(func(names []string, frames *cct.Path) {
		if len(names) > len(rest) {
			err = errMalformed
			return
		}
		*frames, rest = rest[:len(names):len(names)], rest[len(names):]
	})
	return report, f.damaged(err)
}
