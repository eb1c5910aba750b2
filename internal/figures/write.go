package figures

// Choosing the pictures that `hpcimb plot` was asked for, and writing their files.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpcimb/hpcimb/cct"
	"github.com/hpcimb/hpcimb/internal/cli/output"
	"github.com/hpcimb/hpcimb/internal/figures/layout"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

// Formats lists the file formats, the default first.
func Formats() []string { return []string{"png", "svg", "pdf"} }

// FormatOf returns the format that a file's name asks for, which may be none of Formats.
func FormatOf(path string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
}

// Order says what to draw. Say is told of each file, and of what was left out.
type Order struct {
	Asked  Request // what the user chose; the data and the verdict are filled in
	Scope  query.Scope
	Kind   string // the name of one of Kinds; for a folder, "" is the set that explains the run
	Format string // one of Formats, for a folder
	Say    func(format string, args ...any)
}

// WriteFile draws one picture, in the format that its name gives.
func (o Order) WriteFile(ctx context.Context, result *pipeline.Result, path string) error {
	k := kindNamed(o.Kind)
	r, err := o.request(result, k.zooms())
	if err != nil {
		return err
	}
	finish, err := k.prepare(ctx, r)
	if err != nil {
		return err
	}
	return o.writePicture(path, finish)
}

// WriteFolder draws into a folder, which it makes if need be, and names the files itself.
func (o Order) WriteFolder(ctx context.Context, result *pipeline.Result, folder string) error {
	r, err := o.request(result, o.Kind != "" && kindNamed(o.Kind).zooms())
	switch {
	case err != nil:
		return err
	case o.Kind == "":
		return o.writePlots(ctx, plotSet(r), folder)
	}
	return o.writePlots(ctx, []plotFile{namedPlot(kindNamed(o.Kind), r)}, folder)
}

// request completes what was asked from the result. A zoom keeps the verdict on the
// whole run: it is at hand, and a small part has too few samples for its own.
func (o Order) request(result *pipeline.Result, zoom bool) (Request, error) {
	r := o.Asked
	data, narrow, err := o.Scope.Options(result)
	if err != nil {
		return r, err
	}
	r.Data, r.Rules, r.Workers, r.From, r.To = data, narrow.Rules, narrow.Workers, narrow.From, narrow.To
	r.Events = layout.NewEvents(data)
	judged := o.Scope
	if zoom {
		judged = judged.Widened()
	}
	r.Report, err = judged.Verdict(result)
	if err != nil {
		return r, err
	}
	r.Path = r.Report.CriticalPath
	if judged.IsWhole() && data.Run().Traced {
		r.Path, err = result.CriticalPath()
	}
	return r, err
}

// writePicture finishes a figure, writes it, and says so.
func (o Order) writePicture(path string, finish Later[drawing]) error {
	draw, err := finish()
	if err == nil {
		err = output.Write(path, func(w io.Writer) error { return draw(w, FormatOf(path)) })
	}
	if err == nil {
		o.Say("wrote %s", textfmt.Word(path))
	}
	return err
}

// writePlots writes pictures into a folder and lists them. Of several, it leaves
// out those that the data or the metric does not allow, and says why.
func (o Order) writePlots(ctx context.Context, files []plotFile, folder string) error {
	var reasons []string
	left := map[string][]string{}                  // kinds, by reason
	drawings := make([]Later[drawing], len(files)) // all are prepared first, so that they can share a pass
	for i, f := range files {
		draw, err := f.kind.prepare(ctx, f.request)
		if errors.Is(err, cct.ErrNoTraces) && len(files) > 1 {
			err = UnfitError(f.request.Data.Run().NeedTraces().Error())
		}
		if unfit, ok := errors.AsType[UnfitError](err); ok && f.stem != files[0].stem {
			left[string(unfit)] = append(left[string(unfit)], f.kind.name)
			if !slices.Contains(reasons, string(unfit)) {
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
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return fmt.Errorf("%w; name a writable folder with -o", err)
		}
		path := filepath.Join(folder, files[i].stem+"."+o.Format)
		if err := o.writePicture(path, draw); err != nil {
			return err
		}
	}
	for _, reason := range reasons {
		o.Say("left out %s: %s", strings.Join(left[reason], ", "), reason)
	}
	return nil
}
