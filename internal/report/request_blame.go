package report

import (
	"context"
	"io"

	"github.com/hpcimb/hpcimb/blame"
	"github.com/hpcimb/hpcimb/internal/pipeline"
	"github.com/hpcimb/hpcimb/internal/query"
	"github.com/hpcimb/hpcimb/internal/textfmt"
)

func (r *Request) writeShift(w io.Writer, result *pipeline.Result, o Options) error {
	data, options, err := r.Scope.Options(result)
	if err != nil {
		return err
	}
	shares, err := blame.Shift(context.Background(), data, options)
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	return Shift(w, shares, Setting{Verdict: verdict}, r.Format, o)
}

func (r *Request) writeReasons(w io.Writer, result *pipeline.Result, o Options) error {
	data, options, err := r.Scope.Options(result)
	if err != nil {
		return err
	}
	contexts, err := query.Everywhere(data.Tree(), r.Explain)
	if err != nil {
		return err
	}
	reasons, err := options.Rules.Explain(data, contexts)
	if err != nil {
		return err
	}
	verdict, err := result.Report()
	if err != nil {
		return err
	}
	name, paths := data.Tree().Frame(contexts[0]).Name, map[string]bool{}
	for _, id := range contexts {
		paths[query.Path(data.Tree(), id)] = true
	}
	if len(paths) > 1 {
		name += ", summed over " + textfmt.Count(len(paths), "path") + " to it"
	}
	return Reasons(w, name, reasons, Setting{Verdict: verdict}, r.Format, o)
}
